"""Signals, a full disk and absurd sizes: each ends in one message, with finished work intact."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from processes import wait_until_ended
from support import TINY, flags, same_weights, snapshot

import addition_lab

pytestmark = pytest.mark.usefixtures("brief_records")

ENDLESS = flags(TINY | {"max_steps": 10**6, "eval_steps": 10**6, "disable_tqdm": True})


@pytest.fixture
def start():
    """Starts `addition ...` in a process group, and kills whatever is left of it afterwards."""
    # A child keeps ignoring SIGINT if this process does, as a shell's background job would.
    before, started = signal.signal(signal.SIGINT, signal.default_int_handler), []

    def start(*words):
        command = [sys.executable, "-m", "addition_lab", *map(str, words)]
        started.append(
            subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0)
        )
        return started[-1]

    yield start
    signal.signal(signal.SIGINT, before)
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def wait_for(folder, pattern, process):
    while not any(folder.glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


@pytest.fixture
def full_disk():
    """Call it with the size at which a file can grow no more."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or before[0], before[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.slow
def test_ctrl_c_in_training_keeps_a_whole_checkpoint(start, tmp_path):
    process = start("train", *ENDLESS, "--output_dir", tmp_path)
    wait_for(tmp_path, "checkpoint-*/seal.json", process)
    os.killpg(process.pid, signal.SIGINT)
    err = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in err) == (130, False)
    assert err.endswith("addition: interrupted; repeat the command to resume\n")
    assert any(tmp_path.glob("checkpoint-*/seal.json"))


@pytest.mark.slow
def test_sigterm_to_a_sweep_stops_its_workers(start, tmp_path):
    process = start("sweep", "--recipes", "original-digit", *ENDLESS, "--output_dir", tmp_path)
    wait_for(tmp_path, "*/checkpoint-*/seal.json", process)
    [worker] = psutil.Process(process.pid).children()
    process.terminate()
    assert "addition: terminated" in process.communicate(timeout=120)[1]
    assert (process.returncode, worker.is_running()) == (143, False)


@pytest.mark.slow
def test_a_sweep_outlives_a_killed_worker_and_no_worker_outlives_a_killed_sweep(start, tmp_path):
    words = ["--recipes", "original-digit", "--seeds", 0, 1, "--jobs", 1, *ENDLESS]
    process = start("sweep", *words, "--output_dir", tmp_path)
    wait_for(tmp_path, "*seed_0/recipe.yaml", process)
    psutil.Process(process.pid).children()[0].kill()
    wait_for(tmp_path, "*seed_1/recipe.yaml", process)
    [worker] = psutil.Process(process.pid).children()
    process.kill()
    assert "seed_0 failed: it was killed by signal 9" in process.communicate(timeout=120)[1]
    wait_until_ended(worker)


@pytest.mark.slow
@pytest.mark.parametrize("size", [10_000, 40_000], ids=["weights", "optimizer"])
def test_a_run_resumes_after_a_full_disk(command, tmp_path, full_disk, size):
    whole = addition_lab.train(**TINY, output_dir=tmp_path / "whole")
    words = ["train", *flags(TINY), "--disable_tqdm", "--output_dir", tmp_path / "run"]
    full_disk(size)
    status, _, err = command(*words)
    full_disk(None)
    assert (status, f"cannot write to {tmp_path / 'run'}" in err) == (2, True)
    assert command(*words)[0] == 0
    assert same_weights(whole.output_dir, tmp_path / "run")


def test_a_full_cache_is_named(command, full_disk):
    full_disk(1000)
    status, _, err = command("audit", "--limit", 97)
    full_disk(None)
    assert (status, "File too large" in err) == (2, True)


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_a_failed_export_leaves_the_earlier_one(command, tmp_path, full_disk, file_format):
    words = ["data", "--output_dir", tmp_path, "--file_format", file_format]
    command(*words)
    before = snapshot(tmp_path)
    full_disk(1000)
    status, _, err = command(*words)
    full_disk(None)
    assert (status, "cannot write" in err, snapshot(tmp_path)) == (2, True, before)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--n_layer 1000000", "less than or equal to 128"),
        ('--config_overrides {"n_layer":1000000}', "over the limit of 128"),
        ("--limit 10000", "50,000,000 rows of limit 10,000 need over 20 GB"),
        ("--n_embd 4096 --n_layer 4", "parameters need over 13 GB"),
        ("--vocab_size 1000000 --n_embd 8", "batches of 128 rows of 9 tokens need over 14 GB"),
        ("--max_steps 0", "max_steps should be greater"),
        ("--per_device_train_batch_size -1", "batch_size should be greater"),
    ],
)
def test_absurd_sizes_are_refused(command, tmp_path, monkeypatch, words, message):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=8e9))
    status, _, err = command("train", *words.split(), "--output_dir", tmp_path / "run")
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err


def test_a_truncated_model_is_written_again_as_the_message_says(command, trained, trained_copy):
    os.truncate(trained_copy / "model.safetensors", 5000)
    words = ["train", "--recipe", trained_copy / "recipe.yaml", "--output_dir", trained_copy]
    status, _, err = command(*words)
    assert (status, "delete its all_results.json" in err) == (2, True)
    (trained_copy / "all_results.json").unlink()
    assert command(*words)[0] == 0
    assert same_weights(trained_copy, trained.output_dir)


@pytest.mark.slow
def test_running_out_of_memory_is_named(command, tmp_path, monkeypatch):
    import torch

    monkeypatch.setattr("transformers.Trainer.compute_loss", lambda *a, **k: torch.empty(2**55))
    status, _, err = command("train", *flags(TINY), "--output_dir", tmp_path)
    assert (status, "out of memory. Try a smaller model" in err) == (2, True)


@pytest.mark.parametrize("content", ["", "[]", "{}"])
@pytest.mark.parametrize(
    "name", ["all_results.json", "audit.json", "trainer_state.json", "predictions.parquet"]
)
def test_a_damaged_result_is_named(command, trained_copy, name, content):
    (trained_copy / name).write_text(content)
    status, _, err = command("report", trained_copy)
    assert (status, "damaged" in err) == (2, True)
