"""Runs that are killed and resumed, and runs on two ranks."""

import json
import os
import shutil
import signal
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from accelerate.commands.config import load_config_from_file
from support import ROOT, STREAMED, TINY, launch, same_weights, unfinished_copy

import addition_dataset
import addition_lab


def losses(folder):
    history = json.loads(Path(folder, "trainer_state.json").read_text())["log_history"]
    return [(entry["step"], entry["loss"]) for entry in history if "loss" in entry]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return addition_lab.train(**TINY, output_dir=tmp_path_factory.mktemp("whole")).output_dir


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("two-ranks")
    outcomes = launch(scratch, scratch / "run", ranks=2, fresh=True)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    return scratch, [out for _, out, _ in outcomes]


@pytest.mark.slow
@pytest.mark.parametrize("step", [5, 15])
def test_a_run_killed_while_saving_resumes_to_the_same_weights(whole, tmp_path, capsys, step):
    folder = tmp_path / "run"
    [(status, _, err)] = launch(tmp_path, folder, KILL_AT=str(step))
    assert status == -signal.SIGKILL, err
    assert (folder / f"checkpoint-{step}/model.safetensors").exists()
    assert not (folder / f"checkpoint-{step}/rng_state.pth").exists()

    addition_lab.train(**TINY, output_dir=folder)
    assert ("Resuming from" in capsys.readouterr().err) == (step > 5)
    assert same_weights(folder, whole)
    assert losses(folder) == losses(whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["optimizer.pt", "rng_state.pth", "model.safetensors", "seal.json"]
)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: os.truncate(path, 100)])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(whole, tmp_path, capsys, name, damage):
    folder = unfinished_copy(whole, tmp_path / "run", [15, 20])
    damage(folder / "checkpoint-20" / name)
    addition_lab.train(**TINY, output_dir=folder)
    assert f"Resuming from {folder / 'checkpoint-15'}" in capsys.readouterr().err
    assert same_weights(folder, whole)


@pytest.mark.slow
def test_resuming_at_the_end_of_an_epoch(tmp_path):
    settings = TINY | {"save_steps": 8}
    first = addition_lab.train(**settings, output_dir=tmp_path / "first").output_dir
    folder = unfinished_copy(first, tmp_path / "run", [16])
    assert same_weights(addition_lab.train(**settings, output_dir=folder).output_dir, first)


@pytest.mark.slow
def test_a_run_killed_while_scoring_trains_no_further(whole, tmp_path):
    run = addition_lab.train(**TINY, output_dir=unfinished_copy(whole, tmp_path / "run", [20]))
    assert run.results == json.loads((whole / "all_results.json").read_text())
    assert same_weights(run.output_dir, whole)


def test_two_ranks_train_on_different_rows_and_keep_equal_weights(two_ranks):
    scratch, _ = two_ranks
    assert same_weights(scratch / "0", scratch / "1")
    rows = []
    for rank in "01":
        batches = json.loads((scratch / rank / "seen.json").read_text())["batches"]
        rows += [tuple(i for i in row if i != 15) for batch in batches[:3] for row in batch]
    assert len(set(rows)) == len(rows) == 48


def test_two_ranks_count_every_row_once(two_ranks):
    folder = two_ranks[0] / "run"
    results = json.loads((folder / "all_results.json").read_text())
    assert (results["train_samples"], results["test_samples"]) == (61, 30)
    rows = pq.read_table(folder / "predictions.parquet").to_pylist()
    pairs = sorted((int(row["a"]), int(row["b"])) for row in rows)
    assert pairs == [(a, b) for a in range(1, 15) for b in range(1, 15 - a)]
    alone = addition_lab.predict(folder, [f"{row['a']}+{row['b']}" for row in rows])
    assert [row["prediction"] for row in rows] == alone


def test_only_the_first_rank_writes_and_prints(two_ranks):
    scratch, (first_out, second_out) = two_ranks
    written = [json.loads((scratch / rank / "seen.json").read_text())["written"] for rank in "01"]
    first, second = ([p for p in paths if p.startswith(str(scratch / "run"))] for paths in written)
    assert first.count(str(scratch / "run/trainer_state.json")) == 1
    assert [path for path in second if "rng_state_1" not in path] == []
    assert (first_out.count("exact match"), second_out) == (1, "")


@pytest.mark.slow
def test_two_ranks_resume_when_one_had_not_saved_its_part(two_ranks, tmp_path):
    folder = unfinished_copy(two_ranks[0] / "run", tmp_path / "run", [15, 20])
    (folder / "checkpoint-20/rng_state_1.pth").unlink()
    outcomes = launch(tmp_path, folder, ranks=2)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert "checkpoint-15" in outcomes[0][2]
    assert same_weights(folder, two_ranks[0] / "run")


@pytest.mark.slow
def test_only_the_first_rank_pushes(hub, tmp_path):
    settings = TINY | {"push_to_hub": True, "hub_model_id": "me/x"}
    outcomes = launch(tmp_path, tmp_path / "run", ranks=2, settings=settings)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert hub.repos["model", "me/x"].commits == 1
    assert ["Published" in err for _, _, err in outcomes] == [True, False]


@pytest.mark.slow
def test_a_stream_resumes_to_the_same_weights(tmp_path):
    first = addition_lab.train(**STREAMED, output_dir=tmp_path / "first").output_dir
    folder = unfinished_copy(first, tmp_path / "run", [15])
    assert same_weights(addition_lab.train(**STREAMED, output_dir=folder).output_dir, first)


@pytest.mark.slow
def test_two_ranks_read_each_row_of_a_stream_once_and_resume(tmp_path):
    def train(scratch):
        outcomes = launch(scratch, scratch / "run", ranks=2, settings=STREAMED)
        assert [status for status, _, _ in outcomes] == [0, 0], outcomes
        seen = [json.loads((scratch / r / "seen.json").read_text())["batches"] for r in "01"]
        rows = [row for pair in zip(*seen, strict=True) for batch in pair for row in batch]
        prompts = ["".join("0123456789..+="[i] for i in row).partition("=")[0] for row in rows]
        return [tuple(map(int, prompt.split("+"))) for prompt in prompts]

    rows = addition_dataset.load("lengths", train_size=20 * 2 * 2 * 8)["train"]
    expected = [(int(row["a"]), int(row["b"])) for row in rows]
    assert train(tmp_path) == expected
    (tmp_path / "again").mkdir()
    unfinished_copy(tmp_path / "run", tmp_path / "again/run", [15])
    assert train(tmp_path / "again") == expected[15 * 2 * 2 * 8 :]
    assert same_weights(tmp_path / "again/run", tmp_path / "run")


def test_resuming_on_another_number_of_devices_is_refused(two_ranks, tmp_path):
    folder = unfinished_copy(two_ranks[0] / "run", tmp_path / "run", [15])
    with pytest.raises(ValueError, match="started on 2 x cpu in float32 and cannot resume on 1 x"):
        addition_lab.train(**TINY, output_dir=folder)


@pytest.mark.slow
def test_resuming_in_another_precision_is_refused(whole, tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    with pytest.raises(ValueError, match="cannot resume on 1 x cpu in bf16"):
        addition_lab.train(**TINY, output_dir=unfinished_copy(whole, tmp_path / "run", [15]))


@pytest.mark.slow
def test_deleted_weights_come_back_from_the_last_checkpoint(whole, tmp_path):
    folder = shutil.copytree(whole, tmp_path / "run")
    (folder / "model.safetensors").unlink()
    addition_lab.train(**TINY, output_dir=folder)
    assert same_weights(folder, whole)


def test_the_accelerate_config_asks_for_a_process_on_every_gpu():
    config = load_config_from_file(str(ROOT / "accelerate_config.yaml"))
    assert (config.distributed_type, config.gpu_ids) == ("MULTI_GPU", "all")
    assert config.num_processes == "auto"


@pytest.mark.slow
def test_an_evaluation_that_fails_at_the_last_step_loses_no_weights(whole, tmp_path, monkeypatch):
    def evaluate(trainer, *args, **kwargs):
        if trainer.state.global_step == 20:
            raise IndexError

    with monkeypatch.context() as patch, pytest.raises(IndexError):  # noqa: PT012
        patch.setattr("addition_lab.training.trainer.AdditionTrainer.evaluate", evaluate)
        addition_lab.train(**TINY, output_dir=tmp_path)
    monkeypatch.setattr("transformers.Trainer.train", lambda *_, **__: pytest.fail("it trains"))
    assert same_weights(addition_lab.train(**TINY, output_dir=tmp_path).output_dir, whole)


@pytest.mark.slow
def test_a_resumed_run_has_every_evaluation(tmp_path):
    first = addition_lab.train(**TINY | {"eval_steps": 5}, output_dir=tmp_path / "first").output_dir
    folder = unfinished_copy(first, tmp_path / "run", [15])
    addition_lab.train(**TINY | {"eval_steps": 5}, output_dir=folder)
    history = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    assert [e["step"] for e in history if "eval_test_exact_match" in e] == [5, 10, 15, 20]
