"""Decoys, and rows without an offset."""

import pytest
import torch
from support import same_weights, unfinished_copy
from transformers import TrainerCallback

import addition_lab
from addition_lab.config.settings import Settings
from addition_lab.training.model import fresh_adder
from addition_models.decoys import Decoys, draw_decoys
from addition_models.modeling_addition import CACHE
from addition_models.places import read_places
from addition_tokenizers import DigitTokenizer

pytestmark = pytest.mark.usefixtures("brief_records")

COUPLED = {"format": "padded-reversed", "positions": "coupled"}
ABACUS = {"format": "padded-fully-reversed", "positions": "abacus"}
SMALL = {"train_size": 8, "test_digits": [3], "test_size": 2, "n_embd": 8, "use_cpu": True}


def fresh(**aids):
    settings = Settings(**{"initializer_range": 0.5, "n_embd": 16, "n_positions": 10} | aids)
    return fresh_adder(settings).model


def rows(text, count=1):
    return torch.tensor([DigitTokenizer().bare_ids(text)] * count)


@pytest.mark.parametrize("aids", [COUPLED, ABACUS])
def test_a_row_sees_digits_at_every_position_but_its_own(aids):
    config, offset = fresh(**aids, roles=True).config, torch.full((50, 1), 3)
    decoys = draw_decoys(400, read_places(rows("1+2=30", 50), None, config), offset, config)
    assert set(decoys.input_ids[0].tolist()) == set(range(10))
    seen, outside = decoys.position_ids[0, decoys.visible.any(dim=0)], {0, 1, 2, 6, 7, 8, 9}
    assert set(seen.tolist()) == outside | {10 + n for n in outside}
    counts = decoys.visible.sum(dim=1)
    assert counts.min() < 40
    assert counts.max() > 240


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("layers", [1, 2])
def test_they_act_as_tokens_in_front_of_each_row(attention, layers):
    model, ids = fresh(**COUPLED, n_layer=layers), rows("1+2=30", 2)
    model.set_attn_implementation(attention)
    digits, positions = torch.tensor([[7, 4]]), torch.tensor([[8, 0]])
    offset, shown = torch.tensor([[3], [4]]), torch.tensor([[True, True], [False, True]])
    places = read_places(ids, None, model.config)
    decoys = Decoys(digits, positions, shown)
    ours = model.attend(ids, places, offset, decoys=decoys).last_hidden_state

    visible = torch.ones(2, 1, 8, 8).tril().bool()
    visible[:, :, 1, 0] = visible[1, :, 2:, 0] = False
    written_out = model.transformer(
        torch.cat([digits.expand(2, -1), ids], dim=1),
        position_ids=torch.tensor([[8, 0, 4, 3, 4, 3, 4, 5], [8, 0, 5, 4, 5, 4, 5, 6]]),
        attention_mask=torch.zeros(visible.shape).masked_fill(~visible, -torch.inf),
    ).last_hidden_state[:, 2:]
    torch.testing.assert_close(ours, written_out, atol=1e-4, rtol=1e-4)
    gradients = [
        torch.autograd.grad(hidden[..., 0].sum(), model.transformer.wpe.weight)[0]
        for hidden in (ours, written_out)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)
    assert gradients[0][8].abs().max() > 1e-3


def test_they_change_training_alone():
    plain, decoyed = (fresh(**COUPLED, unshifted=1, decoys=count) for count in (0, 50))
    ids = rows("1+2=30", 4)
    assert torch.equal(plain.eval()(ids).logits, decoyed.eval()(ids).logits)
    assert torch.equal(plain.train()(ids).logits, plain.eval()(ids).logits)
    trained = decoyed.train()(ids, use_cache=True)
    assert (trained.logits - plain(ids).logits).abs().max() > 0.1
    assert CACHE not in trained


@pytest.mark.parametrize(
    ("aids", "scored"),
    [
        (COUPLED | {"decoys": 9}, [(0, 3), (0, 4), (1, 3), (1, 4)]),
        (ABACUS, [(0, 3), (0, 4), (1, 3), (1, 4)]),
        (ABACUS | {"decoys": 9}, [(0, 3), (0, 4), (1, 4)]),
    ],
)
def test_only_abacus_among_decoys_skips_a_shifted_rows_first_digit(aids, scored, monkeypatch):
    model, ids = fresh(**aids).train(), rows("1+2=30", 2)
    offsets = torch.tensor([[0], [3]])
    monkeypatch.setattr("addition_models.modeling_addition.draw_offset", lambda *_: offsets)
    output = model(ids, labels=ids.masked_fill(torch.arange(6) < 4, -100))
    losses = [-output.logits[row, at].log_softmax(0)[ids[row, at + 1]] for row, at in scored]
    torch.testing.assert_close(output.loss, torch.stack(losses).mean())


def test_unshifted_adds_to_the_rows_at_offset_0():
    model, seen = fresh(**COUPLED, unshifted=0.4, n_positions=12).train(), {}
    model.transformer.register_forward_pre_hook(
        lambda module, args, kwargs: seen.update(kwargs), with_kwargs=True
    )
    model(rows("1+2=30", 4000))
    shares = seen["position_ids"][:, 1].bincount() / 4000
    assert shares.tolist() == pytest.approx([0.46] + [0.06] * 9, abs=0.025)


@pytest.mark.slow
def test_their_number_rises_over_half_a_run_and_resumes(tmp_path, monkeypatch):
    shares = []

    class Watch(TrainerCallback):
        def on_step_end(self, args, state, control, model, **kwargs):
            shares.append(model.decoy_share)

    monkeypatch.setitem(addition_lab.CALLBACKS, "watch", lambda settings: Watch())
    settings = SMALL | {"max_steps": 8, "save_steps": 2, "save_total_limit": 4}
    settings |= {"callbacks": "watch"}
    whole = addition_lab.train("abacus-long", **settings, output_dir=tmp_path / "whole")
    assert shares == [0, 0.25, 0.5, 0.75, 1, 1, 1, 1]
    assert "decoys: 384" in whole.settings.given
    resumed = unfinished_copy(whole.output_dir, tmp_path / "resumed", [2])
    addition_lab.train("abacus-long", **settings, output_dir=resumed)
    assert shares[8:] == [0.5, 0.75, 1, 1, 1, 1]
    assert same_weights(whole.output_dir, resumed)


@pytest.mark.slow
def test_fine_tuning_keeps_all_of_them_from_its_first_step(tmp_path, monkeypatch):
    counts = []

    def counting(count, *rest):
        counts.append(count)
        return draw_decoys(count, *rest)

    parent = addition_lab.train("coupled-long", **SMALL, max_steps=1, output_dir=tmp_path / "a")
    monkeypatch.setattr("addition_models.modeling_addition.draw_decoys", counting)
    settings = {"format": "padded-reversed", "limit": 5, "train_bound": 2, "max_steps": 3}
    addition_lab.train(pretrained=parent.output_dir, **settings, output_dir=tmp_path / "b")
    assert counts == [256] * 3


def test_gradient_checkpointing_is_refused_while_they_are_drawn():
    model, ids = fresh(**COUPLED, decoys=9).train(), rows("1+2=30", 2)
    model.gradient_checkpointing_enable()
    with pytest.raises(ValueError, match="gradient checkpointing"):
        model(ids, labels=ids)
    model.config.decoys = 0
    assert model(ids, labels=ids).loss.isfinite()


@pytest.mark.slow
def test_a_run_with_them_is_not_continued_even_at_a_constant_rate(tmp_path):
    settings = SMALL | {"lr_scheduler_type": "constant", "output_dir": tmp_path}
    addition_lab.train("coupled-long", **settings, max_steps=2)
    with pytest.raises(ValueError, match="another number of decoys at each step"):
        addition_lab.train("coupled-long", **settings, max_steps=4)


@pytest.mark.parametrize("positions", ["learned", "window"])
@pytest.mark.parametrize("setting", ["decoys", "unshifted"])
def test_other_positions_are_refused(positions, setting):
    with pytest.raises(ValueError, match=f"{setting} is for coupled or abacus positions"):
        fresh(format="padded-reversed", positions=positions, **{setting: 1})
