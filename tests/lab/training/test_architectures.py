import json

import pytest
import torch
from support import TINY, same_weights, snippet_of, unfinished_copy
from transformers import AutoConfig

import addition_lab
from addition_dataset.validation import InputError
from addition_lab.config.settings import Settings
from addition_lab.training.model import fresh_adder

pytestmark = pytest.mark.usefixtures("brief_records")

SMALL = {"n_layer": 1, "n_embd": 32, "n_head": 2, "initializer_range": 0.1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "architecture", ["llama", "gpt_neox", "opt", "bloom", "bart", "qwen2", "t5"]
)
def test_an_architecture_learns_and_opens_as_a_stock_model(architecture, tmp_path, monkeypatch):
    budget = {"max_steps": 150, "learning_rate": 1e-2, "warmup_steps": 10}
    run = addition_lab.train(
        architecture=architecture, limit=10, train_bound=3, **SMALL, **budget, output_dir=tmp_path
    )
    assert run.results["train_exact_match"] == 1
    assert addition_lab.predict(tmp_path, "2+3") == ["5"]
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec(snippet_of((tmp_path / "README.md").read_text()), scope)
    assert scope["solve"]("2", "3") == "5"
    assert scope["tokenizer"].encode("2+3=5") == [2, 12, 3, 13, 5, 11]
    config = AutoConfig.from_pretrained(tmp_path)
    assert (config.model_type, config.hidden_size, config.num_hidden_layers) == (
        architecture,
        32,
        1,
    )


def test_a_llama_has_the_size_asked_for():
    model = fresh_adder(Settings(architecture="llama", **SMALL)).model
    # Two tables, attention, a gated MLP and three norms.
    assert model.num_parameters() == 2 * 104 * 32 + 4 * 32 * 32 + 3 * 32 * 128 + 3 * 32


@pytest.mark.parametrize(
    ("asked", "used"), [({}, "silu"), ({"activation_function": "relu"}, "relu")]
)
def test_an_architecture_keeps_its_activation_unless_one_is_chosen(asked, used):
    assert fresh_adder(Settings(architecture="llama", **asked)).model.config.hidden_act == used


@pytest.mark.parametrize("spell", [dict, json.dumps])
def test_overrides_win_over_sizes_but_not_over_the_tokenizer(spell):
    overrides = {"num_key_value_heads": 1, "intermediate_size": 7, "vocab_size": 5}
    settings = Settings(architecture="llama", config_overrides=spell(overrides))
    config = fresh_adder(settings).model.config
    assert (config.num_key_value_heads, config.intermediate_size, config.vocab_size) == (1, 7, 104)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architecture": "lama"}, "the nearest is 'llama'"),
        ({"architecture": "got_ocr2"}, "nests a text model"),
        ({"architecture": "bloom", "activation_function": "relu"}, "no activation_function"),
        ({"architecture": "mamba"}, "no dropout to set"),
        ({"architecture": "mamba", "dropout": 0, "n_head": 2}, "no n_head to set"),
        ({"architecture": "llama", "number_line": True}, "are for gpt2"),
        ({"architecture": "bert", "config_overrides": {"is_decoder": False}}, "not causal"),
        ({"architecture": "llama", "config_overrides": {"num_key_value_heads": 3}}, "cannot build"),
        ({"config_overrides": {"n_iner": 8}}, "the nearest is 'n_inner'"),
        ({"config_overrides": "n_inner=8"}, "takes JSON"),
    ],
)
def test_what_cannot_be_built_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        addition_lab.train(**TINY | settings, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["gpt2", "opt", "t5", "m2m_100", "llama"])
def test_dropout_takes_effect_from_scratch_and_in_fine_tuning(architecture, tmp_path):
    def is_random(**settings):
        model, ids = (
            fresh_adder(Settings(limit=10, **settings)).model.train(),
            torch.ones(9, 9).long(),
        )
        outputs = [model(ids.cumsum(dim=1), labels=ids).logits for _ in range(10)]
        return not all(torch.equal(outputs[0], output) for output in outputs)

    for rate, other in [(0.5, 0), (0, 0.5)]:
        assert is_random(architecture=architecture, dropout=rate) == bool(rate)
        folder = tmp_path / str(rate)
        fresh_adder(Settings(architecture=architecture, dropout=rate, limit=10)).save(folder)
        assert is_random(pretrained=folder, dropout=other) == bool(other)


@pytest.mark.parametrize("architecture", ["m2m_100", "qwen2_moe"])
def test_no_mlp_keeps_its_architectures_own_size(architecture):
    model = fresh_adder(Settings(architecture=architecture, limit=10, **SMALL)).model
    # The experts of qwen2_moe keep two matrices in one.
    assert max(size for weights in model.parameters() for size in weights.shape) <= 2 * 4 * 32


def test_the_initializer_range_takes_effect_where_the_config_has_none():
    model = fresh_adder(Settings(architecture="t5", initializer_range=0.3)).model
    spreads = [weights.std().item() for weights in model.parameters() if weights.ndim > 1]
    assert spreads == pytest.approx([0.3] * len(spreads), rel=0.2)


@pytest.mark.slow
def test_a_run_resumes_with_the_sizes_that_it_started_with(tmp_path, monkeypatch):
    settings = TINY | {"architecture": "m2m_100", "max_steps": 10}
    with monkeypatch.context() as patch:
        patch.setattr("addition_lab.training.architectures.MLP_SIZES", ["decoder_ffn_dim"])
        whole = addition_lab.train(**settings, output_dir=tmp_path / "whole").output_dir
    folder = unfinished_copy(whole, tmp_path / "run", [5])
    assert same_weights(addition_lab.train(**settings, output_dir=folder).output_dir, whole)
