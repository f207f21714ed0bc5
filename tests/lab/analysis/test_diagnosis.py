"""The battery and its findings, on solvers whose fault is known."""

import json
import re
from random import Random

import pandas as pd
import pytest
from planted import AT_RANDOM, FAULTS, in_columns, kinds_found, perfect, size, solver
from scipy.stats import binomtest

from addition_dataset import Problem
from addition_dataset.arithmetic import ADDITION
from addition_dataset.validation import InputError
from addition_lab import diagnose
from addition_lab.analysis.diagnosis.evidence import constant_digit_rate, stratified_rates
from addition_lab.analysis.diagnosis.probes import probes_for
from addition_lab.analysis.formatting import ordinal
from addition_lab.analysis.intervals import share_of
from addition_lab.analysis.mistakes import kind_of
from addition_lab.reports.terminal import diagnosis_text

SMALL = {"max_requests": 800, "max_digits": 12}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("carry", "drops one in ten"),
        ("carry", "drops those past six places"),
        ("alignment", "pads only the second"),
        ("alignment", "always shifts"),
        ("length", "reads the first 8"),
        ("order", "needs the longer first"),
        ("spelling", "needs separators"),
        ("spelling", "trips on commas"),
        ("longer_answer", "has no room for it"),
        ("runaway", "repeats itself"),
        ("digit_names", "needs digits"),
    ],
)
def test_a_planted_fault_is_the_first_finding(kind, name):
    assert kinds_found(FAULTS[kind][name], noise=0.03, max_requests=1400, max_digits=12)[0] == kind


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["a digit in 30%", "5.0% of digits", "ten too few", "a wild guess"]
)
def test_random_errors_get_no_cause(name):
    result = diagnose(solver(AT_RANDOM[name]), max_requests=800, max_digits=40)
    assert result["findings"] == []
    assert result["notes"][0].startswith("No cause of the wrong answers is statistically")


@pytest.mark.slow
def test_a_perfect_adder_gets_no_finding_within_its_budget():
    prompts = []

    def reply(prompt):
        prompts.append(prompt)
        return solver(perfect)(prompt)

    result = diagnose(reply, **SMALL)
    assert (result["findings"], result["notes"], result["reliable_digits"]) == ([], [], 12)
    assert len(set(prompts)) == len(prompts) == result["correct"] <= 800
    assert max(map(len, re.findall(r"\d+", " ".join(prompts)))) == 12
    assert "No fault was found." in diagnosis_text(json.loads(json.dumps(result)))


@pytest.mark.slow
def test_requests_go_where_it_starts_to_fail_and_follow_the_seed():
    def asked(seed):
        lengths = []

        def rule(a, b, *_):
            lengths.append((size(a, b), a))
            return a + b if size(a, b) <= 21 else 0

        result = diagnose(solver(rule), max_requests=1000, seed=seed)
        assert (result["reliable_digits"], result["findings"][0]["kind"]) == (21, "length")
        return lengths

    first = asked(0)
    assert sum(20 <= digits <= 23 for digits, _ in first) > 0.7 * len(first)
    assert first == asked(0) != asked(1)


def test_a_sum_of_three_terms_is_tested_for_length_and_for_its_answers_only():
    def add(prompt):
        terms = list(map(int, re.findall(r"\d+", prompt)))
        return str(sum(terms) + (size(*terms) > 5))

    result = diagnose(add, operands=3, **SMALL)
    assert (result["reliable_digits"], result["findings"][0]["kind"]) == (5, "length")
    assert {each["kind"] for each in result["comparisons"]} == {"length", "runaway"}
    assert {each["kind"] for each in result["answer_comparisons"]} == {"answer_length"}


@pytest.mark.slow
def test_failed_requests_are_no_evidence():
    adder = solver(perfect)
    result = diagnose(lambda p: None if re.search(r"\d{6}", p) else adder(p), **SMALL)
    assert (result["findings"], result["mistakes"], result["reliable_digits"]) == ([], {}, 5)
    assert f"Requests that failed are left out: {result['failed']}," in result["notes"][0]


@pytest.mark.slow
def test_a_function_may_know_only_plain_numbers(capsys):
    result = diagnose(lambda prompt: str(sum(map(int, prompt[:-1].split("+")))), **SMALL)
    assert result["findings"] == []
    assert "The spelling commas is left out: it raised ValueError" in capsys.readouterr().err
    with pytest.raises(ZeroDivisionError):
        diagnose(lambda prompt: 1 / 0)


@pytest.mark.slow
def test_a_reply_that_ignores_the_letters_is_no_wrong_sum():
    result = diagnose(lambda p: "17" if "letter" in p else solver(perfect)(p), **SMALL)
    assert result["findings"] == []
    assert "are neither right nor in letters" in result["notes"][0]


def test_a_model_that_cannot_add_at_all_gets_a_sentence():
    result = diagnose(lambda prompt: "I like turtles.", max_requests=200)
    assert (result["findings"], result["reliable_digits"]) == ([], 0)
    assert re.match(
        r"The model is not reliable at any length: even with 1 digit, .* 0 of ", result["summary"]
    )
    assert "--shots" in diagnosis_text(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_requests": 10}, "max_requests"),
        ({"max_digits": 0}, "max_digits"),
        ({"group_by": "model"}, "needs --replies"),
        ({"replies": "x.csv", "seed": 1}, "take no seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        diagnose(None if "replies" in options else str, **options)


def carries_in(problem):
    """The places from which a carry goes out."""
    places = []
    in_columns(*map(int, problem), lambda place, *_: places.append(place) or True)
    return places


@pytest.mark.parametrize("digits", [4, 5, 9])
def test_each_probe_changes_one_thing(digits):
    draw, probes = Random(0), probes_for(ADDITION)
    for _ in range(50):
        none, some = probes["carries"].draw(draw, digits)
        assert not carries_in(none)
        assert carries_in(some)
        apart, in_a_row = map(carries_in, probes["runs of carries"].draw(draw, digits))
        assert len(apart) == len(in_a_row) == in_a_row[-1] - in_a_row[0] + 1
        assert not {place + 1 for place in apart} & set(apart)
        made, passed = probes["nines"].draw(draw, digits)
        assert carries_in(made) == carries_in(passed)
        has_nine = [9 in (int(x) + int(y) for x, y in zip(*p, strict=True)) for p in (made, passed)]
        assert has_nine == [False, True]
        three = probes["longer sum"].draw(draw, digits)
        assert [(p.digits - digits, len(p.answer) - digits) for p in three] == [
            (0, 1),
            (0, 0),
            (1, 1),
        ]
        assert len({len(carries_in(each)) for each in three}) == 1
        four = probes["operands"].draw(draw, digits)
        assert {each[::-1] for each in four} == set(four)
        assert len({tuple(carries_in(each)) for each in four}) == 1
        assert not any(number[0] == "0" for each in [*three, *four] for number in each)


@pytest.mark.parametrize(("count", "rows"), [(0, 20), (33, 400), (7, 7)])
def test_the_interval_is_the_exact_binomial_one(count, rows):
    assert share_of(count, rows, 0.99)[1:] == pytest.approx(
        binomtest(count, rows).proportion_ci(0.99)
    )


def test_strata_undo_simpsons_paradox():
    # Hard cases are mostly long, and long ones mostly wrong. At each length the two are alike.
    lines = [(1, 1, 1, 1), (1, 1, 0, 9), (1, 0, 1, 9), (1, 0, 0, 81)]
    lines += [(9, 1, 1, 81), (9, 1, 0, 9), (9, 0, 1, 9), (9, 0, 0, 1), (5, 1, 1, 30)]
    cases = pd.DataFrame(lines, columns=["digits", "hard", "wrong", "n"])
    is_hard, is_wrong = cases["hard"] == 1, cases["wrong"] == 1
    hard, easy = stratified_rates(cases, is_hard, is_wrong, ["digits"], ("h", "e"))
    assert (hard.wrong, hard.total, easy.wrong, easy.total) == (82, 100, 18, 100)
    assert (hard.rate, easy.rate, hard.effective_size) == pytest.approx((0.5, 0.5, 36))


def test_twice_the_digits_square_the_share_right():
    expected = constant_digit_rate(pd.Series([3, 3]), pd.Series([6]))
    assert [expected(share) for share in (0, 0.1, 1)] == pytest.approx([0, 0.19, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("a", "b", "written", "kind"),
    [
        ("1245", "2351", "3696", "false carry"),
        ("1245", "2341", "3686", "wrong digit"),
        ("4278", "65", "10778", "misaligned"),
        ("111111111", "234567891", "134567900", "misaligned"),
        ("111111111", "234567891", "134567222", "misaligned"),
        ("111111111", "23", "111111199", "wrong digit"),
        ("27", "34", "616161", "runaway"),
    ],
)
def test_kinds_of_mistake(a, b, written, kind):
    assert kind_of(Problem(a, b).row() | {"prediction": written, "stop": "finished"}) == kind


def test_ordinals():
    assert list(map(ordinal, [4, 11, 12, 21, 23])) == ["fourth", "11th", "12th", "21st", "23rd"]
