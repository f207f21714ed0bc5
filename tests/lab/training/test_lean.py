"""Our Trainer against the stock one, and the private hooks of the stock one that it overrides."""

import shutil

import pytest
import torch
from support import ROOT, TINY
from transformers import Trainer

import addition_dataset
from addition_lab.config.settings import Settings
from addition_lab.training.arguments import training_arguments
from addition_lab.training.collator import make_collator
from addition_lab.training.encoding import encode_rows
from addition_lab.training.model import fresh_adder
from addition_lab.training.trainer import LeanTrainer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_records")]


def trained_by(kind, folder, **changes):
    settings = Settings(**TINY | {"disable_tqdm": True, "eval_steps": 99} | changes)
    adder, arguments = fresh_adder(settings), training_arguments(settings, folder, 49)
    arguments.eval_strategy = "no"
    rows = encode_rows(adder, addition_dataset.load(limit=15)["train"])
    trainer = kind(adder.model, arguments, make_collator(adder, rows, "none"), rows)
    trainer.train()
    return trainer


@pytest.mark.parametrize(
    "changes",
    [
        {"max_grad_norm": 0.1},
        {"max_grad_norm": 0},
        {"gradient_accumulation_steps": 2},
        {"architecture": "t5"},
        {"format": "padded-reversed", "positions": "coupled"},
    ],
    ids=str,
)
def test_it_ends_with_the_weights_and_the_log_of_a_stock_trainer(tmp_path, changes):
    lean, stock = (trained_by(kind, tmp_path, **changes) for kind in (LeanTrainer, Trainer))
    torch.testing.assert_close(lean.model.state_dict(), stock.model.state_dict(), atol=0, rtol=0)
    assert lean.state.log_history[:-1] == stock.state.log_history[:-1]  # the last has the time
    assert lean.state.total_flos == stock.state.total_flos


def test_the_trainer_still_clips_through_our_hook(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(LeanTrainer, "_clip_grad_norm", lambda *_: calls.append(1) or 0.0)
    trained_by(LeanTrainer, tmp_path)
    assert len(calls) == TINY["max_steps"]


def test_the_trainer_still_warns_of_missing_weights_through_our_hook(
    command, tmp_path, monkeypatch
):
    missing = []
    monkeypatch.setattr(
        "addition_lab.training.trainer.AdditionTrainer._issue_warnings_after_load",
        lambda trainer, result: missing.extend(result.missing_keys),
    )
    folder = shutil.copytree(ROOT / "tests/fixtures/interrupted", tmp_path / "run")
    command("train", "--recipe", folder / "recipe.yaml", "--output_dir", folder)
    assert missing == ["lm_head.weight"]
