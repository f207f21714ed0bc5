"""A model is scored on the logits that it was trained on, or it is refused."""

import json
import shutil

import pytest
import torch
from support import ROOT, TINY, snippet_of
from transformers import AutoConfig, AutoModelForCausalLM, set_seed

import addition_lab
from addition_dataset import Problem
from addition_lab.solvers.adder import Adder
from addition_lab.solvers.model_checks import require_causal
from addition_tokenizers import DigitTokenizer

pytestmark = pytest.mark.usefixtures("brief_records")

SIZES = {"vocab_size": 14, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SIZES |= {"intermediate_size": 32, "pad_token_id": 10, "eos_token_id": 11, "bos_token_id": None}


def fresh(model_type, **options):
    set_seed(0)
    return AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **SIZES, **options))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_leak_is_told_from_rounding_in_any_precision(dtype):
    with pytest.raises(ValueError, match="not causal"):
        require_causal(fresh("bert", is_decoder=False).to(dtype))
    require_causal(fresh("bert", is_decoder=True).to(dtype))
    # Which rows share an expert, and so the rounding, depends on the later tokens.
    require_causal(fresh("mixtral", num_key_value_heads=2).to(dtype))


def test_a_model_whose_generate_is_wrong_is_not_trained(tmp_path):
    with pytest.raises(ValueError, match="gives other logits than its `forward`"):
        addition_lab.train(**TINY, architecture="roberta", output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_such_a_model_that_is_stored_answers_as_its_forward_does(tmp_path):
    ours = {"addition_format": "plain", "addition_tokenizer": "digit"}
    model = fresh("roberta", is_decoder=True, initializer_range=1.0, **ours).eval()
    model.save_pretrained(tmp_path)
    (tokenizer := DigitTokenizer(limit=10)).save_pretrained(tmp_path)
    problems = [Problem(str(a), "34") for a in range(10, 30)]
    for problem, prediction in zip(problems, Adder.load(tmp_path).predict(problems), strict=True):
        ids = tokenizer.encode(f"{problem}=")
        while len(ids) < 12 and ids[-1] != 11:
            ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
        assert prediction.output.split() == tokenizer.convert_ids_to_tokens(ids[6:])


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["m2m_100", "switch_transformers"])
def test_a_model_with_a_faulty_cache_decodes_without_one(tmp_path, monkeypatch, architecture):
    settings = {"limit": 14, "train_bound": 6, "n_layer": 1, "n_embd": 32, "n_head": 2}
    settings |= {"max_steps": 250, "learning_rate": 1e-2, "warmup_steps": 10}
    run = addition_lab.train(architecture=architecture, **settings, output_dir=tmp_path)
    assert run.results["train_exact_match"] == 1
    monkeypatch.chdir(tmp_path)
    exec(snippet_of((tmp_path / "README.md").read_text()), scope := {})
    assert scope["solve"]("6", "5") == "11"


@pytest.mark.parametrize("name", ["stock", "any-length", "t5", "foreign"])
def test_a_config_that_asks_for_tuples_changes_nothing(tmp_path, name):
    source = ROOT / "tests/fixtures" / name.replace("foreign", "stock")
    folder = shutil.copytree(source, tmp_path / "run")
    config = json.loads((folder / "config.json").read_text()) | {"return_dict": False}
    options = {"template": "{a}+{b}="} if name == "foreign" else {}
    if options:
        del config["addition_format"]
    (folder / "config.json").write_text(json.dumps(config))
    assert addition_lab.predict(folder, "1+2", **options) == addition_lab.predict(source, "1+2")
