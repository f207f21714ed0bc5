"""One long row among many short ones costs what that row costs."""

import json

import pytest
import torch
from support import launch, same_weights

import addition_dataset
import addition_lab
from addition_lab.config.settings import Settings
from addition_lab.training.encoding import encode_rows
from addition_lab.training.model import fresh_adder

pytestmark = pytest.mark.usefixtures("brief_records")

SMALL = {"n_layer": 1, "n_embd": 16, "n_positions": 512, "warmup_steps": 0, "logging_steps": 1}


@pytest.fixture
def files(tmp_path):
    rows = [f"{a}+{b}" for a in range(1, 21) for b in range(1, 21)] + [f"{'7' * 90}+{'8' * 90}"]
    (tmp_path / "train.txt").write_text("\n".join(rows))
    (tmp_path / "test.txt").write_text("0+0")
    return {"data": tmp_path / "train.txt", "test_data": tmp_path / "test.txt"}


def history(folder, key):
    entries = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [entry[key] for entry in entries if key in entry]


def test_the_split_is_stored_without_padding(files):
    rows = addition_dataset.load("files", **files)["train"]
    encoded = encode_rows(fresh_adder(Settings()), rows)
    assert encoded.flat.numel() == sum(len(text) + 1 for text in rows["text"])


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["gpt2", "llama", "t5"])
def test_a_batch_goes_in_parts_with_the_same_gradient(files, tmp_path, monkeypatch, architecture):
    settings = files | SMALL | {"architecture": architecture, "max_steps": 1}
    settings |= {"per_device_train_batch_size": 401, "eval_samples": 4}
    tokens = []

    def note(module, inputs):
        if isinstance(module, torch.nn.Embedding) and module.training and inputs[0].ndim == 2:
            tokens.append(inputs[0].numel())

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        addition_lab.train(**settings, output_dir=tmp_path / "parts")
    assert 0 < max(tokens) < 401 * 90
    monkeypatch.setattr("addition_lab.training.collator.MAX_UNSPLIT_TOKENS", 10**9)
    addition_lab.train(**settings, output_dir=tmp_path / "whole")
    for key in ("loss", "grad_norm"):
        parts, whole = (history(tmp_path / name, key) for name in ("parts", "whole"))
        assert parts == pytest.approx(whole, rel=1e-4)


@pytest.mark.slow
def test_two_ranks_agree_when_one_alone_has_the_long_row(files, tmp_path):
    # 402 rows, so that no row is repeated to fill a batch.
    files["data"].write_text(files["data"].read_text() + "\n21+1")
    settings = (
        files | SMALL | {"architecture": "t5", "max_steps": 2, "eval_samples": 4, "use_cpu": True}
    )
    addition_lab.train(**settings, per_device_train_batch_size=402, output_dir=tmp_path / "one")
    settings |= {"per_device_train_batch_size": 201}
    outcomes = launch(tmp_path, tmp_path / "two", ranks=2, settings=settings)
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert same_weights(tmp_path / "0", tmp_path / "1")
    # Each rank takes the mean of its own tokens, which is near the mean of all, and not twice it.
    assert history(tmp_path / "two", "loss") == pytest.approx(
        history(tmp_path / "one", "loss"), rel=0.1
    )
