import json
import re
import shutil
from functools import partial

import pyarrow.parquet as pq
import pytest
from made_up import STORED, made_up_run, read_csv
from planted import solver
from support import ROOT, python

from addition_lab import InputError, compare, diagnose, evaluate, report

FIXTURES = ROOT / "tests/fixtures"
SECOND = FIXTURES / "version-2"
SUMS = [(a, 3 * a + 1) for a in range(1, 41)]


def right(a, b, **cells):
    return {"question": f"{a} + {b}", "reply": str(a + b), "finish_reason": "stop"} | cells


def wrong(a, b, **cells):
    return right(a, b, reply=str(a + b + 1)) | cells


def looping(a, b, **cells):
    return right(a, b, reply="Let me think. " * 9, finish_reason="length") | cells


def failing(a, b):
    return right(a, b, reply="", finish_reason="error")


def first(count, kind, **cells):
    """Return replies to `SUMS`, of which the first are of this kind and the rest are right."""
    return [(kind if a <= count else right)(a, b, **cells) for a, b in SUMS]


@pytest.fixture
def logged(tmp_path):
    def save(name, rows, **options):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        evaluate(replies=path, output_dir=tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.fixture
def good(logged):
    return logged("good", first(0, wrong))


def counts(result):
    return tuple(result[key] for key in ("verdict", "shared", "broken", "mended"))


def notes(result):
    return " ".join(result["notes"])


def test_changes_are_counted_on_the_shared_problems(logged):
    before = logged("a", [*first(2, wrong), right(500, 600)])
    rows = [(wrong if 2 < a <= 14 else right)(a, b) for a, b in reversed(SUMS)]
    after = logged("b", [wrong(7, 7), *rows])
    result = compare(before, after)
    assert (counts(result), result["gap"]) == (("worse", 40, 12, 2), pytest.approx(-0.25))
    assert result["summary"].startswith("b is worse than a on 40 shared problems")
    assert result["by_digits"] == {
        "1": {"shared": 2, "broken": 0, "mended": 2, "before": 0, "after": 1},
        "2": {"shared": 30, "broken": 12, "mended": 0, "before": 1, "after": 0.6},
        "3": {"shared": 8, "broken": 0, "mended": 0, "before": 1, "after": 1},
    }
    carrying = sum(a % 10 + b % 10 > 9 for a, b in SUMS[2:14])
    assert result["by_kind"]["1 carry"]["broken"] == carrying
    assert sum(result["mistakes"].values()) == 12
    assert result["examples"]["mended"][0] == {
        "problem": "1+4",
        "answer": "5",
        "before": {"prediction": "6", "output": "6", "stop": "finished"},
        "after": {"prediction": "5", "output": "5", "stop": "finished"},
    }
    assert counts(compare(after, before)) == ("better", 40, 2, 12)


def test_the_status_depends_on_the_interval_and_max_drop(good, logged, command):
    bad = logged("bad", first(20, wrong))
    status, out, _ = command("compare", good, bad, "--json")
    result = json.loads(out)
    assert (status, result) == (1, compare(good, bad))
    least = -100 * result["interval"][1]
    assert command("compare", good, bad, "--max_drop", least - 0.1)[0] == 1
    status, out, _ = command("compare", good, bad, "--max-drop", least + 0.1)
    assert (status, "bad is worse than good" in out) == (0, True)
    assert command("compare", bad, good)[0] == 0


def test_an_unchanged_model_is_unclear_and_the_limit_of_the_sample_is_given(good, command):
    result = compare(good, good)
    assert counts(result) == ("unclear", 40, 0, 0)
    assert result["interval"][0] < 0 < result["interval"][1] < result["detectable_drop"]
    assert "could have missed a drop of up to" in command("compare", good, good)[1]


def test_a_cut_off_reply_is_wrong_and_a_failed_request_is_left_out(good, logged):
    result = compare(good, logged("loops", first(20, looping)))
    assert (counts(result), result["mistakes"]) == (("worse", 40, 20, 0), {"no stop": 20})
    assert "20 replies were cut off" in notes(result)
    result = compare(good, logged("fails", first(20, failing)))
    assert (counts(result), result["after"]["failed"]) == (("unclear", 20, 0, 0), 20)
    assert "20 requests failed" in notes(result)


def test_repeats_do_not_add_confidence(good, logged):
    once = compare(good, logged("once", first(3, wrong)))
    rows = [row for k in range(10) for row in first(3, wrong, repeat=k)]
    often = compare(good, logged("often", rows))
    assert counts(often) == counts(once) == ("unclear", 40, 3, 0)
    assert often["interval"] == once["interval"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_an_evaluation_with_repeats_is_compared_by_problem(good, tmp_path):
    adder, sampled = solver(lambda a, b, *_: a + b + (a <= 3)), tmp_path / "sampled"
    (tmp_path / "sums.txt").write_text("".join(f"{a}+{b}\n" for a, b in SUMS))
    evaluate(adder, data=tmp_path / "sums.txt", repeats=4, output_dir=sampled)
    assert len(read_csv(report(good, sampled).tables["shared.csv"])) == 2
    for _ in ("finished", "unfinished"):
        result = compare(good, sampled)
        assert (counts(result), result["after"]["replies"]) == (("unclear", 40, 3, 0), 160)
        (sampled / "all_results.json").unlink(missing_ok=True)


def test_a_problem_counts_once_with_its_share_of_right_replies(good, logged):
    rows = [*first(0, wrong), *[wrong(*SUMS[0])] * 3, failing(*SUMS[1])]
    result = compare(good, logged("mixed", rows))
    assert (result["shared"], result["gap"]) == (40, pytest.approx(-0.75 / 40))
    assert result["examples"]["broken"][0]["after"]["prediction"] == "6"


def test_doubtful_readings_that_could_change_the_verdict_are_named(good, logged):
    bad = logged("bad", first(10, wrong))
    table = pq.read_table(path := bad / "predictions.parquet")
    for doubtful, decides in [(1, False), (9, True)]:
        marks = [[index < doubtful for index in range(40)]]
        pq.write_table(table.drop_columns("doubtful").append_column("doubtful", marks), path)
        result = compare(good, bad)
        assert result["after"]["doubtful"] == doubtful
        assert ("could change the verdict" in notes(result)) == decides


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_a_diagnosis_is_compared_in_the_spelling_that_the_user_chose(tmp_path):
    needs_plain = solver(lambda a, b, _, question: a + b + (f"{a} + {b}" not in question))
    options = {"max_requests": 200, "max_digits": 6}
    diagnose(solver(lambda a, b, *_: a + b), output_dir=tmp_path / "a", **options)
    diagnose(needs_plain, output_dir=tmp_path / "b", **options)
    assert False in pq.read_table(tmp_path / "b/predictions.parquet")["correct"].to_pylist()
    result = compare(tmp_path / "a", tmp_path / "b")
    assert (result["broken"], result["after"]["exact_match"]) == (0, 1)
    assert "A diagnosis asks" in notes(result)
    diagnose(needs_plain, spelling="spaced", output_dir=tmp_path / "c", **options)
    assert compare(tmp_path / "b", tmp_path / "c")["verdict"] == "worse"


def rows_of(run, split):
    rows = pq.read_table(run / "predictions.parquet").to_pylist()
    return [row for row in rows if row["split"] == split]


@pytest.mark.slow
def test_a_run_is_compared_on_its_test_rows_unless_none_is_shared(logged):
    test, train = rows_of(STORED, "test")[:30], rows_of(STORED, "train")[:10]
    replies = [right(int(row["a"]), int(row["b"])) for row in test + train]
    result = compare(STORED, logged("both", replies))
    assert (result["shared"], result["mended"]) == (30, sum(not row["correct"] for row in test))
    assert "leaves out 10 shared problems" in notes(result)
    result = compare(STORED, logged("trained", replies[30:]))
    assert (result["shared"], "may show memory" in notes(result)) == (10, True)


@pytest.mark.parametrize(
    "folder",
    [path.parent for path in sorted(FIXTURES.rglob("predictions.parquet"))],
    ids=lambda folder: folder.name,
)
def test_every_stored_folder_can_be_compared(folder, command):
    status, out, _ = command("compare", folder, folder)
    assert (status, "It broke 0 and mended 0." in out) == (0, True)


def test_an_unfinished_evaluation_is_compared_so_far(tmp_path):
    finished, stopped = SECOND / "evaluations/finished", SECOND / "evaluations/interrupted"
    result = compare(stopped, stopped)
    assert result["shared"] == len((stopped / "replies.jsonl").read_text().splitlines())
    assert (result["after"]["finished"], "is unfinished" in notes(result)) == (False, True)
    (shutil.copytree(stopped, tmp_path / "empty") / "replies.jsonl").unlink()
    with pytest.raises(InputError, match="empty is unfinished, and has no reply yet"):
        compare(finished, tmp_path / "empty")


def test_folders_that_cannot_be_compared_get_one_message(good, logged, tmp_path, command):
    differences = [{"question": "9 - 4", "reply": "5"}]
    causes = {
        logged("other", [right(1000, 1)]): "share no problem .*other has 1, of length 4",
        logged("minus", differences, operation="subtract"): "addition, against subtraction",
        SECOND / "runs/modular": "different operations: addition, against .* modulo",
        logged("down", [failing(*SUMS[0]), right(1000, 1)]): "requests failed",
        FIXTURES / "interrupted": "is unfinished",
        made_up_run(tmp_path / "bare"): "has no predictions.parquet",
        FIXTURES / "sweep": "name one of them",
        FIXTURES / "tiny": "addition evaluate MODEL",
        tmp_path / "good.jsonl": "addition evaluate --replies",
        tmp_path / "absent": "there is no folder",
    }
    for folder, cause in causes.items():
        status, out, err = command("compare", good, folder)
        assert (status, out) == (2, "")
        assert re.fullmatch(f"addition: error: .*{cause}.*\n", err)


@pytest.mark.parametrize("max_drop", [-1, 100, float("nan"), "2", True, None])
def test_a_bad_max_drop_is_refused(max_drop):
    with pytest.raises(InputError, match="max_drop must be"):
        compare(STORED, STORED, max_drop=max_drop)


@pytest.mark.slow
def test_a_refusal_imports_no_heavy_library():
    code = """
import sys
from addition_lab.cli import main
print(main(["compare", "absent", "too"]), {"torch", "scipy", "pandas"} & {*sys.modules})
"""
    assert python(code).splitlines()[-1] == "2 set()"


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_report_has_the_same_comparison_and_keeps_text_as_text(good, logged, command):
    bad = logged("loops", first(20, partial(looping, reply="<script>\x1b[2J")))
    result, written = compare(good, bad), report(good, bad)
    reference, row = read_csv(written.tables["shared.csv"])
    assert [*row][:6] == ["evaluation", "correct", "samples", "gap", "gap_ci_low", "gap_ci_high"]
    assert (reference["gap"], row["correct"], row["gap"]) == ("", "20", "-0.5")
    assert [float(row["gap_ci_low"]), float(row["gap_ci_high"])] == pytest.approx(
        result["interval"]
    )
    page = written.path.read_text("utf-8")
    assert (result["summary"] in page, "<script>" in page) == (True, False)
    assert "\x1b" not in page + command("compare", good, bad)[1]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_report_compares_each_model_of_a_log(good, logged):
    log = logged("log", first(5, wrong, model="x") + first(20, looping, model="y"))
    rows = read_csv(report(good, log).tables["shared.csv"])
    assert [(row["evaluation"], row["correct"]) for row in rows] == [
        ("good", "40"),
        ("log, model 'x'", "35"),
        ("log, model 'y'", "20"),
    ]
    assert "pools the replies of 2 values of 'model'" in notes(compare(good, log))
    apart = report(good, logged("other", [right(1000, 1)]))
    assert "share no problem" in apart.path.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_report_on_two_runs_has_the_verdict(tmp_path):
    other = FIXTURES / "sweep/original-digit-n_embd_8-seed_1"
    page = report(STORED, other, output_dir=tmp_path).path.read_text("utf-8")
    assert compare(STORED, other)["summary"] in page
