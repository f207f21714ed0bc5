"""The certificate, its controls, and the long sums that it speaks for."""

import json
import random
import shutil
from decimal import Context, Decimal

import pytest
import torch
from support import python

import addition_lab
from addition_dataset.arithmetic import ADDITION
from addition_dataset.problems import Problem
from addition_lab.config.settings import Settings
from addition_lab.runs.folder import RunFolder
from addition_lab.scoring.certificate import Certificate
from addition_lab.scoring.proof import window_logits
from addition_lab.scoring.windows import witnesses
from addition_lab.solvers import windowed
from addition_lab.solvers.adder import Adder
from addition_lab.training.model import fresh_adder

WINDOW = {"format": "padded-reversed", "positions": "window", "n_layer": 1, "n_embd": 16}


def exact_sum(a, b):
    return str(Context(prec=10**6).add(Decimal(a), Decimal(b)))


def random_problem(draw, digits, alphabet="0123456789"):
    a, b = ("".join(draw.choices(alphabet, k=k)) for k in (digits - 1, draw.randint(1, digits)))
    operands = [draw.choice("123456789") + a, b.lstrip("0") or "0"]
    draw.shuffle(operands)
    return Problem(*operands)


def windows_in(a, b):
    """What is in view at each place, worked out here with no help from the source."""
    n = max(len(a), len(b))
    total = "=" + exact_sum(a, b).zfill(n + 1)[::-1]
    a, b = (f"+{number.zfill(n)[::-1]}" for number in (a, b))
    return [(p % 2, total[p], a[p : p + 2], b[p : p + 2]) for p in range(n + 2)]


@pytest.fixture(scope="module")
def enumerated():
    return [windows_in(*problem)[place] for problem, place in witnesses(ADDITION)]


@pytest.fixture
def altered(certified, tmp_path):
    """A copy of the certified run, after a change to its model."""

    def alter(change):
        folder = shutil.copytree(certified.output_dir, tmp_path / "altered")
        adder = Adder.load(certified.output_dir)
        with torch.no_grad():
            change(adder.model)
        adder.save(folder)
        return folder

    return alter


@pytest.mark.slow
def test_the_windows_are_distinct_and_as_many_as_counted_by_hand(enumerated):
    assert len(set(enumerated)) == len(enumerated) == 100 + 40_000 + 397 + 4


@pytest.mark.slow
def test_the_windows_of_real_sums_are_exactly_those_enumerated(enumerated):
    draw = random.Random(0)
    problems = [Problem(str(a), str(b)) for a in range(100) for b in range(100)]
    problems += [random_problem(draw, draw.randint(3, 6)) for _ in range(20_000)]
    problems += [random_problem(draw, 300, "0009995") for _ in range(50)]
    problems += [Problem(*("1" + "".join(draw.choices("0123456789", k=800_000)) for _ in "ab"))]
    assert {window for problem in problems for window in windows_in(*problem)} == set(enumerated)


def test_only_the_tokens_in_a_window_change_its_logits():
    adder = fresh_adder(Settings(**WINDOW, roles=True, initializer_range=0.5))
    text = "123456+654321=777"  # the last token has place 3
    ids = torch.tensor([adder.tokenizer.bare_ids(text)])
    before = adder.model.eval()(ids).logits[0, -1]
    matter = []
    for index in (index for index, symbol in enumerate(text) if symbol.isdigit()):
        changed = ids.index_fill(1, torch.tensor(index), 9)
        if not torch.equal(adder.model(changed).logits[0, -1], before):
            matter.append(index)
    assert matter == [2, 3, 9, 10, 16]
    # Nor does it matter how long the sum is, or where in it the window lies.
    elsewhere = torch.tensor([adder.tokenizer.bare_ids("8348888+8438888=00007")])
    torch.testing.assert_close(adder.model(elsewhere).logits[0, -1], before)


def long_sum_logits(model, prompt, written):
    table = windowed.excerpt_logits(model, list(windowed.excerpts(model, prompt)))
    return table[range(len(written)), [0] + [1 + digit for digit in written[:-1]]]


def test_generate_the_long_sum_path_and_certify_agree_on_the_logits(certified, enumerated):
    adder, problem = Adder.load(certified.output_dir), random_problem(random.Random(1), 40)
    prompt = adder.prompt_ids(problem)
    output = adder.model.generate(
        torch.tensor([prompt]), output_logits=True, return_dict_in_generate=True
    )
    generated, written = torch.cat(output.logits), output.sequences[0, len(prompt) :].tolist()
    sums = dict(zip(enumerated, witnesses(ADDITION), strict=True))
    proved, right = window_logits(adder, [sums[window] for window in windows_in(*problem)])
    assert right.flatten().tolist() == written
    for other in (proved, long_sum_logits(adder.model, prompt, written)):
        torch.testing.assert_close(other, generated, atol=1e-4, rtol=0)


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize("aids", [{"roles": True}, {"number_line": True, "distance_head": True}])
@pytest.mark.parametrize("text", ["4+9=17", "6302718+0099245=50127749"])
def test_the_long_sum_path_equals_forward_on_any_answer_at_any_depth(layers, aids, text):
    adder = fresh_adder(Settings(**WINDOW | aids | {"n_layer": layers, "initializer_range": 0.5}))
    ids, answer = adder.tokenizer.bare_ids(text), text.index("=") + 1
    expected = adder.model.eval()(torch.tensor([ids])).logits[0, answer - 1 :]
    logits = long_sum_logits(adder.model, ids[:answer], [*ids[answer:], None])
    torch.testing.assert_close(logits, expected, atol=1e-3, rtol=0)


def test_a_faulty_model_gets_the_verdicts_of_generate_on_every_row(altered):
    adder = Adder.load(altered(lambda model: model.transformer.h[0].attn.c_proj.weight.mul_(0.5)))
    draw = random.Random(2)
    problems = [random_problem(draw, draw.randint(1, 8)) for _ in range(2000)]
    quick = [prediction.answer for prediction in adder.predict(problems)]
    adder.windowed = False
    assert quick == [prediction.answer for prediction in adder.predict(problems)]
    right = sum(answer == exact_sum(*p) for answer, p in zip(quick, problems, strict=True))
    assert 0 < right < 2000


def test_certify_passes_a_right_model_and_saves_the_certificate(command, altered):
    folder = altered(lambda model: None)
    (folder / "certificate.json").unlink()
    status, out, _ = command("certify", folder, "--json")
    result = json.loads(out)
    assert (status, result["windows"], result["counterexample"]) == (0, 40_501, None)
    assert result["margin"] > 0.01
    assert Certificate.saved_in(RunFolder(folder)) == Certificate(**result)


def test_the_margin_is_the_least_lead_of_a_right_token(certified):
    adder = Adder.load(certified.output_dir)
    best = window_logits(adder, list(witnesses(ADDITION)))[0].topk(2).values
    saved = Certificate.saved_in(RunFolder(certified.output_dir))
    assert saved.margin == pytest.approx(float((best[:, 0] - best[:, 1]).min()), abs=1e-4)


@pytest.mark.parametrize("digits", [10, 100, 1000])
def test_a_certified_model_is_exact_through_generate(certified, digits):
    adder = Adder.load(certified.output_dir)
    problems = [random_problem(random.Random(3), digits), Problem("9" * digits, "1")]
    prompts = [f"{a.zfill(digits)}+{b.zfill(digits)}=" for a, b in problems]
    written = adder.model.generate(**adder.tokenizer(prompts, return_tensors="pt"))
    assert adder.tokenizer.batch_decode(written[:, 2 * digits + 2 :]) == [
        exact_sum(*problem).zfill(digits + 1)[::-1] + "<eos>" for problem in problems
    ]


def test_a_certified_model_is_exact_through_predict(certified):
    problems = [random_problem(random.Random(4), 10_000), ("1", "9" * 10_000), ("0", "0")]
    answers = addition_lab.predict(certified.output_dir, [f"{a}+{b}" for a, b in problems])
    assert answers == [exact_sum(*problem) for problem in problems]


def test_the_longest_sum_takes_little_memory_and_a_longer_one_is_refused(certified):
    code = """
import resource, sys
from addition_lab import predict
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
predict(sys.argv[1], "1+1")
before = peak()
print(predict(sys.argv[1], "9" * 100_000 + "+1") == ["1" + "0" * 100_000], peak() < 1.5 * before)
"""
    assert python(code, certified.output_dir).split() == ["True", "True"]
    with pytest.raises(ValueError, match="limit is 100,000 digits an operand, not 100,001"):
        addition_lab.predict(certified.output_dir, "1+" + "9" * 100_001)


def test_evaluate_gives_a_result_per_length(command, certified):
    words = ["--dataset", "lengths", "--test_digits", "10000", "7", "--test_size", 3]
    assert command("evaluate", certified.output_dir, *words)[1].splitlines() == [
        "exact match 100.00% (6/6)",
        "  length 7: 100.00% (3/3)",
        "  length 10,000: 100.00% (3/3)",
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model.transformer.h[0].mlp.c_fc.weight[:, :20].zero_(),
        lambda model: model.transformer.wpe.weight[2].zero_(),
        lambda model: model.transformer.ln_f.bias.fill_(torch.nan),
    ],
)
def test_a_damaged_model_yields_a_sum_that_predict_gets_wrong(command, altered, damage):
    folder = altered(damage)
    assert Certificate.saved_in(RunFolder(folder)) is None
    status, out, _ = command("certify", folder, "--json")
    problem = json.loads(out, parse_constant=pytest.fail)["counterexample"]
    assert status == 1
    assert addition_lab.predict(folder, problem) != [exact_sum(*problem.split("+"))]


def test_a_token_that_is_no_digit_can_spoil_the_certificate(altered):
    def rival_to_eos(model):
        model.lm_head.weight[model.config.pad_token_id] = 2 * model.lm_head.weight[7]

    result = addition_lab.certify(altered(rival_to_eos))
    assert (result["status"], result["prediction"]) == ("counterexample", None)


def test_a_thin_margin_cannot_be_decided(command, altered):
    def flatten(model):
        for parameter in model.transformer.ln_f.parameters():
            parameter.mul_(1e-4)

    status, out, err = command("certify", altered(flatten))
    assert status == 2
    assert "40,501 of 40,501 windows are right" in out
    assert "margin is under 0.01" in err


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (WINDOW | {"n_layer": 2}, "through 2 layers"),
        (WINDOW | {"positions": "coupled"}, "without window positions"),
        ({}, "without window positions"),
    ],
)
def test_a_model_that_is_not_local_cannot_be_decided(command, tmp_path, settings, reason):
    fresh_adder(Settings(**settings)).save(tmp_path)
    status, out, err = command("certify", tmp_path, "--json")
    assert (status, json.loads(out)["counterexample"]) == (2, None)
    assert reason in err
    assert not (tmp_path / "certificate.json").exists()


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("config.json", lambda data: data.replace(b'"gelu"', b'"relu"')),
        ("model.safetensors", lambda data: data[:-4] + bytes(4)),
        ("certificate.json", lambda data: data[:20]),
    ],
)
def test_a_stale_certificate_is_ignored(certified, tmp_path, name, edit):
    folder = shutil.copytree(certified.output_dir, tmp_path / "run")
    run = addition_lab.train(folder / "recipe.yaml", output_dir=folder)
    assert "Certified" in str(run)
    (folder / name).write_bytes(edit((folder / name).read_bytes()))
    assert "Certified" not in str(run)


def test_a_config_that_disagrees_with_its_format_is_refused(altered):
    folder = altered(lambda model: setattr(model.config, "addition_format", "plain"))
    with pytest.raises(ValueError, match="do not belong together"):
        addition_lab.certify(folder)
