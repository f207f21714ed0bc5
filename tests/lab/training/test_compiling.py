"""`torch_compile`. The graphs run as traced, since generating their C++ takes minutes."""

import json

import pytest
import torch
from support import STREAMED, TINY

import addition_lab
from addition_lab.training.collator import IGNORED
from addition_lab.training.compiling import collate_to_one_shape

pytestmark = pytest.mark.usefixtures("brief_records")

STEADY = {"dropout": 0, "max_steps": 10, "logging_steps": 1, "save_steps": 10}
ALIGNED = {"format": "padded-reversed", "roles": True}


@pytest.fixture
def graphs(monkeypatch):
    """The graphs that `torch.compile` captures during the test."""
    captured, compile_ = [], torch.compile

    def backend(graph, inputs):
        captured.append(graph)
        return graph

    monkeypatch.setattr("torch.compile", lambda model, **_: compile_(model, backend=backend))
    yield captured
    torch.compiler.reset()


def losses(folder, **settings):
    addition_lab.train(**settings, output_dir=folder)
    log = json.loads((folder / "trainer_state.json").read_text())["log_history"]
    return [entry["loss"] for entry in log if "loss" in entry]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        TINY | STEADY,  # Its eighth batch is short, and its batches differ in width.
        TINY | STEADY | ALIGNED | {"positions": "relative", "number_line": True},
        STREAMED
        | STEADY
        | ALIGNED
        | {"positions": "window", "operation": "add-subtract", "negative_answers": False},
    ],
    ids=["stock", "relative", "window"],
)
def test_a_compiled_run_has_one_graph_and_the_same_losses(graphs, tmp_path, settings):
    compiled = losses(tmp_path / "compiled", **settings, torch_compile=True)
    assert len(graphs) == 1
    assert compiled == pytest.approx(losses(tmp_path / "plain", **settings), rel=1e-4)
    assert len(graphs) == 1  # The next run in the process is not compiled.


@pytest.mark.slow
def test_a_growing_number_of_decoys_needs_one_graph(graphs, tmp_path):
    losses(tmp_path, **STREAMED | STEADY | {"decoys": 6}, torch_compile=True)
    assert len(graphs) == 1


@pytest.mark.slow
def test_a_failed_compilation_names_its_cause(command, monkeypatch, tmp_path):
    def backend(graph, inputs):
        raise RuntimeError("No working C++ compiler found")

    compile_ = torch.compile
    monkeypatch.setattr("torch.compile", lambda model, **_: compile_(model, backend=backend))
    words = ["--torch_compile", "--limit", 12, "--n_layer", 1, "--output_dir", tmp_path]
    status, _, errors = command("train", *words)
    torch.compiler.reset()
    assert status == 2
    assert "torch_compile failed: No working C++ compiler found" in errors


def test_a_batch_is_filled_with_rows_and_tokens_that_have_no_labels():
    batch = {"input_ids": [[1, 2]], "attention_mask": [[1, 1]], "labels": [[IGNORED, 2]]}
    tensors = {name: torch.tensor(values) for name, values in batch.items()}
    filled = collate_to_one_shape(None, lambda _: tensors, rows=2, tokens=3, pad_id=9)
    assert {name: values.tolist() for name, values in filled.items()} == {
        "input_ids": [[1, 2, 9], [1, 2, 9]],
        "attention_mask": [[1, 1, 0], [1, 1, 0]],
        "labels": [[IGNORED, 2, IGNORED], [IGNORED] * 3],
    }
