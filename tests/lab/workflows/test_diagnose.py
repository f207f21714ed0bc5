"""Diagnoses of logged replies and of runs, and the reports on evaluations."""

import csv
import html
import json
from random import Random

import pytest
from made_up import STORED, read_csv
from planted import FAULTS, perfect, size, slip, solver
from support import ROOT

from addition_lab import diagnose, evaluate, report, results
from addition_lab.reports.terminal import diagnosis_text

HOSTILE = "=HYPERLINK(1) <script>alert(1)</script>\x1b[2J"


def logged(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def pairs(count, digits, seed=0):
    draw = Random(seed)
    lengths = (draw.choice(digits) for _ in range(count))
    return [[draw.randrange(10 ** (n - 1), 10**n) for _ in "ab"] for n in lengths]


@pytest.mark.parametrize("group_by", [None, "style"])
@pytest.mark.slow
def test_logged_replies_show_the_cause_its_place_and_its_cure(tmp_path, group_by):
    rows, chance, longer = [], Random(0), 0
    for a, b in pairs(300, [2, 7, 8, 9]):
        for style in ("", ","):
            fails = not style and size(a + b) > size(a, b) > 3
            answer, longer = int(slip(a + b, chance, 3)) if fails else a + b, longer + fails
            asked = {"a": a, "b": b, "asked": f"{a:{style}}+{b:{style}}=", "style": style or "none"}
            # None of these is a setting, and holding one equal would hide the cause.
            extras = {"ok": not fails and not style, "grows": size(a + b) > size(a, b), "shots": 8}
            rows.append(asked | extras | {"reply": f"{answer:{style}}"})
    result = diagnose(replies=logged(tmp_path / "log.csv", rows), group_by=group_by)
    found = {finding["kind"]: finding for finding in result["findings"]}
    assert list(found)[:2] == ["longer_answer", "spelling"]
    sentence = found["longer_answer"]["sentence"]
    assert sentence.startswith("With plain numbers, the model fails when the sum is longer")
    assert (
        f"In {longer} of the {longer} wrong answers, only the fourth digit from the left"
        in sentence
    )
    assert f"With commas, {longer} of {longer} such sums are right." in sentence
    assert found["spelling"]["sentence"].startswith("Commas fix the errors")
    assert result["first_wrong_digit"]["from_left"] == {"4": longer}


@pytest.mark.slow
def test_a_weaker_model_that_got_the_longer_sums_is_no_length_limit(tmp_path):
    rows, chance = [], Random(0)
    for model, wrong, digits in [("big", 0.05, [4] * 5 + [5]), (HOSTILE, 0.6, [4] + [5] * 5)]:
        for a, b in pairs(500, digits, seed=model):
            answer = slip(a + b, chance) if chance.random() < wrong else a + b
            rows.append({"a": a, "b": b, "model": model, "reply": answer})
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    [finding] = result["findings"]
    assert (finding["kind"], finding["easy"]["label"]) == ("setting", "big")
    assert "\x1b" not in diagnosis_text(result)
    for row in rows:
        del row["model"]
    assert diagnose(replies=logged(tmp_path / "log.csv", rows))["findings"][0]["kind"] == "length"


def test_one_sum_that_is_logged_often_counts_once(tmp_path):
    rows = [{"a": 61, "b": 72, "reply": 33}, {"a": 21, "b": 32, "reply": 53}] * 100
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    assert result["findings"] == []
    assert result["notes"][-1].endswith("left out: 198.")


def test_replies_that_were_cut_off_are_no_evidence(tmp_path):
    rows = [
        {
            "a": a,
            "b": b,
            "reply": str(a + b)[:7],
            "finish_reason": "length" if a > 10**7 else "stop",
        }
        for a, b in pairs(200, [5, 6, 8])
    ]
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    assert (result["findings"], result["mistakes"]) == ([], {})
    assert f"cut off before they finished are left out: {result['cut_off']}," in result["notes"][0]
    cut_off = [row for row in rows if row["finish_reason"] == "length"]
    result = diagnose(replies=logged(tmp_path / "log.csv", cut_off), output_dir=tmp_path / "out")
    assert result["summary"].startswith("Too few replies were finished")


@pytest.mark.slow
def test_replies_stay_text_in_the_page_and_in_csv(tmp_path):
    rows = [
        {"a": a, "b": b, "model": HOSTILE + name, "reply": a + b if a % 3 else HOSTILE}
        for a, b in pairs(30, [3, 4])
        for name in "xy"
    ]
    result = diagnose(replies=logged(tmp_path / "log.csv", rows), output_dir=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "<script" not in page
    assert html.escape(HOSTILE) in page
    assert html.escape(result["summary"]) in page
    kept = read_csv(tmp_path / "out/tables/replies.csv")
    assert [row["output"].removeprefix("'") for row in kept] == [str(row["reply"]) for row in rows]
    for path in (tmp_path / "out").rglob("*.csv"):
        assert not any(cell.startswith("=") for row in read_csv(path) for cell in row.values())
    assert {path.stem for path in (tmp_path / "out/figures").iterdir()} >= {"length", "gaps"}


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_an_interrupted_diagnosis_resumes_and_asks_only_a_few_twice(tmp_path):
    asked, adder, limit = [], solver(FAULTS["carry"]["drops one in ten"]), [150]

    def model(prompt):
        if len(asked) == limit[0]:
            raise KeyboardInterrupt
        asked.append(prompt)
        return adder(prompt)

    options = {"max_requests": 400, "max_digits": 8}
    with pytest.raises(KeyboardInterrupt):
        diagnose(model, output_dir=tmp_path, **options)
    assert "Unfinished." in report(tmp_path).path.read_text()
    limit[0] = None
    resumed = diagnose(model, output_dir=tmp_path, **options)
    assert len(set(asked)) == len(asked) - 8 == resumed["samples"]
    assert resumed | {"report": None} == diagnose(adder, **options)
    assert (
        json.loads((tmp_path / "all_results.json").read_text())["findings"] == resumed["findings"]
    )
    page = (tmp_path / "report.html").read_text()
    assert report(tmp_path).path.read_text() == page


@pytest.mark.usefixtures("no_figures")
@pytest.mark.slow
def test_evaluations_are_compared_on_the_same_sums(tmp_path, sums):
    for name, rule in {"good": perfect, "bad": lambda a, b, *_: a + b + a % 2}.items():
        evaluate(solver(rule), data=sums, output_dir=tmp_path / "all" / name)
    written = report(tmp_path / "all/good", tmp_path / "all/bad")
    good, bad = read_csv(written.tables["results.csv"])
    # With all 12 right, the lower end is the share at which that happens 2.5% of the time.
    assert (float(good["ci_low"]), bad["exact_match"]) == (pytest.approx(0.025 ** (1 / 12)), "0.5")
    _, gap = read_csv(written.tables["shared.csv"])
    assert float(gap["gap_ci_low"]) < float(gap["gap"]) == -0.5 < float(gap["gap_ci_high"]) < 0
    assert "100.00% (73.54–100.00)" in written.path.read_text()
    held = read_csv(report(tmp_path / "all").tables["results.csv"])
    assert [row["evaluation"] for row in held] == ["bad", "good"]

    with pytest.raises(ValueError, match="give it to `addition evaluate`"):
        report(tmp_path / "all/good", STORED)
    with pytest.raises(ValueError, match="has a report of its own"):
        report(tmp_path / "all/good", output_dir=tmp_path / "all/bad")
    with pytest.raises(ValueError, match="is from an evaluation"):
        results(tmp_path / "all/good")


@pytest.mark.slow
def test_a_run_gets_the_parts_that_apply():
    options = {"max_requests": 200, "max_digits": 8, "use_cpu": True}
    result = diagnose(ROOT / "tests/fixtures/any-length", **options)
    assert (result["findings"], result["reliable_digits"], result["cuts"]) == ([], 8, {})
    kinds = {each["kind"] for each in result["comparisons"]}
    assert kinds == {"length", "carry", "order", "alignment", "longer_answer"}
    result = diagnose(ROOT / "tests/fixtures/any-length-add-subtract", **options)
    assert {each["kind"] for each in result["comparisons"]} >= {"length", "setting"}


@pytest.mark.parametrize(
    ("column", "wrong", "is_found"),
    [("model", 1, True), ("Model Name", 0.5, True), ("system", 0.5, True), ("system", 1, False)],
)
def test_a_perfect_model_is_not_pooled_with_another(tmp_path, column, wrong, is_found):
    rows, chance = [], Random(0)
    for index, (a, b) in enumerate(pairs(400, [3])):
        answer = slip(a + b, chance) if index % 2 and chance.random() < wrong else a + b
        rows.append({"a": a, "b": b, column: "small" if index % 2 else "big", "reply": answer})
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    if is_found:
        assert result["summary"].startswith("The 2 groups of replies")
        assert result["findings"][0]["sentence"].startswith(f"The results differ by {column}: ")
        assert result["findings"][0]["easy"] == {"label": "big", "count": 0, "of": 200}
    else:  # This column could as well name the kind of each error.
        assert "pooled over the column system" in diagnosis_text(result)


@pytest.mark.parametrize(
    ("right", "wrong", "reliable", "doubted"),
    [
        ({1: 1}, {5: 40}, None, "1 digit"),
        ({3: 40, 9: 1}, {12: 40}, 3, "9 digits"),
        ({}, {1: 2, 5: 40}, None, "1 digit"),
        ({3: 10}, {5: 40}, 3, None),
    ],
)
def test_no_length_is_called_reliable_from_too_few_rows(tmp_path, right, wrong, reliable, doubted):
    rows = [
        {"a": a, "b": b, "reply": a + b + error}
        for error, counts in enumerate([right, wrong])
        for digits, count in counts.items()
        for a, b in pairs(count, [digits])
    ]
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    assert result["reliable_digits"] == reliable
    assert result["too_few_rows_for"] == (["reliable_digits"] if doubted else [])
    assert ("is reliable (90% right)" in result["summary"]) == bool(reliable)
    doubt = f"too few replies to say whether it is reliable with {doubted}."
    assert result["summary"].endswith(doubt) == bool(doubted)


def test_a_few_right_replies_do_not_rule_out_a_fault(tmp_path):
    rows = [{"a": a, "b": b, "reply": a + b} for a, b in pairs(12, [3])]
    result = diagnose(replies=logged(tmp_path / "log.csv", rows))
    assert result["too_few_rows_for"] == ["findings"]
    assert "too few finished replies to rule out a fault: 12." in diagnosis_text(result)
