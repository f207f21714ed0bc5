"""A plugin's model with a position scheme, and its settings that may change after training."""

import json

import pytest
import torch
from support import ROOT, STREAMED, block_of, flags, same_weights, unfinished_copy

import addition_lab
from addition_dataset.validation import InputError
from addition_lab.config.plugins import load_plugins
from addition_lab.config.settings import combine
from addition_lab.solvers.modules import positions_in
from addition_lab.training.model import fresh_adder

EXAMPLE, FIRE = ROOT / "examples/looped.py", ROOT / "examples/fire.py"
LOOPED = EXAMPLE.read_text()
GRU = (ROOT / "examples/gru.py").read_text()
TASK = {name: value for name, value in STREAMED.items() if name != "dropout"}
SMALL = TASK | {"architecture": "looped", "n_head": 2}
ABACUS = SMALL | {"format": "fully-reversed", "positions": "abacus"}
# The convolution of the docs, with position embeddings and still without attention.
REGISTERED = (
    block_of("docs/plugins.md", "AutoConfig.register")
    .replace("from torch", "from addition_models import Positions\nfrom torch")
    .replace("    kernel:", "    position_scheme: dict | None = None\n    kernel:")
    .replace(
        "        self.post_init()",
        "        self.positions = Positions(config)\n"
        "        self.where = nn.Embedding(self.positions.size, width)\n"
        "        self.post_init()",
    )
    .replace(
        "self.embed(input_ids)",
        "(self.embed(input_ids) + self.where(self.positions(input_ids)[0]))",
    )
)
FAST_PATH = LOOPED.replace(
    "Layer(n_embd, n_head)", "nn.TransformerEncoderLayer(n_embd, n_head, 8, 0.0, batch_first=True)"
)


def build(plugin, **settings):
    load_plugins(plugin)
    return fresh_adder(combine(SMALL | settings))


def ids_of(adder, text):
    return torch.tensor([adder.ids_of(text)])


def test_abacus_ids_count_each_number_and_are_shifted_only_in_training(forget):
    adder = build(EXAMPLE, **ABACUS, n_positions=9)
    layer, ids = positions_in(adder.model), ids_of(adder, "36+421=78")
    position_ids, mask = layer.eval()(ids)
    assert position_ids.tolist() == [[1, 2, 0, 1, 2, 3, 0, 1, 2]]
    assert torch.equal(mask.exp(), torch.ones(9, 9).tril().expand(1, 2, 9, 9))

    torch.manual_seed(0)
    shifted = layer.train()(ids.expand(200, -1))[0]
    offsets = shifted[:, :1] - 1
    assert set(offsets.flatten().tolist()) == set(range(6))
    assert torch.equal(shifted, (position_ids + offsets) * (position_ids > 0))


@pytest.mark.parametrize(
    "aids",
    [
        {"positions": "alibi"},
        {"positions": "fire", "fire_width": 3},
        {"positions": "relative"},
        {"positions": "window", "roles": True, "operation": "add-subtract"},
    ],
    ids=lambda aids: aids["positions"],
)
def test_it_gets_the_ids_and_the_mask_that_gpt2_gets(aids, forget):
    if "operation" in aids:
        aids = aids | {"negative_answers": False}
    ours, gpt2 = (build([EXAMPLE, FIRE], **aids, architecture=name) for name in ("looped", "gpt2"))
    layer, ids, given = positions_in(ours.model).eval(), ids_of(ours, "163+024=781"), {}
    if layer.attention_bias is not None:
        layer.attention_bias.load_state_dict(gpt2.model.attention_bias.state_dict())
    gpt2.model.transformer.register_forward_pre_hook(
        lambda module, args, kwargs: given.update(kwargs), with_kwargs=True
    )
    gpt2.model.eval()(ids)
    position_ids, mask = layer(ids)
    assert torch.equal(position_ids, given["position_ids"])
    assert torch.equal(mask, given["attention_mask"].expand_as(mask))
    assert layer.size == len(gpt2.model.transformer.wpe.weight)


@pytest.mark.slow
@pytest.mark.parametrize(("source", "name"), [(LOOPED, "looped"), (REGISTERED, "conv")], ids="LR")
def test_it_trains_resumes_and_answers(source, name, write_plugin, tmp_path, forget):
    settings = ABACUS | {"architecture": name, "n_head": 4, "plugin": write_plugin(source)}
    run = addition_lab.train(**settings, output_dir=tmp_path / "whole")
    assert run.given == "fully-reversed format, positions: abacus"
    resumed = unfinished_copy(run.output_dir, tmp_path / "resumed", [15])
    forget()
    addition_lab.train(**settings, output_dir=resumed)
    assert same_weights(run.output_dir, resumed)

    model, tokenizer = addition_lab.open_run(resumed, use_cpu=True)
    written = addition_lab.predict(resumed, "63+24", raw=True)[0].split()
    ids = tokenizer.bare_ids("36+42=") + tokenizer.convert_tokens_to_ids(written)
    assert model(torch.tensor([ids[:-1]])).logits[0, 5:].argmax(-1).tolist() == ids[6:]
    with pytest.raises(InputError, match="limit is 29 digits an operand, not 30"):
        addition_lab.predict(resumed, "1" * 30 + "+1")


def test_a_window_does_not_certify_it(tmp_path, forget):
    """With two loops, one layer sees past its window."""
    build(EXAMPLE, positions="window").save(tmp_path)
    result = addition_lab.certify(tmp_path)
    assert (result["status"], result["windows"]) == ("undecided", 0)
    assert "a plugin's model" in result["reason"]
    with pytest.raises(InputError, match="at most 32,768 tokens"):
        addition_lab.predict(tmp_path, "1" * 20_000 + "+1")


def test_a_plugins_scheme_is_named_when_it_is_missing(tmp_path, forget):
    build([EXAMPLE, FIRE], positions="fire").save(tmp_path)
    forget()
    with pytest.raises(InputError, match="needs the positions 'fire'"):
        addition_lab.predict(tmp_path, "1+1", plugin=EXAMPLE)


NO_IDS = LOOPED.replace(" + self.embed_position(position_ids)", "")
OWN_MASK = LOOPED.replace("mask.flatten(0, 1)", "torch.ones_like(mask[0, 0]).triu(1) > 0")
NO_BIAS = LOOPED.replace("mask.flatten(0, 1)", "mask.flatten(0, 1).isinf()")
NOT_KEPT = LOOPED.replace("= loops, position_scheme", "= loops, position_scheme.forward")


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (GRU, {"architecture": "gru", "n_head": 1}, "cannot take positions: coupled"),
        (GRU, {"architecture": "gru", "n_head": 1, "positions": "none"}, "takes position_scheme"),
        (REGISTERED, {"architecture": "conv", "n_head": 4, "positions": "window"}, "their mask"),
        (NO_IDS, {}, "coupled positions need a model that uses their position ids"),
        (OWN_MASK, {"positions": "window"}, "window positions need a model that uses their mask"),
        (NO_BIAS, {"positions": "alibi"}, "alibi positions need a model that uses the bias"),
        (FAST_PATH, {"positions": "alibi"}, "set_fastpath_enabled"),
        (NOT_KEPT, {}, "keeps no `Positions` layer"),
        (LOOPED.replace("attn_mask=mask", "attn_mask=None"), {}, "it is not causal"),
        (LOOPED, {"positions": "abacus"}, "a format that reverses every number"),
        (LOOPED, {"positions": "rope"}, "no rotary positions"),
        (LOOPED, {"decoys": 4}, "decoys are for gpt2"),
    ],
    ids=range(12),
)
def test_what_it_cannot_take_is_refused(source, settings, message, write_plugin, command, tmp_path):
    settings = SMALL | settings | {"plugin": write_plugin(source), "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(settings))
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err


def test_a_head_that_starts_at_zero_is_accepted_and_stays_zero(write_plugin):
    source = LOOPED.replace(
        "vocab_size))\n", "vocab_size))\n        nn.init.zeros_(self.head[1].weight)\n"
    )
    assert not build(write_plugin(source), positions="window").model.network.head[1].weight.any()


@pytest.fixture
def looped(tmp_path, forget):
    build(EXAMPLE, **ABACUS).save(tmp_path / "looped")
    return tmp_path / "looped"


def test_more_loops_give_the_model_that_was_built_with_them(looped, tmp_path):
    """The same seed gives the same weights, whatever the number of loops."""
    build(EXAMPLE, **ABACUS, loops=7).save(tmp_path / "seven")
    sums = [f"{a}+{a + 17}" for a in range(0, 900, 45)]
    expected = addition_lab.predict(tmp_path / "seven", sums, raw=True)
    assert addition_lab.predict(looped, sums, raw=True, loops=7) == expected
    assert addition_lab.predict(looped, sums, raw=True) != expected
    assert addition_lab.open_run(looped, loops=7)[0].network.loops == 7


def test_a_scheme_reads_a_changed_setting_too(write_plugin, tmp_path):
    scheme = FIRE.read_text().replace("ge=1)", "ge=1, at_inference=True)")
    build([EXAMPLE, write_plugin(scheme)], positions="fire").save(tmp_path / "run")
    model = addition_lab.open_run(tmp_path / "run", fire_threshold=5)[0]
    assert positions_in(model).aids.fire_threshold == 5


def test_an_evaluation_records_the_loops(looped, tmp_path, command):
    (tmp_path / "sums.txt").write_text("12+30\n7+8\n")
    words = ["evaluate", looped, "--data", tmp_path / "sums.txt", "--plugin", EXAMPLE]
    words += ["--output_dir", (folder := tmp_path / "scored")]
    for _ in range(2):
        status, out, _ = command(*words, "--loops", 3)
        assert (status, "loops 3" in out) == (0, True)
    assert json.loads((folder / "evaluation.json").read_text())["settings"]["loops"] == 3
    results = json.loads((folder / "all_results.json").read_text())
    assert results["inference_settings"] == {"loops": 3}
    for other in (["--loops", 4], []):
        status, _, err = command(*words, *other)
        assert (status, "loops" in err) == (2, True)


def test_other_settings_are_refused_with_the_cause(looped, tmp_path, command, write_plugin):
    for flag in ("--n_layer", "--fire_width"):
        status, _, err = command("predict", looped, "1+1", "--plugin", FIRE, flag, 3)
        assert (status, f"{flag[2:]} is fixed once a model is trained" in err) == (2, True)

    build(EXAMPLE, architecture="gpt2").save(tmp_path / "gpt2")
    unread = "SETTINGS['unread'] = Setting(1, at_inference=True)"
    gru = write_plugin(f"{GRU}from addition_lab import SETTINGS, Setting\n{unread}")
    build(gru, architecture="gru", positions="learned", n_head=1).save(tmp_path / "gru")
    for model, options, message in [
        (looped, {"fire_width": 3}, "fire_width is fixed"),
        (looped, {"positions": "none"}, "positions is fixed"),
        (looped, {"loops": 0}, "loops should be greater than or equal to 1"),
        (tmp_path / "gpt2", {"loops": 3}, "has no setting loops"),
        (tmp_path / "gru", {"unread": 3}, "has no setting unread"),
        (lambda prompt: "2", {"loops": 3}, "only for a run in a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            addition_lab.evaluate(model, "two_digit", limit=5, **options)
