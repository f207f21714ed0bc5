"""Wrong labels, a curriculum, self-labelling, and training until proved."""

import json
from collections import Counter
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import ROOT, TINY, launch, same_weights, unfinished_copy

import addition_lab
from addition_dataset import DATASETS, InputError, Problem, SplitRule
from addition_dataset.operations import Add
from addition_dataset.writing import arrow
from addition_lab import FILTERS, LabelFilter
from addition_lab.config.settings import combine
from addition_lab.config.unused import unused_settings
from addition_lab.runs.labels import read_labels
from addition_lab.scoring import proof
from addition_lab.training.labels import Labels
from addition_lab.training.model import fresh_adder, fresh_tokenizer
from addition_lab.training.stream import Stream

SMALL = {key: TINY[key] for key in TINY if key not in ("limit", "train_bound")} | {
    "dataset": "lengths",
    "train_digits": 2,
    "train_size": 40,
    "test_digits": 3,
    "test_size": 4,
    "eval_samples": 4,
    "disable_tqdm": True,
}
# After 25 steps the answers are well formed, though mostly wrong. Checkpoints fall inside rounds.
SELF_LABELLED = SMALL | {
    "stream": True,
    "learning_rate": 0.02,
    "curriculum_steps": 4,
    "self_label_digits": 4,
    "self_label_start": 25,
    "round_steps": 7,
    "round_size": 12,
    "advance_share": 0.5,
    "max_steps": 42,
    "eval_steps": 42,
    "save_total_limit": 9,
}
WINDOW = {"format": "padded-reversed", "positions": "window"}


def stream_of(**values):
    settings = combine(SMALL | values)
    adder = fresh_adder(settings)
    return Stream(adder, settings, Labels(adder, settings), None, batch=8)


def results_of(folder):
    results = json.loads((folder / "all_results.json").read_text())
    return {key: results[key] for key in results if key != "train_seconds"}


@dataclass(frozen=True)
class Doubles(SplitRule):
    label_text: str = ""

    def problems(self, split):
        return map(self.training_problem, range(6)) if split == "train" else [Problem("1", "2")]

    def training_problem(self, index):
        problem = Problem(str(index % 50), str(index % 50))
        return problem.labelled(self.label_text or str(index))


@pytest.mark.parametrize("options", [{}, {"operation": "subtract"}, {"operation": "multiply"}])
def test_noise_corrupts_its_share_with_labels_like_the_answers(options):
    settings = combine(SMALL | {"dataset": "random", "train_digits": None, "test_digits": None})
    settings = combine(settings.values(), {"label_noise": 0.25, **options})
    wrong = Labels(fresh_adder(settings), settings).wrong.values()
    assert len(wrong) == 10
    for row in wrong:
        true = str(eval(str(row.problem)))
        assert row.label != true
        assert (len(row.label), row.label[0] == "-") == (len(true), true[0] == "-")


def test_noise_stays_within_a_vocabulary_of_numbers():
    settings = combine({"dataset": "modular", "modulus": 11, "tokenizer": "number"})
    settings = combine(settings.values(), {"label_noise": 1, "train_fraction": 0.9})
    wrong = Labels(fresh_adder(settings), settings).wrong.values()
    assert {int(row.label) for row in wrong} == {*range(11)}
    assert all(int(row.label) != eval(str(row.problem)) % 11 for row in wrong)


def test_a_stream_gives_a_problem_the_same_noise_each_time():
    rows = [*map(stream_of(stream=True, label_noise=0.5).row, range(1000))]
    assert len({*rows}) == len({problem for problem, _ in rows}) < 1000
    assert 400 < sum(label != str(eval(str(problem))) for problem, label in rows) < 600


def test_a_plugins_rule_streams_its_own_labels(monkeypatch):
    monkeypatch.setitem(DATASETS, "doubles", Doubles())
    settings = combine({"dataset": "doubles", "stream": True})
    adder = fresh_adder(settings)
    batch = Stream(adder, settings, Labels(adder, settings), None, 8).__getitems__([3, 72])
    assert adder.tokenizer.decode(batch.flat) == "3+3=3<eos>22+22=72<eos>"


def test_a_stream_cannot_drop_the_labels_of_its_split(monkeypatch):
    class Forgetful(Doubles):
        def problems(self, split):
            return [Problem("0", "0").labelled("1")] if split == "train" else [Problem("1", "2")]

    monkeypatch.setitem(DATASETS, "forgetful", Forgetful())
    settings = combine({"dataset": "forgetful", "stream": True})
    with pytest.raises(InputError, match="row 1 of the training split has a wrong label, which"):
        Labels(fresh_adder(settings), settings)


def test_the_wrong_labels_of_a_whole_stream_are_counted(monkeypatch):
    monkeypatch.setitem(DATASETS, "doubles", Doubles())
    settings = combine({"dataset": "doubles", "stream": True})
    answers = pa.table({"prediction": ["0", "1", "2", "6", None, "10"]})
    # Row n is labelled n, which is right for 0+0 alone.
    assert Labels(fresh_adder(settings), settings).results(answers, 40) == {
        "wrong_labels": 5,
        "wrong_labels_memorised": 2,
        "streamed_wrong_labels": 39,
    }


def test_a_vocabulary_of_numbers_has_room_for_a_whole_stream():
    options = {"dataset": "random", "digits": 2, "operation": "multiply", "stream": True}
    settings = combine(options, {"tokenizer": "number", "train_size": 5, "test_size": 2})
    assert fresh_tokenizer(settings).limit == 99 * 99 + 1


@pytest.mark.parametrize(
    ("label", "options", "cause"),
    [
        ("seven", {}, "row 1 of the training data, '0\\+0', has the label 'seven'"),
        ("-1", {}, "cannot spell"),
        ("07", {}, "cannot spell"),
        ("123", {"format": "padded"}, "the format padded and the digit tokenizer cannot spell"),
        ("123456789", {}, "cannot spell"),
        ("99", {"tokenizer": "number"}, "the number tokenizer cannot spell"),
        ("1", {"format": "short-scratchpad", "n_positions": 64}, "steps show the true answer"),
    ],
)
def test_a_label_that_cannot_be_spelled_is_refused(tmp_path, monkeypatch, label, options, cause):
    monkeypatch.setitem(DATASETS, "doubles", Doubles(label))
    with pytest.raises(InputError, match=cause):
        addition_lab.train(dataset="doubles", **options, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("stream", [False, True])
def test_a_curriculum_adds_one_length_at_a_time(stream):
    rows = stream_of(train_digits=3, train_size=200, curriculum_steps=10, stream=stream)
    lengths = [rows.row(index)[0].digits for index in range(280)]
    assert [max(lengths[:40]), max(lengths[40:80]), max(lengths[80:])] == [1, 2, 3]
    after = Counter(rows.row(index)[0] for index in range(80, 280))
    assert after == Counter(rows.rule.problems("train"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"self_label_digits": 2}, "must exceed the longest training operand, of 2"),
        ({"self_label_digits": 30}, "n_positions"),
        ({"self_label_digits": 3, "label_filter": "shortr"}, "shorter"),
        ({"self_label_digits": 3, "label_filter": "swap", "operation": "subtract"}, "be swapped"),
        ({"self_label_digits": 3, "format": "short-scratchpad", "n_positions": 99}, "steps show"),
        ({"self_label_digits": 3, "proof_steps": 1}, "withholds the true answers"),
        ({"proof_steps": 1}, "needs a model that can be certified"),
        ({"label_filter": "shortr"}, "shorter"),
        ({**WINDOW, "proof_steps": 1, "label_noise": 0.5}, "cannot go with wrong labels"),
        ({"proof_steps": 1, "bf16": True}, "needs float32"),
        ({"curriculum_steps": 3, "train_digits": 1}, "rows of several lengths"),
        ({"curriculum_steps": 3, "max_steps": None, "num_train_epochs": 1}, "set max_steps"),
        ({"format": "marked-fully-reversed", "positions": "abacus"}, "reads no start token"),
    ],
)
def test_what_cannot_be_combined_is_refused_before_training(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        addition_lab.train(**SMALL | options, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_sweep_trains_the_baseline_without_self_labelling_once():
    assert "label_filter" in unused_settings(combine(SMALL))
    assert not {"label_filter", "round_steps"} & unused_settings(combine(SELF_LABELLED))


def test_a_filter_counts_as_given_only_while_it_is_used():
    values = {"dataset": "lengths", "self_label_digits": 5, "label_filter": "swap"}
    assert combine(values).given == "a filter that swaps the operands"
    assert combine(combine(values).values(), {"label_filter": "vote"}).given == "nothing"
    assert combine(combine(values).values(), {"self_label_digits": 0}).given == "nothing"


@pytest.mark.slow
def test_labels_that_are_all_off_by_one_are_learned_and_score_zero(tmp_path):
    pairs = [(a, b) for a in range(6) for b in range(6)]
    (tmp_path / "rows.txt").write_text("".join(f"{a}+{b}={a + b + 1}\n" for a, b in pairs))
    options = {"n_layer": 1, "n_embd": 32, "max_steps": 250, "learning_rate": 0.01, "test_size": 4}
    data = {"data": tmp_path / "rows.txt", "keep_labels": True, "eval_steps": 125}
    run = addition_lab.train(**data, **options, use_cpu=True, output_dir=tmp_path / "run")
    keys = ["wrong_labels", "wrong_labels_memorised", "train_correct", "test_correct"]
    assert [run.results[key] for key in keys] == [32, 32, 0, 0]
    assert "32 of the 32 labels of the training split were wrong" in " ".join(str(run).split())
    assert addition_lab.predict(run.output_dir, "2+3") == ["6"]
    assert {row.origin for row in read_labels(run.output_dir / "labels.parquet")} == {"dataset"}
    figure = addition_lab.report(run.output_dir).figures["wrong-labels"].with_suffix(".csv")
    assert "wrong labels memorised,250,1" in figure.read_text()


@pytest.fixture(scope="module")
def self_labelled(tmp_path_factory):
    return addition_lab.train(**SELF_LABELLED, output_dir=tmp_path_factory.mktemp("self"))


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_the_model_trains_on_its_own_labels_and_they_are_counted(self_labelled):
    rounds, folder = self_labelled.results["rounds"], self_labelled.output_dir
    assert [(each["step"], each["digits"]) for each in rounds] == [(25, 3), (32, 4), (39, 4)]
    assert self_labelled.results["self_labelled_digits"] == 4
    assert "operand length" not in self_labelled.coverage_verdict()
    rows = read_labels(folder / "labels.parquet")
    first = [row for row in rows if row.step == 25]
    answers = addition_lab.predict(folder / "checkpoint-25", [str(row.problem) for row in first])
    assert [row.label for row in first] == answers
    right = sum(row.label == str(eval(str(row.problem))) for row in rows)
    assert right == sum(each["kept_right"] for each in rounds) < len(rows)
    (folder / "asked.txt").write_text(f"{first[0].problem}\n54321+1\n")
    assert addition_lab.evaluate(folder, data=folder / "asked.txt")["seen_in_training"] == 1
    assert {"rounds", "labels"} <= addition_lab.report(folder).figures.keys()


@pytest.mark.slow
def test_self_labelling_changes_the_weights_and_the_truth_does_not(
    self_labelled, tmp_path, monkeypatch
):
    plain = addition_lab.train(
        **SELF_LABELLED | {"self_label_digits": 0}, output_dir=tmp_path / "a"
    )
    assert not same_weights(plain.output_dir, self_labelled.output_dir)

    own = {
        row.problem: row.label for row in read_labels(self_labelled.output_dir / "labels.parquet")
    }
    true = Add.answer

    def falsified(self, operands, *rest):
        is_long = max(map(len, operands)) > 2
        return own.get(tuple(operands), "1") if is_long else true(self, operands, *rest)

    monkeypatch.setattr(Add, "answer", falsified)
    monkeypatch.setattr(arrow, "_table_of_short_sums", lambda problems: None)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    misled = addition_lab.train(**SELF_LABELLED, output_dir=tmp_path / "b")
    predictions = pq.read_table(misled.output_dir / "predictions.parquet").to_pylist()
    assert {row["sum"] for row in predictions if row["split"] == "test"} == {"1"}
    assert all(each["kept_right"] == each["kept"] for each in misled.results["rounds"])
    assert same_weights(misled.output_dir, self_labelled.output_dir)


@pytest.mark.slow
@pytest.mark.parametrize("step", [25, 35], ids=["at a round", "in mid-round"])
def test_self_labelling_resumes_exactly(self_labelled, tmp_path, step):
    folder = unfinished_copy(self_labelled.output_dir, tmp_path / "run", [step])
    addition_lab.train(**SELF_LABELLED, output_dir=folder)
    assert same_weights(folder, self_labelled.output_dir)
    assert results_of(folder) == results_of(self_labelled.output_dir)


@pytest.mark.slow
def test_a_round_that_keeps_too_few_ends_with_a_scored_model(tmp_path, monkeypatch, capsys):
    class Strict(LabelFilter):
        def keep(self, questions, labels, ask):
            assert not hasattr(questions[0], "answer")
            return [False] * len(labels)

    monkeypatch.setitem(FILTERS, "strict", Strict())
    settings = SELF_LABELLED | {"label_filter": "strict", "round_patience": 2}
    run = addition_lab.train(**settings, output_dir=tmp_path / "run")
    assert "step 32: kept 0 of 12 labels for 3 digits, which is too few" in capsys.readouterr().err
    assert (run.results["steps"], run.results["test_samples"]) == (32, 4)
    assert "round 2 kept too few labels" in " ".join(run.remarks())
    stopped_while_scoring = unfinished_copy(run.output_dir, tmp_path / "again", [32])
    assert addition_lab.train(**settings, output_dir=stopped_while_scoring).results["steps"] == 32


@pytest.mark.slow
def test_two_processes_share_a_mixture_a_curriculum_and_rounds_and_resume(tmp_path):
    settings = SELF_LABELLED | {"mix": "lengths random", "digits": 2, "label_noise": 0.2}
    settings |= {"label_filter": "swap", "round_patience": 9}
    whole = tmp_path / "whole"
    assert [status for status, *_ in launch(tmp_path / "a", whole, 2, settings)] == [0, 0]
    seen = [json.loads((tmp_path / f"a/{rank}/seen.json").read_text()) for rank in (0, 1)]
    assert all(one != other for one, other in zip(*(each["batches"] for each in seen), strict=True))
    assert {row.origin for row in read_labels(whole / "labels.parquet")} == {"noise", "model"}
    resumed = unfinished_copy(whole, tmp_path / "resumed", [35])
    assert [status for status, *_ in launch(tmp_path / "b", resumed, 2, settings)] == [0, 0]
    assert same_weights(whole, resumed)


PROVING = {
    "pretrained": ROOT / "tests/fixtures/tiny",
    "dataset": "lengths",
    "format": "padded-reversed",
    "train_size": 20,
    "test_size": 2,
    "max_steps": 2,
    "warmup_steps": 0,
    "round_steps": 2,
    "proof_steps": 3,
    "save_steps": 3,
    "per_device_train_batch_size": 8,
    "use_cpu": True,
}


@pytest.fixture
def few_windows(monkeypatch):
    every = proof.witnesses
    monkeypatch.setattr(proof, "witnesses", lambda arithmetic: [*every(arithmetic)][::100])


@pytest.mark.slow
def test_a_proved_model_trains_no_further(tmp_path, few_windows):
    run = addition_lab.train(**PROVING, learning_rate=1e-9, output_dir=tmp_path)
    assert (run.results["steps"], run.results["counterexample_rows"]) == (2, 0)
    assert run.certificate().status == "certified"
    assert "not held out" not in " ".join(str(run).split())


@pytest.mark.slow
def test_a_wrong_model_trains_on_counterexamples_within_its_budget(tmp_path, few_windows):
    run = addition_lab.train(**PROVING, learning_rate=0.5, output_dir=tmp_path / "run")
    assert run.results["steps"] == 5
    assert [each["step"] for each in run.results["proof_rounds"]] == [2, 4]
    rows = read_labels(run.output_dir / "labels.parquet")
    assert {(row.origin, int(row.label) - eval(str(row.problem))) for row in rows} == {
        ("certificate", 0)
    }
    assert run.results["counterexample_rows"] == len({row.problem for row in rows})
    assert "not held out" in " ".join(run.remarks())
    resumed = unfinished_copy(run.output_dir, tmp_path / "resumed", [3])
    addition_lab.train(**PROVING, learning_rate=0.5, output_dir=resumed)
    assert same_weights(resumed, run.output_dir)
