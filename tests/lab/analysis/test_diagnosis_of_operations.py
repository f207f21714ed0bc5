"""The probes and findings beyond a + b, and the findings that every operation can have."""

import json
import re
import shutil
from itertools import zip_longest
from random import Random

import pytest
from made_up import read_csv
from planted import (
    ARITHMETIC,
    AT_RANDOM,
    BORROWS,
    LENGTHS,
    OTHER_FAULTS,
    PARTIAL_PRODUCTS,
    SIGNS,
    kinds_found,
    kinds_found_at,
    perfect,
    solver,
)

from addition_dataset import OPERATIONS, Expression, Problem
from addition_dataset.arithmetic import Arithmetic
from addition_dataset.operations import ColumnOperation
from addition_lab import diagnose, report
from addition_lab.analysis.diagnosis.examples import Examples
from addition_lab.analysis.diagnosis.probes import probes_for
from addition_lab.analysis.mistakes import partial_product_faults
from addition_lab.runs.journal import JournalEntry
from addition_lab.runs.predictions import Prediction, Stop
from addition_lab.solvers.prompting import Prompting

SMALL = {"max_requests": 600, "max_digits": 6}
RULES = {name: (kind, rule) for kind, rules, _ in OTHER_FAULTS for name, rule in rules.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "arithmetic", "rate"),
    [
        ("takes the smaller digit from the larger", "add-subtract", 1),
        ("stops borrowing at a zero", "no negatives", 1),
        ("drops the sign", "subtract", 0.3),
        ("shifts one too far", "short b", 0.2),
        ("drops carries in products", "multiply", 1),
        ("drops a digit", "multiply", 0.2),
        ("copies an example", "subtract", 0.2),
    ],
)
def test_a_planted_fault_is_the_first_finding(fault, arithmetic, rate):
    kind, rule = RULES[fault]
    assert kinds_found_at(rate, kind, rule, **SMALL, **ARITHMETIC[arithmetic])[0] == kind


@pytest.mark.slow
@pytest.mark.parametrize(
    ("errors", "arithmetic"),
    [("a number as long", "add-subtract"), ("5.0% of digits", "multiply"), ("a little off", "add")],
)
def test_random_errors_get_no_cause(errors, arithmetic):
    assert kinds_found(AT_RANDOM[errors], shots=4, **SMALL, **ARITHMETIC[arithmetic]) == []


@pytest.mark.slow
def test_the_limits_of_a_run_are_the_defaults(monkeypatch):
    trained, asked = Arithmetic.of({"operation": "add-subtract", "b_digits": 2}), []
    monkeypatch.setattr("addition_lab.solvers.source.ModelSource.arithmetic", trained)

    def rule(a, b, *rest):
        asked.append((perfect(a, b, *rest), b))
        return asked[-1][0]

    diagnose(solver(rule), negative_answers=False, max_requests=200, max_digits=5)
    assert all(answer >= 0 and b < 100 for answer, b in asked)
    with pytest.raises(ValueError, match="negative_answers is for subtract"):
        diagnose(solver(rule), operation="multiply", negative_answers=False)
    with pytest.raises(ValueError, match="take no b_digits"):
        diagnose(replies="log.csv", b_digits=2)


class AddTwice(ColumnOperation):
    symbol = "&"

    def column(self, digits, carry):
        x, y = digits
        return divmod(x + 2 * y + carry, 10)


class AddWithoutCarries(AddTwice):
    def column(self, digits, carry):
        return 0, sum(digits) % 10


@pytest.mark.slow
def test_a_plugin_gets_the_probes_of_its_column_rule(monkeypatch):
    def without_carries(prompt):
        a, b = re.fullmatch(r"(\d+) & (\d+) =", prompt).groups()
        columns = zip_longest(map(int, a[::-1]), map(int, b[::-1]), fillvalue=0)
        return sum((x + 2 * y) % 10 * 10**place for place, (x, y) in enumerate(columns))

    monkeypatch.setitem(OPERATIONS, "own", AddTwice())
    assert diagnose(without_carries, operation="own", **SMALL)["findings"][0]["kind"] == "carry"
    monkeypatch.setitem(OPERATIONS, "own", AddWithoutCarries())
    assert list(probes_for(Arithmetic("own"))) == ["length", "operands", "spelling", "digit names"]


@pytest.mark.parametrize("operation", ["subtract", "add-subtract", "multiply"])
@pytest.mark.parametrize("b_digits", [None, 1, 3])
def test_probes_keep_to_the_options(operation, b_digits):
    signs = {} if operation == "multiply" else {"negative_answers": False}
    arithmetic, draw = (
        Arithmetic.of({"operation": operation, "b_digits": b_digits} | signs),
        Random(0),
    )
    for probe in probes_for(arithmetic).values():
        for digits in [probe.min_digits, 6] * 10:
            for problem in probe.draw(draw, digits):
                a, b = problem.operands
                assert (str(int(a)), str(int(b))) == (a, b)
                assert len(b) <= (b_digits or 7)
                assert problem.operator != "-" or int(a) >= int(b)


def borrowed_from(problem):
    """The digits of a from which a column borrows, by their place."""
    a, b = map(int, problem.operands)
    return {at: a // 10**at % 10 for at in range(1, problem.digits) if a % 10**at < b % 10**at}


def has_carry(problem):
    a, b = problem.operands
    return int(max(a)) * int(max(b)) > 9


@pytest.mark.parametrize("digits", [3, 7])
def test_each_probe_changes_one_thing(digits):
    draw = Random(0)
    probes = probes_for(Arithmetic("subtract")) | probes_for(Arithmetic("multiply"))
    for _ in range(50):
        none, some = map(borrowed_from, probes["borrows"].draw(draw, digits))
        assert (bool(none), bool(some)) == (False, True)
        plain, zeros = map(borrowed_from, probes["zeros"].draw(draw, digits))
        assert plain.keys() == zeros.keys()
        assert (0 in plain.values(), 0 in zeros.values()) == (False, True)
        one, other = probes["signs"].draw(draw, digits)
        assert int(one.answer) == -int(other.answer)
        assert list(map(has_carry, probes["carries"].draw(draw, digits))) == [False, True]
        products = probes["partial products"].draw(draw, digits)
        assert [len(each.operands[1].replace("0", "")) for each in products] == [1, digits]
        assert not any(map(has_carry, products))


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        (4273 * 502, (True, False)),
        (562 * 4070, (True, False)),
        (4273 * (5 + 6 + 2), (False, True)),
        (4273 * (50 + 60 + 2), (False, True)),
        (4273 * 562 - 10, (False, False)),
        (4273 * 5620, (False, False)),
        (0, (False, False)),
    ],
)
def test_faults_of_partial_products(answer, faults):
    assert partial_product_faults(Expression(("4273", "562"), "*"), str(answer)) == faults


def logged(path, rule, symbol, shots=0, copies=0.0):
    """Log 300 replies, each with examples of its own."""
    draw, reply, lines = Random(0), solver(rule, copies=copies), []
    for _ in range(300):
        *examples, (a, b) = ([draw.randrange(1000, 10_000) for _ in "ab"] for _ in range(shots + 1))
        shown = [f"{x} {symbol} {y} = {perfect(x, y, None, symbol)}" for x, y in examples]
        prompt = "\n".join([*shown, f"{a} {symbol} {b} ="])
        lines.append(json.dumps({"prompt": prompt, "response": reply(prompt)}))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("rule", "operation", "start"),
    [
        (BORROWS["forgets to decrement"], "subtract", "drops borrows: the digit is one too high"),
        (SIGNS["drops the sign"], "subtract", "gets the sign wrong"),
        (PARTIAL_PRODUCTS["shifts none"], "multiply", "adds partial products at the wrong place"),
        (LENGTHS["doubles a digit"], "multiply", "writes one digit too many"),
    ],
)
def test_logged_replies_show_the_fault(tmp_path, rule, operation, start):
    log = logged(tmp_path / "log.jsonl", rule, OPERATIONS[operation].symbol)
    first, *_ = diagnose(replies=log, operation=operation)["findings"]
    assert first["sentence"].startswith(f"The model {start}")


@pytest.mark.slow
def test_logged_prompts_show_what_was_copied(tmp_path):
    result = diagnose(replies=logged(tmp_path / "log.jsonl", perfect, "+", shots=3, copies=0.2))
    [finding] = result["findings"]
    assert finding["kind"] == "copied_example"
    assert finding["hard"]["count"] == result["samples"] - result["correct"]


@pytest.mark.slow
def test_a_favourite_answer_that_one_prompt_shows_is_no_copy():
    shown = []

    def stubborn(prompt):
        shown.extend(re.findall(r" = (.+)", prompt))
        return next((answer for answer in shown if len(answer) == 3), 0)

    result = diagnose(stubborn, shots=4, **SMALL)
    [copied] = [each for each in result["answer_comparisons"] if each["kind"] == "copied_example"]
    assert (copied["interval"][0] > 0, copied["supported"]) == (True, False)


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize("spelling", ["plain", "commas", "spaced", "letters"])
@pytest.mark.parametrize("template", ["{a} - {b} =", "In 1 line, take {b} from {a} in base 10:"])
def test_examples_are_found_in_any_prompt(template, spelling, chat):
    examples = [Expression(("5000", "1234"), "-"), Expression(("17", "2017"), "-")]
    problem, prompting = Expression(("9000", "1"), "-"), Prompting(template, spelling=spelling)
    prompt = (prompting.messages if chat else prompting.text)(examples, problem)
    reply = Prediction("", None, Stop.FINISHED, prompt)
    found = Examples([JournalEntry(problem, spelling, "test", reply)])
    assert found.of_question(problem, spelling) == ("3766", "2000")
    assert found.of_question(Problem("9000", "1"), spelling) == ()


@pytest.mark.slow
def test_a_saved_diagnosis_keeps_its_copied_examples(tmp_path, no_figures):
    model, folder = solver(perfect, copies=0.3), tmp_path / "first"
    options = {"shots": 2, "max_requests": 200, "max_digits": 4, "output_dir": folder}
    findings = diagnose(model, **options)["findings"]
    assert findings[0]["kind"] == "copied_example"
    assert diagnose(model, **options)["findings"] == findings
    written = report(shutil.copytree(folder, tmp_path / "copy"))
    rows = {row["kind"]: row for row in read_csv(written.tables["comparisons.csv"])}
    assert float(rows["copied_example"]["ci_low"]) == pytest.approx(findings[0]["interval"][0])
