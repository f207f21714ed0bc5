"""Other operations, through training and all that follows it."""

import json

import pytest
from processes import Script
from pyarrow.parquet import read_table
from support import ROOT, TINY, block_of, flags, snippet_of

import addition_dataset
import addition_lab
from addition_dataset import Expression
from addition_lab.analysis.mistakes import kind_of
from addition_lab.config.recipe import resolve
from addition_lab.solvers.prompting import ProblemShape, Prompting
from addition_lab.solvers.replies import find_answer

FITTING = {
    **{"n_layer": 2, "n_embd": 32, "max_steps": 300, "learning_rate": 0.01, "warmup_steps": 20},
    **{"per_device_train_batch_size": 32, "eval_steps": 999, "save_steps": 999, "use_cpu": True},
}
SMALL = {"dataset": "random", "digits": 1, "train_size": 12, "test_size": 4}
RUNS = {
    "signed": SMALL | {"operation": "add-subtract", "format": "padded-reversed"},
    "numbers": SMALL | {"operation": "subtract", "tokenizer": "number"},
    "product": SMALL | {"operation": "multiply", "digits": 2, "format": "partial-products"},
    "terms": SMALL | {"operands": 3, "test_operands": 4, "format": "running-totals"},
    "coupled": SMALL
    | {"operation": "multiply", "format": "padded-reversed", "positions": "coupled"},
    "modular": {"dataset": "modular", "modulus": 7, "tokenizer": "number"},
}


@pytest.fixture(scope="module", params=RUNS)
def run(request, tmp_path_factory):
    return addition_lab.train(
        **FITTING | RUNS[request.param], output_dir=tmp_path_factory.mktemp("run")
    )


def training_rows(run):
    rows = read_table(run.output_dir / "predictions.parquet").to_pylist()
    return [row for row in rows if row["split"] == "train"]


def truth(run, text):
    return eval(text) % run.settings.modulus if run.settings.modulus else eval(text)


@pytest.mark.slow
def test_it_learns_its_rows_and_answers_them(run, command):
    texts = [row["operator"].join(row["operands"]) for row in training_rows(run)]
    modulo = f" (mod {run.settings.modulus})" if run.settings.modulus else ""
    expected = "".join(f"{text}={truth(run, text)}{modulo}\n" for text in texts)
    assert command("predict", run.output_dir, *texts)[1] == expected
    assert command("predict", run.output_dir, stdin=expected.encode())[1] == expected
    assert run.results["train_exact_match"] == 1


@pytest.mark.slow
def test_evaluate_takes_the_runs_own_operation(run):
    options = {name: getattr(run.settings, name) for name in ("digits", "train_size", "test_size")}
    result = addition_lab.evaluate(run.output_dir, run.settings.dataset, "train", **options)
    assert result["correct"] == result["seen_in_training"] == run.results["train_samples"]
    result = addition_lab.evaluate(run.output_dir, run.settings.dataset, **options)
    assert (result["correct"], result["seen_in_training"]) == (run.results["test_correct"], 0)


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_its_card_report_and_audit(run, hub, command, tmp_path, monkeypatch):
    assert command("push", run.output_dir, "--repo_id", "me/x")[0] == 0
    code = snippet_of((run.output_dir / "README.md").read_text())
    rows = training_rows(run)
    calls = [f"print(solve(*{row['operands']}, operator={row['operator']!r}))" for row in rows]
    (tmp_path / "snippet.py").write_text("\n".join([code, *calls]))
    monkeypatch.chdir(run.output_dir)
    status, out, err = Script(tmp_path / "snippet.py").outcome()
    assert (status, out.split()[1:]) == (0, [row["answer"] for row in rows]), err
    page = addition_lab.report(run.output_dir).path.read_text()
    assert "Each problem is" in page
    assert ("Did it learn addition?" in page) == (run.settings.operation == "add")
    assert addition_lab.audit(run.output_dir / "recipe.yaml") == run.audit()


def test_the_audit_speaks_of_borrows_terms_and_signs(tmp_path):
    (tmp_path / "train.txt").write_text("53-12\n47-21\n12-11")
    (tmp_path / "test.txt").write_text("52-13\n12-53\n53-11")
    found = addition_lab.audit(data=tmp_path, operation="subtract")
    gaps = {gap.kind: (gap.rows, gap.listing) for gap in found.gaps}
    assert gaps["borrow chain"] == (1, "1")
    assert gaps["column case"] == (2, "2-3, 3-1, 5-1-borrow")
    assert "-" in gaps["answer token"][1].split(", ")
    assert found.swapped == 1

    found = addition_lab.audit(dataset="random", operands=3, test_operands=5, test_size=7)
    assert found.verdict().startswith("7 of 7 test rows (100.00%) need a number of terms")


@pytest.mark.parametrize(
    ("text", "written", "kind"),
    [
        ("53-17", "46", "missed borrow"),
        ("17-53", "-46", "missed borrow"),
        ("17-53", "36", "wrong sign"),
        ("53-17", "35", "wrong digit"),
        ("27*3", "61", "missed carry"),
        ("27*13", "341", "wrong digit"),
        ("19+19+19", "37", "missed carry"),
        ("19+19+19", "570", "wrong length"),
    ],
)
def test_kinds_of_mistake(text, written, kind):
    operator = next(symbol for symbol in "+-*" if symbol in text)
    row = {"operands": text.split(operator), "operator": operator, "sum": str(eval(text))}
    assert kind_of(row | {"prediction": written, "stop": "finished"}) == kind


def test_an_addition_run_still_refuses_a_subtraction(trained, command, tmp_path):
    (tmp_path / "x.txt").write_text("5-3=2")
    for words in (["predict", "5-3"], ["evaluate", "--data", tmp_path / "x.txt"]):
        status, _, err = command(words[0], trained.output_dir, *words[1:])
        assert (status, "is not an addition" in err) == (2, True)
    status, _, err = command("predict", trained.output_dir, "5-3", "--operation", "subtract")
    assert (status, "it was trained for a + b" in err) == (2, True)
    result = addition_lab.evaluate(trained.output_dir, "two_digit", limit=9, operation="subtract")
    assert result["unrepresentable"] == result["samples"]


def test_fine_tuning_takes_the_new_problems_or_refuses_them(trained, tmp_path):
    settings = SMALL | {"max_steps": 1, "output_dir": tmp_path / "run"}
    aided = {
        "pretrained": ROOT / "tests/fixtures/any-length-add-subtract",
        "format": "padded-reversed",
    }
    refused = {
        "cannot take a - b": {"pretrained": trained.output_dir, "operation": "subtract"},
        "cannot take a \\+ b": aided,
        "pass --negative_answers false": aided | {"operation": "add-subtract"},
    }
    for message, changes in refused.items():
        with pytest.raises(ValueError, match=message):
            addition_lab.train(**settings | changes)
    addition_lab.train(**settings, pretrained=trained.output_dir, operands=3)
    assert addition_lab.predict(tmp_path / "run", "1+2+3", raw=True)[0]


@pytest.mark.parametrize(
    ("recipe", "changes", "expected"),
    [
        ("any-length-subtract", {"operation": "add-subtract"}, {"negative_answers": False}),
        ("any-length-subtract", {"operation": "add"}, {"negative_answers": None}),
        ("any-length-subtract", {"dataset": "modular"}, {"operation": "subtract"}),
        ("five-terms", {"operation": "add"}, {"operands": 5}),
        ("five-terms", {"operation": "multiply"}, {"operands": 2}),
        ("any-length-multiply", {"dataset": "two_digit"}, {"b_digits": None}),
    ],
)
def test_a_flag_keeps_those_of_a_recipes_options_that_still_apply(recipe, changes, expected):
    assert resolve(recipe, changes)[0].values().items() >= expected.items()


def test_scores_come_by_operator():
    stored = ROOT / "tests/fixtures/any-length-add-subtract"
    result = addition_lab.evaluate(stored, "two_digit", limit=10)
    counts = {sign: (s["correct"], s["samples"]) for sign, s in result["by_operator"].items()}
    assert counts == {"+": (12, 12), "-": (30, 30)}


WINDOW = ["--dataset", "lengths", "--format", "padded-reversed", "--positions", "window"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*WINDOW, "--operation", "subtract", "--roles"], "pass --negative_answers false"),
        ([*WINDOW, "--operation", "subtract"], "one layer needs --roles"),
        ([*WINDOW, "--operation", "multiply"], "pass --b_digits 1"),
        ([*WINDOW, "--operands", 11], "the last carry can have two digits"),
        (
            ["--operation", "multiply", "--format", "short-scratchpad"],
            "works through a + b or a - b",
        ),
        (["--operation", "subtract", "--format", "pairwise-scratchpad"], "writes only a + b"),
        (["--operation", "subtract", "--format", "running-totals"], "works through a sum"),
        (["--format", "partial-products"], "use --operation multiply"),
        (["--operation", "subtract", "--padding_faults", "both"], "needs a + b"),
        (["--dataset", "modular", "--format", "running-totals"], "take no remainder"),
        (["--format", "running-totals", "--positions", "coupled"], "a scratchpad has its steps"),
        (["--dataset", "random", "--operands", 20], "the model has n_positions 32"),
    ],
    ids=range(12),
)
def test_what_makes_no_sense_is_refused_before_training(words, message, command, tmp_path):
    status, _, err = command("train", "--n_layer", 1, "--output_dir", tmp_path / "run", *words)
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err


@pytest.mark.slow
def test_a_plugins_operations(write_plugin, command, tmp_path, forget):
    plugin = write_plugin(source := block_of("docs/plugins.md", "OPERATIONS["))
    settings = TINY | {"operation": "larger", "plugin": plugin, "output_dir": tmp_path / "run"}
    assert command("train", *flags(settings))[0] == 0
    rows = read_table(tmp_path / "run/predictions.parquet").to_pylist()
    assert all(int(row["answer"]) == max(map(int, row["operands"])) for row in rows)
    assert command("predict", tmp_path / "run", "3|4")[1].startswith("3|4=")
    words = ["data", "--dataset", "modular", "--modulus", 7, "--operation", "divide"]
    command(*words, "--output_dir", tmp_path, "--file_format", "jsonl")
    rows = [json.loads(line) for path in tmp_path.glob("mod*/*") for line in path.open()]
    assert len(rows) == 7 * 6
    assert all(
        (int(r["answer"]) * int(r["operands"][1]) - int(r["operands"][0])) % 7 == 0 for r in rows
    )

    before = addition_dataset.load(operation="larger", limit=9)["test"][0]["text"]
    command("data", "--plugin", write_plugin(source.replace("max,", "min,")))
    assert (before, addition_dataset.load(operation="larger", limit=9)["test"][0]["text"]) == (
        "1|5=5",
        "1|5=1",
    )
    command("data", "--plugin", write_plugin(source.replace("max,", "lambda a, b: a // b,")))
    err = command("data", "--dataset", "random", "--operation", "larger")[2]
    assert "by zero; return None to leave such a row out" in err
    forget()
    assert "pass the --plugin" in command("predict", tmp_path / "run", "3|4")[2]
    err = command("data", "--plugin", write_plugin(source.replace('"|"', '"-"')))[2]
    assert "a symbol of its own" in err


def test_a_language_model_is_asked_in_the_problems_own_terms():
    difference, product = Expression(("17", "53"), "-"), Expression(("123", "4"), "*")
    assert Prompting().question(difference) == "17 - 53 ="
    assert Prompting("What is {expression}?").question(product) == "What is 123 * 4?"
    assert Prompting().question(Expression(("1", "2"), "+", 7)) == "(1 + 2) mod 7 ="
    [example] = Prompting(shots=1).examples(ProblemShape.of(product), set())
    assert (example.operator, *map(len, example.operands)) == ("*", 3, 1)
    Prompting("{a} minus {b}").require_wording_for([difference])
    misstated = {
        "{a} + {b}?": [difference],
        "{a}, {b}": [difference, product],
        "{a}-{b}": [product],
    }
    misstated |= {"{a} times {b}": [difference], "{a} plus {b}": [Expression(("1", "2"), "+", 7)]}
    for template, problems in misstated.items():
        with pytest.raises(ValueError, match="would misstate"):
            Prompting(template).require_wording_for(problems)


@pytest.mark.parametrize(
    ("problem", "reply", "answer"),
    [
        (Expression(("17", "53"), "-"), "17 - 53 = -36.", "-36"),
        (Expression(("17", "53"), "-"), "It is −36, taking 53 from 17.", "-36"),
        (Expression(("17", "53"), "-"), "17 - 53", None),
        *(
            (Expression(("17", "53"), "-"), reply, "-36")
            for reply in ["17 - 53 = - 36", "Negative 36.", "It is -$36$", "答えは-36です"]
        ),
        (Expression(("12", "34"), "*"), "408 is 12 × 34", "408"),
        (Expression(("12", "34"), "*"), "It is -408", None),
        (Expression(("1", "2", "4")), "7 is 1 + 2 + 4", "7"),
        (Expression(("100", "50"), "+", 113), "100 + 50 = 37 (mod 113)", "37"),
    ],
)
def test_its_answer_is_found(problem, reply, answer):
    assert find_answer(problem, reply, is_reply=True, stopped=True).answer == answer
