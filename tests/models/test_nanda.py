import pytest
import torch
from support import python, snippet_of

import addition_lab
from addition_models.nanda import NandaConfig, NandaForCausalLM

EOS, PLUS, EQUALS = 8, 9, 10
SMALL = {"modulus": 7, "train_fraction": 0.9, "n_embd": 64, "learning_rate": 3e-3}


def test_it_equals_a_whole_transformer_on_the_row_without_its_plus():
    torch.manual_seed(0)
    config = NandaConfig(vocab_size=11, n_embd=8, n_head=2, initializer_range=0.5, eos_token_id=EOS)
    model = NandaForCausalLM(config).eval().requires_grad_(False)
    model.up_offset.normal_(), model.down_offset.normal_()
    whole, own = torch.nn.MultiheadAttention(8, 2, bias=False, batch_first=True), model.attention
    whole.in_proj_weight.data = torch.cat([own.query.weight, own.key.weight, own.value.weight])
    whole.out_proj.weight = own.out_proj.weight

    stream = model.embedding(torch.tensor([[3, 5, EQUALS]])) + model.positions.weight
    stream = stream + whole(stream, stream, stream, attn_mask=torch.ones(3, 3).triu(1).bool())[0]
    stream = stream + model.down((model.up(stream) + model.up_offset).relu()) + model.down_offset

    logits = model(torch.tensor([[3, PLUS, 5, EQUALS, 1]])).logits[0]
    assert torch.allclose(logits[3], model.lm_head(stream)[0, -1], atol=1e-4)
    assert logits[4].softmax(dim=0)[EOS] == 1


@pytest.mark.parametrize(
    "changes", [{"tokenizer": "digit"}, {"dataset": "two_digit"}, {"operation": "add-subtract"}]
)
def test_other_rows_are_refused_before_training(tmp_path, changes):
    with pytest.raises(ValueError, match="the dataset modular, one operator and the number token"):
        addition_lab.train("grok-paper", **changes, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_second_layer_is_refused(tmp_path):
    with pytest.raises(ValueError, match="it has one layer"):
        addition_lab.train("grok-paper", n_layer=2, output_dir=tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_its_run_has_a_report_and_opens_without_this_package(tmp_path):
    steps = {"max_steps": 200, "weight_decay": 0.1, "eval_steps": 100, "eval_spacing": "even"}
    run = addition_lab.train("grok-paper", **SMALL, **steps, use_cpu=True, output_dir=tmp_path)
    assert run.results["train_exact_match"] == 1
    assert {"maps", "spectrum"} <= addition_lab.report(tmp_path).figures.keys()
    code = snippet_of((tmp_path / "README.md").read_text())
    code += "\nimport sys; assert 'addition_models' not in sys.modules"
    assert python(code, cwd=tmp_path).strip() == run.examples["predictions"][0]["prediction"]
