import json
import logging
import shutil
from itertools import islice
from types import SimpleNamespace

import pytest
import torch
from support import ROOT, STREAMED, TINY, flags, launch, same_weights, unfinished_copy

import addition_dataset
import addition_lab
from addition_lab.config.plugins import load_plugins
from addition_lab.runs import longer
from addition_lab.runs.checkpoints import snapshots
from addition_lab.runs.folder import RunFolder
from addition_lab.runs.history import History, read_history
from addition_lab.solvers.adder import Adder
from addition_lab.training.callbacks import PeriodicEvaluation

pytestmark = pytest.mark.usefixtures("brief_records")

QUIET = TINY | {"disable_tqdm": True}
STEADY = {"lr_scheduler_type": "constant_with_warmup", "eval_spacing": "log", "keep_weights": True}
SHORT, LONG = (QUIET | STEADY | {"max_steps": steps} for steps in (13, 22))


def measures(folder, kind="eval"):
    log = read_history(RunFolder(folder)).log
    return [entry for entry in log if f"{kind}_weight_norm" in entry]


def outcome(folder):
    results = json.loads((folder / "all_results.json").read_text())
    del results["train_seconds"]
    files = [(folder / name).read_bytes() for name in ("model.safetensors", "recipe.yaml")]
    return (
        results,
        files,
        measures(folder),
        list(snapshots(RunFolder(folder))),
        measures(folder, "early"),
    )


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return addition_lab.train(**LONG, output_dir=tmp_path_factory.mktemp("whole")).output_dir


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return addition_lab.train(**SHORT, output_dir=tmp_path_factory.mktemp("short")).output_dir


@pytest.fixture
def short(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "short")


@pytest.mark.slow
def test_the_steps_are_spaced_as_asked_and_keep_their_weights(whole):
    steps = [1, 2, 3, 5, 7, 10, 15, 20, 22]
    assert [entry["step"] for entry in measures(whole)] == steps
    assert list(snapshots(RunFolder(whole))) == steps
    assert same_weights(whole / "steps/22", whole)
    assert not same_weights(whole / "steps/20", whole)
    scored = addition_lab.evaluate(whole / "steps/7", "two_digit", "train", limit=15, train_bound=8)
    assert scored["exact_match"] == measures(whole)[4]["eval_train_exact_match"]
    assert scored["seen_in_training"] == 61


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["gpt2", "t5"])
def test_the_loss_and_the_norm_are_those_of_the_weights(architecture, tmp_path):
    changes = {"architecture": architecture, "max_steps": 3}
    run = addition_lab.train(**QUIET | changes, output_dir=tmp_path)
    model, tokenizer = addition_lab.open_run(tmp_path)
    total = count = 0
    for row in addition_dataset.load("two_digit", limit=15, train_bound=8)["test"]:
        prompt = tokenizer(f"{row['a']}+{row['b']}=").input_ids
        answer = [*map(int, row["sum"]), tokenizer.eos_token_id]
        ids, labels = prompt, answer
        if architecture == "gpt2":
            ids, labels = prompt + answer, [-100] * len(prompt) + answer
        total += len(answer) * model(torch.tensor([ids]), labels=torch.tensor([labels])).loss.item()
        count += len(answer)
    [last] = measures(run.output_dir)
    assert last["eval_test_loss"] == pytest.approx(total / count, rel=1e-5)
    norm = sum(weights.square().sum().item() for weights in model.parameters()) ** 0.5
    assert last["eval_weight_norm"] == pytest.approx(norm, rel=1e-5)
    vectors = sum(each.square().sum().item() for each in model.parameters() if each.ndim == 1)
    assert last["eval_matrix_norm"] == pytest.approx((norm**2 - vectors) ** 0.5, rel=1e-4)


NOISY = """
import torch
from addition_lab import MODULES

class Noisy(torch.nn.Embedding):
    def __init__(self, vocab_size, n_embd, n_layer, dropout):
        super().__init__(vocab_size, vocab_size)

    def forward(self, ids):
        return super().forward(ids) + 0.01 * torch.rand(self.embedding_dim)

MODULES["noisy"] = Noisy
"""


@pytest.mark.slow
def test_measuring_changes_no_weight(whole, tmp_path, write_plugin):
    seldom = {"eval_spacing": "even", "eval_steps": 1000, "keep_weights": False}
    addition_lab.train(**LONG | seldom, output_dir=tmp_path / "seldom")
    assert same_weights(tmp_path / "seldom", whole)
    # Not even of a model that draws at random as it answers.
    own = {"plugin": write_plugin(NOISY), "architecture": "noisy"}
    for name, changes in [("one", seldom), ("other", {})]:
        addition_lab.train(**LONG | changes | own | {"max_steps": 4}, output_dir=tmp_path / name)
    assert same_weights(tmp_path / "one", tmp_path / "other")


@pytest.mark.slow
def test_early_evaluations_change_no_weight_and_survive_a_continuation(tmp_path, monkeypatch):
    settings = QUIET | {"lr_scheduler_type": "constant", "eval_steps": 40, "max_steps": 22}
    for name, steps in [("parts", 10), ("parts", 22), ("whole", 22)]:
        addition_lab.train(**settings | {"max_steps": steps}, output_dir=tmp_path / name)
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")
    assert [entry["step"] for entry in measures(tmp_path / "whole", "early")] == [0, 10, 20]
    monkeypatch.setattr("addition_lab.training.callbacks.early_steps", lambda settings: set())
    addition_lab.train(**settings, output_dir=tmp_path / "without")
    assert same_weights(tmp_path / "without", tmp_path / "whole")


def test_a_milestone_is_the_first_step_with_99_percent():
    shares = {10: (0.5, 0), 20: (0.99, 0), 30: (0.9, 0.5), 40: (1, 0.989)}
    log = [
        {"step": step, "eval_train_exact_match": train, "eval_test_exact_match": test}
        for step, (train, test) in shares.items()
    ]
    assert History(log, 40, 40).milestones() == {"steps_to_fit": 20, "steps_to_generalise": None}


@pytest.mark.slow
@pytest.mark.parametrize("step", [10, 22])
def test_an_evaluation_that_a_kill_cut_short_is_made_up(step, whole, tmp_path, monkeypatch):
    measure = PeriodicEvaluation.measure

    def dying(self):
        if (tmp_path / f"checkpoint-{step}").exists():
            raise KeyboardInterrupt
        return measure(self)

    with monkeypatch.context() as patched:
        patched.setattr(PeriodicEvaluation, "measure", dying)
        with pytest.raises(KeyboardInterrupt):
            addition_lab.train(**LONG, output_dir=tmp_path)
    addition_lab.train(**LONG, output_dir=tmp_path)
    assert outcome(tmp_path) == outcome(whole)


def test_kept_weights_that_would_fill_the_disk_are_refused(tmp_path):
    huge = {"max_steps": 10**9, "eval_steps": 1, "n_embd": 256}
    with pytest.raises(ValueError, match="would write 1,000,000,000 copies"):
        addition_lab.train(**LONG | huge, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_finished_run_goes_on_to_the_end_of_one_long_run(whole, short, command):
    (short / "notes.txt").write_text("mine")
    with (short / "README.md").open("a") as card:
        card.write("My own remark.")
    status, out, err = command("train", *flags(LONG), "--output_dir", short)
    assert (status, "22 steps" in out, "checkpoint-13" in err) == (0, True, True)
    assert outcome(short) == outcome(whole)
    assert {p.name for p in short.iterdir()} == {"notes.txt", *(p.name for p in whole.iterdir())}
    assert "My own remark." in (short / "README.md").read_text()
    assert "longer-22" not in (short / "README.md").read_text()


@pytest.mark.slow
def test_an_interrupted_continuation_leaves_the_earlier_result(whole, finished, short, monkeypatch):
    def stop(self, args, state, control, **kwargs):
        if state.global_step == 17:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(PeriodicEvaluation, "on_step_begin", stop)
        with pytest.raises(KeyboardInterrupt):
            addition_lab.train(**LONG, output_dir=short)
    assert outcome(short) == outcome(finished)
    assert addition_lab.train(**SHORT, output_dir=short).results["steps"] == 13

    # And then once more, as the finished continuation moves up.
    with monkeypatch.context() as patched:
        patched.setattr(longer.shutil, "ignore_patterns", lambda *names: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            addition_lab.train(**LONG, output_dir=short)
    addition_lab.train(**LONG, output_dir=short)
    assert outcome(short) == outcome(whole)


@pytest.mark.slow
def test_a_default_folder_continues_its_shorter_neighbour(
    whole, finished, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    neighbour = shutil.copytree(finished, tmp_path / "runs/any-name")
    elsewhere = shutil.copytree(finished, tmp_path / "runs/on-a-gpu")
    seal = elsewhere / "checkpoint-13/seal.json"
    seal.write_text(seal.read_text().replace("cpu", "cuda"))
    run = addition_lab.train(**LONG)
    assert f"Resuming from {run.output_dir / 'checkpoint-13'}" in capsys.readouterr().err
    assert (outcome(run.output_dir), outcome(neighbour)) == (outcome(whole), outcome(finished))


@pytest.mark.slow
def test_without_its_checkpoints_a_longer_run_starts_anew_and_says_so(whole, short, capsys):
    for checkpoint in short.glob("checkpoint-*"):
        shutil.rmtree(checkpoint)
    addition_lab.train(**LONG, output_dir=short)
    assert "has no checkpoint to go on from" in capsys.readouterr().err
    assert outcome(short) == outcome(whole)


@pytest.mark.slow
def test_a_stream_and_an_optimiser_with_a_memory_go_on_too(tmp_path, forget):
    own = {"plugin": ROOT / "examples/grokfast.py", "optim": "grokfast", "disable_tqdm": True}
    settings = STREAMED | own | {"lr_scheduler_type": "constant"}
    for name, steps in [("parts", 3), ("parts", 6), ("whole", 6)]:
        addition_lab.train(**settings | {"max_steps": steps}, output_dir=tmp_path / name)
    assert same_weights(tmp_path / "parts", tmp_path / "whole")


def test_grokfast_adds_the_average_gradient(forget):
    load_plugins(ROOT / "examples/grokfast.py")
    usual = {"learning_rate": 0.1, "weight_decay": 0, "adam_beta1": 0.9, "adam_beta2": 0.9}
    settings = SimpleNamespace(**usual, grokfast_alpha=0.75, grokfast_lambda=2)
    model = torch.nn.Linear(1, 1)
    optimizer, seen = addition_lab.OPTIMIZERS["grokfast"](model, settings), []
    for gradient in (4.0, 0.0, 1.0):
        model.weight.grad = torch.tensor([[gradient]])
        optimizer.step()
        seen.append(model.weight.grad.item())
    assert seen == [4 + 2 * 4, 0 + 2 * 3, 1 + 2 * 2.5]


@pytest.mark.slow
def test_two_processes_continue_a_run_together(tmp_path):
    folder = tmp_path / "run"
    for steps in (5, 8):
        (scratch := tmp_path / str(steps)).mkdir()
        ranks = launch(scratch, folder, 2, TINY | STEADY | {"max_steps": steps})
        assert [status for status, *_ in ranks] == [0, 0], ranks
    assert "checkpoint-5" in ranks[0][2]
    assert outcome(folder)[3] == [1, 2, 3, 5, 7, 8]
    assert [entry["step"] for entry in measures(folder, "early")] == [0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"max_steps": 12}, "max_steps is 13 there and 12 here"),
        ({"max_steps": 22, "seed": 1}, r"\(seed is 0 there and 1 here\)"),
    ],
)
def test_any_other_change_is_still_refused(short, changes, cause):
    with pytest.raises(ValueError, match=cause):
        addition_lab.train(**SHORT | changes, output_dir=short)


def test_what_cannot_be_continued_says_why(trained, short, tmp_path):
    recipe = trained.output_dir / "recipe.yaml"
    with pytest.raises(ValueError, match="its cosine schedule has another rate"):
        addition_lab.train(recipe, max_steps=500, output_dir=trained.output_dir)
    with pytest.raises(ValueError, match="let it finish first"):
        addition_lab.train(**LONG, output_dir=unfinished_copy(short, tmp_path / "half", [10]))


@pytest.mark.slow
def test_a_cooled_run_goes_on_from_before_its_cooldown(tmp_path, capsys):
    cooled = {"cooldown": 0.5, "logging_steps": 1, "save_steps": 2, "learning_rate": 0.008}
    for name, steps in [("parts", 8), ("parts", 12), ("whole", 12)]:
        addition_lab.train(**LONG | cooled | {"max_steps": steps}, output_dir=tmp_path / name)
    assert "longer-12/checkpoint-4" in capsys.readouterr().err
    assert outcome(tmp_path / "parts") == outcome(tmp_path / "whole")
    rates = read_history(RunFolder(tmp_path / "parts")).of("learning_rate").values()
    sixths = [0, 3, 6, 6, 6, 6, 6, 5, 4, 3, 2, 1]
    assert list(rates) == pytest.approx([0.008 * each / 6 for each in sixths])
    with pytest.raises(ValueError, match="cooldown needs max_steps and a constant schedule"):
        addition_lab.train(cooldown=0.1)


@pytest.mark.slow
def test_a_model_that_writes_pads_brings_no_warning_of_padding(whole, caplog, monkeypatch):
    adder = Adder.load(whole)
    bias = 1000.0 * (torch.arange(adder.model.config.vocab_size) == adder.pad_id)
    adder.model.lm_head.register_forward_hook(lambda _, __, logits: logits + bias)
    logging.Logger.warning_once.cache_clear()
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    assert adder.predict([addition_dataset.Problem("1", "2")])[0].output.startswith("<pad> <pad>")
    assert "padded" not in caplog.text


@pytest.mark.slow
def test_the_benchmarks_bare_loop_trains_as_its_recipe_does(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)  # benchmarks is not an installed package
    from benchmarks.grokking import bare_steps
    from benchmarks.training import build_trainer

    small = {"modulus": 11, "max_steps": 5, "eval_spacing": "even", "keep_weights": False}
    (bare, _), (ours, _) = (build_trainer("grok-paper", str(tmp_path), **small) for _ in "ab")
    list(islice(bare_steps(bare), 5))
    ours.train()
    # The gradients' size matters only beside Adam's epsilon, so compare its state too.
    for one, other in zip(bare.model.parameters(), ours.model.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-5)
        moments = bare.optimizer.state[one]["exp_avg"], ours.optimizer.state[other]["exp_avg"]
        assert torch.allclose(*moments, atol=1e-6)
