"""Optimisers, losses and callbacks."""

import copy
import json

import pytest
import torch
from pytorch_optimizer import SOAP
from safetensors.torch import load_file
from support import ROOT, TINY, block_of, flags, same_weights, unfinished_copy
from transformers import GPT2Config, GPT2LMHeadModel

import addition_lab
from addition_lab.config.plugins import load_plugins
from addition_lab.config.settings import combine
from addition_lab.training.optimizers import CombinedOptimizer, muon, soap

pytestmark = pytest.mark.usefixtures("brief_records")

FOCAL = ROOT / "examples/focal_loss.py"
HEAD = "import torch\nfrom addition_lab import *\nfrom transformers import TrainerCallback\n"


def distance(first, second):
    one, other = (load_file(run.output_dir / "model.safetensors") for run in (first, second))
    return max(float((one[name] - other[name]).abs().max()) for name in one)


def losses(run):
    history = json.loads((run.output_dir / "trainer_state.json").read_text())["log_history"]
    return [entry["loss"] for entry in history if "loss" in entry]


def twins():
    torch.manual_seed(0)
    model = GPT2LMHeadModel(GPT2Config(vocab_size=9, n_embd=8, n_head=2, n_layer=1, n_positions=5))
    return model.eval(), copy.deepcopy(model)


def step_alike(ours, together, theirs, by_hand):
    ids = torch.randint(9, (4, 5))
    for model, optimizers in [(ours, [together]), (theirs, by_hand)]:
        for _ in range(8):
            model(ids).logits.square().mean().backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
    return all(map(torch.equal, ours.parameters(), theirs.parameters()))


def test_muon_is_torchs_for_the_hidden_matrices_and_adamw_for_the_rest():
    ours, theirs = twins()
    named = dict(theirs.named_parameters())
    hidden = [named.pop(name) for name in list(named) if ".c_" in name and "weight" in name]
    embeddings = [named.pop(f"transformer.{name}.weight") for name in ("wte", "wpe")]
    by_hand = [
        torch.optim.Muon(hidden, 0.01, 0.3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(embeddings, 0.01, (0.9, 0.98), weight_decay=0.3),
        torch.optim.AdamW(named.values(), 0.01, (0.9, 0.98), weight_decay=0),
    ]
    together = muon(ours, combine({"learning_rate": 0.01, "weight_decay": 0.3}))
    assert len(hidden) == 4
    assert step_alike(ours, together, theirs, by_hand)


def test_soap_does_not_precondition_a_large_vocabulary():
    model = GPT2LMHeadModel(GPT2Config(vocab_size=9000, n_embd=8, n_head=2, n_layer=1))
    optimizer, ids = soap(model, combine()), torch.tensor([[1, 2, 8999]])
    model(ids, labels=ids).loss.backward()
    optimizer.step()
    assert [len(side) for side in optimizer.state[model.transformer.wte.weight]["GG"]] == [0, 8]


class OnAppleGpu(torch.Tensor):
    """A stand-in for a tensor on an Apple GPU, which has no decompositions and no float64."""

    is_mps = True

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        if func in (torch.linalg.eigh, torch.linalg.qr, torch.Tensor.double):
            raise NotImplementedError(func)
        if func is torch.Tensor.cpu:
            return args[0].as_subclass(torch.Tensor)
        return super().__torch_function__(func, types, args, kwargs)


def test_soap_decomposes_on_the_cpu_for_an_apple_gpu():
    gradients = torch.randn(8, 4, 4, generator=torch.Generator().manual_seed(0))

    def trained(kind):
        weights = torch.ones(4, 4).as_subclass(kind).requires_grad_()
        optimizer = CombinedOptimizer([SOAP([weights], 0.1, precondition_frequency=2)])
        for gradient in gradients:
            weights.grad = gradient.as_subclass(kind)
            optimizer.step()
        return weights.detach().as_subclass(torch.Tensor)

    assert torch.allclose(trained(OnAppleGpu), trained(torch.Tensor), atol=1e-3)


@pytest.mark.usefixtures("forget")
def test_the_grokfast_example_skips_an_overflow_and_averages_unscaled_gradients():
    load_plugins(ROOT / "examples/grokfast.py")
    layer = torch.nn.Linear(2, 1)
    optimizer = addition_lab.OPTIMIZERS["grokfast"](layer, combine({"optim": "grokfast"}))
    scaler = torch.amp.GradScaler("cpu")
    for size in (torch.inf, 3.0):
        optimizer.zero_grad()
        scaler.scale(size * layer.weight.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
    assert optimizer.state[layer.weight]["slow_gradient"].tolist() == [[3.0, 3.0]]


def test_soap_is_the_librarys_for_the_matrices_and_adamw_for_the_rest():
    ours, theirs = twins()
    named = dict(theirs.named_parameters())
    matrices = [named.pop(name) for name in list(named) if "ln_" not in name and "weight" in name]
    by_hand = [
        SOAP(matrices, 0.01, (0.9, 0.98), weight_decay=0.3, precondition_frequency=5),
        torch.optim.AdamW(named.values(), 0.01, (0.9, 0.98), weight_decay=0, fused=True),
    ]
    together = soap(ours, combine({"learning_rate": 0.01, "weight_decay": 0.3}))
    assert len(matrices) == 6
    assert step_alike(ours, together, theirs, by_hand)


@pytest.mark.slow
def test_soap_resumes_to_the_same_weights(tmp_path):
    whole = addition_lab.train(**TINY, optim="soap", output_dir=tmp_path / "whole")
    resumed = unfinished_copy(whole.output_dir, tmp_path / "resumed", [15])
    addition_lab.train(**TINY, optim="soap", output_dir=resumed)
    assert same_weights(whole.output_dir, resumed)


@pytest.mark.slow
def test_a_plugins_own_soap_is_the_one_that_trains(write_plugin, tmp_path):
    still = "OPTIMIZERS['soap'] = lambda model, _: torch.optim.SGD(model.parameters(), 0)"
    run = addition_lab.train(
        **TINY, optim="soap", plugin=write_plugin(HEAD + still), output_dir=tmp_path / "run"
    )
    assert same_weights(run.output_dir, run.output_dir / "checkpoint-15")


@pytest.mark.slow
@pytest.mark.parametrize("accumulated", [1, 2])
def test_muon_resumes_to_the_same_weights(accumulated, tmp_path):
    settings = TINY | {"optim": "muon", "gradient_accumulation_steps": accumulated}
    whole = addition_lab.train(**settings, output_dir=tmp_path / "whole")
    resumed = unfinished_copy(whole.output_dir, tmp_path / "resumed", [15])
    addition_lab.train(**settings, output_dir=resumed)
    assert same_weights(whole.output_dir, resumed)
    saved = torch.load(resumed / "checkpoint-20/optimizer.pt")
    assert sum("momentum_buffer" in state for state in saved["state"].values()) == 4
    assert {group["lr"] for group in saved["param_groups"]} == {0.0}  # the end of the schedule


@pytest.mark.slow
def test_a_plugins_sgd_is_the_trainers_sgd(write_plugin, tmp_path):
    plugin = write_plugin(block_of("docs/plugins.md", "OPTIMIZERS["))
    settings = TINY | {"weight_decay": 0, "learning_rate": 0.1, "plugin": plugin}
    choices = [{"optim": "sgd"}, {"optim": "momentum", "momentum": 0}, {"optim": "momentum"}]
    stock, same, other = (
        addition_lab.train(**settings, **choice, output_dir=tmp_path / str(n))
        for n, choice in enumerate(choices)
    )
    assert distance(stock, same) == 0
    assert distance(stock, other) > 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes", [{}, {"gradient_accumulation_steps": 2}, {"architecture": "t5"}], ids=str
)
def test_the_focal_example_is_cross_entropy_at_gamma_0(changes, tmp_path, forget):
    settings = TINY | changes | {"plugin": FOCAL, "optim": "sgd", "max_steps": 10}
    choices = [{}, {"loss": "focal", "focal_gamma": 0}]
    stock, same = (
        addition_lab.train(**settings, **choice, output_dir=tmp_path / str(n))
        for n, choice in enumerate(choices)
    )
    assert losses(same) == pytest.approx(losses(stock), rel=1e-4)
    assert distance(stock, same) < 1e-6


def test_the_focal_example_by_hand(forget):
    addition_lab.audit(plugin=FOCAL, limit=10)
    logits = torch.tensor([[[0.75, 0.25]]]).log()
    found = addition_lab.LOSSES["focal"](logits, torch.tensor([[0]]), combine({"loss": "focal"}))
    assert float(found) == pytest.approx(0.25**2 * 0.2876821)


@pytest.mark.slow
def test_callbacks_run_only_when_chosen_and_may_end_a_run(write_plugin, tmp_path):
    plugin = write_plugin(block_of("docs/plugins.md", "CALLBACKS["))
    settings = TINY | {"plugin": plugin, "low_loss": 100, "logging_steps": 7}
    assert addition_lab.train(**settings, output_dir=tmp_path / "a").results["steps"] == 20
    run = addition_lab.train(**settings, callbacks=["stop-when-fit"], output_dir=tmp_path / "b")
    assert run.results["steps"] == 7
    assert not same_weights(run.output_dir, run.output_dir / "checkpoint-5")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        ("", ["--optim", "moun"], "the nearest is 'muon'"),
        ("", ["--optim", "adamw_8bit"], "cannot use the optim adamw_8bit: You need to install"),
        ("", ["--loss", "focal"], "If a plugin adds it, pass --plugin"),
        ("", ["--callbacks", "x"], "unknown callback 'x'"),
        ("OPTIMIZERS['sgd'] = print", ["--optim", "sgd"], "changes the built-in optim sgd"),
        ("OPTIMIZERS['x'] = lambda *_: 1", ["--optim", "x"], "must return a torch.optim.Optimizer"),
        ("LOSSES['x'] = 1", [], "x must be a function of (logits, labels, settings)"),
        ("LOSSES['x'] = lambda l, *_: l.mean()", ["--loss", "x"], "a value for each label"),
        ("CALLBACKS['x'] = lambda _: 1", ["--callbacks", "x"], "must be a TrainerCallback"),
    ],
    ids=range(9),
)
def test_a_bad_choice_gets_its_cause(source, words, message, write_plugin, command, tmp_path):
    settings = TINY | {"plugin": write_plugin(HEAD + source), "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(settings), *words)
    assert status == 2
    assert message in err


@pytest.mark.slow
def test_a_plugin_that_crashed_at_once_can_be_mended_in_place(write_plugin, tmp_path):
    settings = TINY | {"loss": "x", "output_dir": tmp_path / "run"}
    with pytest.raises(ZeroDivisionError):
        addition_lab.train(plugin=write_plugin(HEAD + "LOSSES['x'] = lambda *_: 1 / 0"), **settings)
    mended = write_plugin(HEAD + "LOSSES['x'] = lambda logits, *_: logits.square().mean(-1)")
    assert addition_lab.train(plugin=mended, **settings).results["steps"] == 20
    assert len(json.loads((tmp_path / "run/plugins.json").read_text())) == 1
