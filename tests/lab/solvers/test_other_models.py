"""Adapters, unusual architectures and unusual tokenizers, in tiny models with random weights."""

import json
import shutil
import string
import sys

import pytest
import torch
from support import ROOT
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerFast,
    set_seed,
)

import addition_lab
from addition_dataset import InputError, Problem
from addition_lab.solvers.decoding import Decoding, make_greedy
from addition_lab.solvers.model_checks import choose_decoding
from addition_lab.solvers.source import ModelSource

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_records")]

TOKENS = ["<end>", *string.digits, *"+-= ", *string.ascii_lowercase]
IDS = {"vocab_size": len(TOKENS), "eos_token_id": 0, "pad_token_id": 0, "bos_token_id": None}
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, **IDS}
SIZES |= {"num_key_value_heads": 2, "intermediate_size": 32, "initializer_range": 0.3}
SUMS, BUDGET = ["27+34", "81+19", "5+6"], 5


@pytest.fixture
def tokenizer():
    """It has a token for each character of TOKENS, and no token for an unknown one."""
    raw = Tokenizer(models.WordLevel({token: index for index, token in enumerate(TOKENS)}))
    raw.pre_tokenizer, raw.decoder = pre_tokenizers.Split(Regex("."), "isolated"), decoders.Fuse()
    return PreTrainedTokenizerFast(tokenizer_object=raw, eos_token="<end>")


def fresh(model_type="llama", **options):
    set_seed(0)
    config = AutoConfig.for_model(model_type, **SIZES | options)
    return AutoModelForCausalLM.from_config(config).eval()


@pytest.fixture
def base(tmp_path, tokenizer):
    model = fresh()
    model.generation_config.repetition_penalty = 9.0
    model.save_pretrained(tmp_path / "base")
    tokenizer.save_pretrained(tmp_path / "base")
    return tmp_path / "base"


def adapted(model, method="LoraConfig", task_type="CAUSAL_LM", **options):
    """Return the model with an adapter whose random weights change what it writes."""
    import peft

    if method != "LoraConfig":
        options["num_virtual_tokens"] = 4
    set_seed(0)
    model = peft.get_peft_model(model, getattr(peft, method)(task_type=task_type, **options))
    for parameter in model.parameters():
        if parameter.requires_grad:
            torch.nn.init.normal_(parameter)
    return model.eval()


def lora_of(folder, **options):
    return adapted(AutoModelForCausalLM.from_pretrained(folder), **options)


@torch.no_grad()
def greedy(model, tokenizer):
    """Decode each of SUMS alone, with one call of `forward` for each token."""
    outputs = []
    for text in SUMS:
        prompt, written = tokenizer.encode(f"{text.replace('+', ' + ')} ="), []
        while len(written) < BUDGET and 0 not in written:
            inputs = {"input_ids": prompt + written}
            if model.config.is_encoder_decoder:
                inputs = {"input_ids": prompt, "decoder_input_ids": [0, *written]}
            logits = model(**{name: torch.tensor([ids]) for name, ids in inputs.items()}).logits
            written.append(int(logits[0, -1].argmax()))
        outputs.append(tokenizer.decode(written, skip_special_tokens=True))
    return outputs


def outputs_of(model, **options):
    return addition_lab.predict(model, SUMS, raw=True, max_new_tokens=BUDGET, **options)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("LoraConfig", {}),
        ("LoraConfig", {"alora_invocation_tokens": [TOKENS.index("=")]}),
        ("PromptTuningConfig", {}),
        ("PrefixTuningConfig", {}),
    ],
)
def test_an_adapter_is_applied_in_memory_and_from_its_folder(
    base, tokenizer, tmp_path, method, options
):
    model = lora_of(base, method=method, **options)
    model.save_pretrained(tmp_path / "adapter")
    expected = greedy(model, tokenizer)
    assert expected != outputs_of(base)
    assert outputs_of((model, tokenizer)) == outputs_of(tmp_path / "adapter") == expected
    assert model.get_base_model().generation_config.repetition_penalty == 9


@pytest.mark.parametrize("method", ["PromptTuningConfig", "PrefixTuningConfig"])
def test_an_encoder_decoder_gets_its_virtual_tokens(tokenizer, method):
    set_seed(0)
    sizes = {"num_layers": 1, "d_model": 32, "d_kv": 16, "num_heads": 2, "d_ff": 32, **IDS}
    config = AutoConfig.for_model("t5", **sizes, decoder_start_token_id=0, initializer_factor=5.0)
    plain = AutoModelForSeq2SeqLM.from_config(config).eval()
    before = greedy(plain, tokenizer)
    model = adapted(plain, method, "SEQ_2_SEQ_LM")
    assert outputs_of((model, tokenizer)) == greedy(model, tokenizer) != before


def test_virtual_tokens_take_up_positions(tokenizer):
    model = adapted(fresh("gpt2", n_positions=16), "PromptTuningConfig")
    assert len(addition_lab.predict((model, tokenizer), "5+6", raw=True)[0]) <= 16 - 4 - 7
    with pytest.raises(InputError, match="does not fit the model's 12 positions"):
        addition_lab.predict((model, tokenizer), "27+34")


@pytest.mark.parametrize(
    ("run", "method"),
    [("stock", "LoraConfig"), ("any-length", "LoraConfig"), ("stock", "PromptTuningConfig")],
)
def test_an_adapter_for_a_run_is_scored_as_a_run(tmp_path, run, method):
    folder, sums = ROOT / "tests/fixtures" / run, ["1+2", "3+4", "5+1"]
    model, tokenizer = addition_lab.open_run(folder)
    options = {"target_modules": ["c_attn"], "fan_in_fan_out": True} if "Lora" in method else {}
    model = adapted(model, method, **options)
    model.save_pretrained(tmp_path)
    ids = torch.tensor([tokenizer.encode("1+2=")])
    opened, _ = addition_lab.open_run(tmp_path)
    torch.testing.assert_close(opened(ids).logits[:, -1], model(ids).logits[:, -1])
    in_memory, from_folder, without = (
        addition_lab.predict(each, sums, raw=True)
        for each in [(model, tokenizer), tmp_path, folder]
    )
    assert in_memory == from_folder != without


def test_an_adapter_keeps_the_arithmetic_of_its_run(tmp_path):
    folder = tmp_path / "run"
    small = {"limit": 10, "max_steps": 1, "use_cpu": True, "output_dir": folder}
    addition_lab.train(operation="subtract", **small)
    options = {"target_modules": ["c_attn"], "fan_in_fan_out": True}
    lora_of(folder, **options).save_pretrained(tmp_path / "adapter")
    assert len(addition_lab.predict(tmp_path / "adapter", "3-1")) == 1


def test_an_adapter_brings_its_added_tokens(base, tokenizer, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(base)
    tokenizer.add_tokens([" ="])
    model.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=8, mean_resizing=False)
    model = adapted(model)
    model.save_pretrained(tmp_path / "adapter", save_embedding_layers=True)
    tokenizer.save_pretrained(tmp_path / "adapter")
    assert outputs_of(tmp_path / "adapter") == greedy(model, tokenizer)


@pytest.mark.parametrize("beside", ["config.json", "*"])
def test_an_adapter_beside_files_of_its_base_is_applied_once(base, tokenizer, tmp_path, beside):
    model = lora_of(base)
    model.save_pretrained(tmp_path / "adapter")
    for path in base.glob(beside):
        shutil.copy(path, tmp_path / "adapter")
    assert outputs_of(tmp_path / "adapter") == greedy(model, tokenizer)


def test_an_adapter_and_its_base_may_be_on_the_hub(base, tokenizer, tmp_path, hub):
    from huggingface_hub import HfApi

    model = lora_of(base)
    model.peft_config["default"].base_model_name_or_path = "me/llama"
    model.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    for name, folder in {"me/llama": base, "me/lora": tmp_path / "adapter"}.items():
        HfApi().create_repo(name)
        HfApi().upload_folder(repo_id=name, folder_path=folder)
    assert outputs_of("me/lora") == greedy(model, tokenizer)


def test_what_keeps_an_adapter_from_opening_is_named(base, tmp_path, command, monkeypatch):
    lora_of(base).save_pretrained(adapter := tmp_path / "adapter")
    config = json.loads((adapter / "adapter_config.json").read_text())

    def message(*words, **changes):
        (adapter / "adapter_config.json").write_text(json.dumps(config | changes))
        status, out, err = command(*words or ["predict", adapter, "1+1"])
        assert (status, out, err.count("\n")) == (2, "", 1)
        return err

    assert "base model is missing" in message(base_model_name_or_path=str(tmp_path / "gone"))
    assert "names no base model" in message(base_model_name_or_path=None)
    assert "is an adapter too" in message(base_model_name_or_path=str(adapter))
    assert "cannot apply the adapter" in message(target_modules=["k_proj"])
    assert "trained for FEATURE_EXTRACTION" in message(task_type="FEATURE_EXTRACTION")
    (adapter / "adapter_model.safetensors").unlink()
    assert "no adapter_model.safetensors" in message()
    monkeypatch.setitem(sys.modules, "peft", None)
    assert "needs the extra peft" in message()


def test_a_model_that_also_takes_images_is_asked_in_text(tokenizer, tmp_path):
    set_seed(0)
    vision = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    vision |= {"num_attention_heads": 1, "model_type": "pixtral", "image_size": 32}
    text = {"model_type": "mistral", "head_dim": 16, **SIZES}
    config = AutoConfig.for_model(
        "mistral3", text_config=text, vision_config=vision, image_token_index=len(TOKENS) - 1
    )
    model = AutoModelForImageTextToText.from_config(config).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert outputs_of(tmp_path) == greedy(model, tokenizer)
    template = {"chat_template": "user {{ messages[0].content }}"}
    (tmp_path / "chat_template.json").write_text(json.dumps(template))
    assert predictions_of(tmp_path, max_new_tokens=1)[0].prompt == "user 27 + 34 ="


RECURRENT = {
    "mamba": {},
    # Each layer of this has both attention and a recurrent state.
    "falcon_h1": {"mamba_d_ssm": 32, "mamba_n_heads": 2, "mamba_d_state": 4, "mamba_chunk_size": 4},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
}


@pytest.mark.parametrize("model_type", ["llama", *RECURRENT])
def test_only_attention_shares_a_prefix(model_type):
    model = fresh(model_type, **RECURRENT.get(model_type, {}), initializer_range=0.02).bfloat16()
    make_greedy(model, eos_token_id=[0])
    shares = choose_decoding(model, may_share=True) is Decoding.SHARED
    assert shares == (model_type == "llama")


def predictions_of(model, **options):
    with ModelSource(model, options).open() as solver:
        return solver.predict([Problem(*text.split("+")) for text in SUMS])


def test_a_local_model_counts_its_tokens(tokenizer, monkeypatch):
    def write(model, requests, *_):
        yield 0, tokenizer.encode(" 61<end><end><end>")
        yield 1, tokenizer.encode(" 100 and")
        yield 2, tokenizer.encode("<end><end>")

    monkeypatch.setattr("addition_lab.solvers.decoding.generate_in_batches", write)
    usages = [prediction.usage for prediction in predictions_of((fresh(), tokenizer))]
    assert usages == [(None, 9, 4), (None, 9, 8), (None, 7, 1)]


# Like gpt-oss's template, this mentions `thinking` only as a field of a message.
WITH_EFFORT = (
    "{# <|channel|> #}{{ reasoning_effort | default('default') }} "
    "{% for message in messages %}{{ message.thinking }}{{ message.content }}{% endfor %}"
)
REFUSES_LOW = "{% if reasoning_effort in ['low', 'medium'] %}{{ raise_exception('') }}{% endif %}"


@pytest.mark.parametrize(
    ("template", "thinking", "start", "is_large", "warning"),
    [
        (WITH_EFFORT, False, "low", True, "cannot stop reasoning"),
        (WITH_EFFORT, True, "medium", True, ""),
        (REFUSES_LOW + WITH_EFFORT, False, "none", False, ""),
        (REFUSES_LOW + WITH_EFFORT, True, "high", True, ""),
        (WITH_EFFORT.replace("reasoning_effort", "other"), False, "default", True, "no switch"),
    ],
    ids=range(5),
)
def test_the_budget_is_cut_only_if_reasoning_is_really_off(
    tokenizer, monkeypatch, capsys, template, thinking, start, is_large, warning
):
    def write(model, requests, *_):
        assert (requests[0].budget > 8000) == is_large
        yield 0, [0]

    monkeypatch.setattr("addition_lab.solvers.decoding.generate_in_batches", write)
    tokenizer.chat_template = template
    model = fresh(max_position_embeddings=9000)
    assert predictions_of((model, tokenizer), thinking=thinking)[0].prompt == f"{start} 27 + 34 ="
    err = capsys.readouterr().err
    assert (warning in err, bool(err)) == (True, bool(warning))


@pytest.mark.parametrize("option", ["template", "system_prompt"])
def test_a_character_that_the_tokenizer_lacks_is_named(base, command, sums, option):
    status, _, err = command("evaluate", base, "--data", sums, f"--{option}", "{a} + {b} = ?")
    assert (status, "'?'" in err, f"choose another --{option}" in err) == (2, True, True)


def test_a_diagnosis_goes_on_past_spellings_that_the_tokenizer_lacks(base):
    options = {"operation": "subtract", "template": "{a} - {b} =", "max_new_tokens": 1}
    result = addition_lab.diagnose(base, max_requests=100, max_digits=3, **options)
    assert sorted(result["cuts"]) == ["plain", "spaced"]
