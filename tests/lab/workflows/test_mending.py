"""From a diagnosis to training rows, a LoRA adapter, and what it cost. The model is tiny."""

import json
import math
import re
import shutil
import sys

import pyarrow.parquet as pq
import pytest
import torch
from datasets import load_dataset
from peft import AutoPeftModelForCausalLM
from safetensors.torch import load_file
from support import launch, snippet_of
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    LlamaConfig,
    PreTrainedTokenizerFast,
    TrainerCallback,
    set_seed,
)

import addition_lab
from addition_dataset import InputError
from addition_lab.config.recipe import resolve

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_records")]

CHAT = (
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}<end>\n{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)
TEMPLATE = "Add {a} and {b}."
SMALL = {"dataset": "two_digit", "limit": 8, "disable_tqdm": True, "eval_samples": 8}
SHORT = SMALL | {"max_steps": 4, "save_steps": 2, "warmup_steps": 0}
PROBLEMS = [f"{a}+{b}" for a in (1, 2, 3) for b in (1, 2, 3)]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder, raw = tmp_path_factory.mktemp("base"), ByteLevelBPETokenizer()
    raw.train_from_iterator(["Add and [user][assistant]"] * 9, special_tokens=["<end>"])
    raw.save(str(folder / "raw.json"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "raw.json"), eos_token="<end>", chat_template=CHAT
    )
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=1,
        max_position_embeddings=72,
        initializer_range=0.2,
        bos_token_id=None,
        eos_token_id=0,
        **sizes,
    )
    set_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder / "model")
    tokenizer.save_pretrained(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def adapter(base):
    return addition_lab.train(
        pretrained=base,
        lora_rank=8,
        template=TEMPLATE,
        output_dir=base.parent / "adapter",
        max_steps=200,
        eval_steps=200,
        learning_rate=1e-2,
        **SMALL,
    )


def asked_by_hand(model, tokenizer):
    answers = []
    for problem in PROBLEMS:
        a, b = problem.split("+")
        inputs = tokenizer(f"[user]Add {a} and {b}.<end>\n[assistant]", return_tensors="pt")
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=8)[0]
        answers.append(tokenizer.decode(ids[inputs.input_ids.shape[1] :]))
    return answers


def test_an_adapter_opens_with_peft_alone_and_gives_the_same_answers(adapter):
    folder, sums = adapter.output_dir, [str(eval(problem)) for problem in PROBLEMS]
    assert adapter.results["train_exact_match"] == 1
    assert not (folder / "model.safetensors").exists()
    assert addition_lab.predict(folder, PROBLEMS) == sums

    model = AutoPeftModelForCausalLM.from_pretrained(folder)
    tokenizer, expected = AutoTokenizer.from_pretrained(folder), [f"{n}<end>" for n in sums]
    assert asked_by_hand(model, tokenizer) == expected
    assert asked_by_hand(model.merge_and_unload(), tokenizer) == expected
    model, tokenizer = addition_lab.open_run(folder)
    assert addition_lab.predict((model, tokenizer), PROBLEMS) == sums
    assert asked_by_hand(model.merge_and_unload(), tokenizer) == expected


def test_an_adapter_is_asked_in_its_own_prompt_unless_told_otherwise(adapter):
    options = {"dataset": "two_digit", "limit": 8, "split": "train"}
    result = addition_lab.evaluate(adapter.output_dir / "checkpoint-200", **options)
    assert result["correct"] == result["seen_in_training"] == result["samples"]
    assert result["prompt"] == "[user]Add 1 and 1.<end>\n[assistant]"
    result = addition_lab.evaluate(adapter.output_dir, chat=False, max_new_tokens=2, **options)
    assert result["prompt"] == "Add 1 and 1."


@pytest.mark.usefixtures("no_figures")
def test_the_card_and_the_report_of_an_adapter_work(adapter, monkeypatch, capsys):
    monkeypatch.chdir(adapter.output_dir)
    exec(snippet_of((adapter.output_dir / "README.md").read_text()), {})
    assert capsys.readouterr().out.strip() == adapter.examples["predictions"][0]["output"].strip()
    assert "LoRA adapter of rank 8" in addition_lab.report(adapter.output_dir).path.read_text()


def test_a_fine_tune_reports_its_perplexity_and_longer_lengths(base, tmp_path):
    (text := tmp_path / "prose.txt").write_text("Add salt and pepper.", encoding="utf-16")
    run = addition_lab.train(
        pretrained=base, perplexity_text=text, output_dir=tmp_path / "run", **SHORT
    )
    ids = AutoTokenizer.from_pretrained(base)("Add salt and pepper.", return_tensors="pt").input_ids
    for when, folder in [("before", base), ("after", run.output_dir)]:
        loss = AutoModelForCausalLM.from_pretrained(folder)(ids, labels=ids).loss.item()
        assert run.results["perplexity"][when] == pytest.approx(math.exp(loss), rel=1e-4)
    longer = run.results["untrained_lengths"]
    assert {digits: score["samples"] for digits, score in longer.items()} == {"2": 100, "3": 100}
    assert "perplexity on prose.txt" in str(run)


class Interrupt(TrainerCallback):
    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step == 3 and self.is_armed:
            raise KeyboardInterrupt


@pytest.mark.parametrize("prompt", [{}, {"chat": False, "shots": 1}])
def test_an_adapter_resumes_to_the_same_weights(base, tmp_path, monkeypatch, prompt):
    monkeypatch.setitem(addition_lab.CALLBACKS, "interrupt", lambda settings: Interrupt())
    options = SHORT | prompt | {"pretrained": base, "lora_rank": 2, "callbacks": "interrupt"}
    Interrupt.is_armed = True
    with pytest.raises(KeyboardInterrupt):
        addition_lab.train(output_dir=tmp_path / "resumed", **options)
    Interrupt.is_armed = False
    runs = [addition_lab.train(output_dir=tmp_path / n, **options) for n in ("resumed", "whole")]
    resumed, whole = (load_file(run.output_dir / "adapter_model.safetensors") for run in runs)
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)
    assert any(whole[name].any() for name in whole if "lora_B" in name)
    assert runs[0].results["perplexity"] == runs[1].results["perplexity"]


@pytest.mark.parametrize("rank", [None, 8])
def test_an_adapter_is_trained_further_or_merged(adapter, tmp_path, rank):
    options = SMALL | {"template": TEMPLATE, "max_steps": 1, "learning_rate": 1e-9}
    run = addition_lab.train(
        pretrained=adapter.output_dir, lora_rank=rank, output_dir=tmp_path, **options
    )
    assert run.results["train_exact_match"] == 1
    assert (tmp_path / "model.safetensors").exists() == (rank is None)


def without_carries(prompt):
    text = prompt if isinstance(prompt, str) else prompt[-1]["content"]
    a, b = (number.replace(",", "") for number in re.findall(r"\d[\d,]*", text)[-2:])
    width = max(len(a), len(b))
    return "".join(str((int(x) + int(y)) % 10) for x, y in zip(a.zfill(width), b.zfill(width)))  # noqa: B905


def diagnosed(folder, **options):
    addition_lab.diagnose(without_carries, output_dir=folder, max_requests=100, **options)
    rows = pq.read_table(folder / "predictions.parquet").to_pylist()
    return {frozenset((row["a"], row["b"])) for row in rows}


def test_the_exported_rows_are_in_the_prompt_of_the_diagnosis(tmp_path, command):
    asked = diagnosed(tmp_path / "d", template=TEMPLATE, spelling="commas", chat=True)
    words = ["--from_diagnosis", tmp_path / "d", "--output_dir", tmp_path / "rows"]
    assert command("data", *words, "--train_size", 200)[0] == 0
    rows = load_dataset("json", data_files=str(tmp_path / "rows/train.jsonl"))["train"]
    assert (rows.column_names, len(rows)) == (["prompt", "completion"], 200)
    for row in rows:
        a, b = (
            int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", row["prompt"][0]["content"])
        )
        assert row["prompt"] == [{"role": "user", "content": f"Add {a:,} and {b:,}."}]
        assert row["completion"] == [{"role": "assistant", "content": f"{a + b:,}"}]
        assert frozenset((str(a), str(b))) not in asked

    addition_lab.data(from_diagnosis=tmp_path / "d", output_dir=tmp_path, chat=False, train_size=2)
    row = json.loads((tmp_path / "train.jsonl").read_text().splitlines()[0])
    assert re.fullmatch(r"Add [\d,]+ and [\d,]+\. [\d,]+", row["prompt"] + row["completion"])


@pytest.mark.usefixtures("no_figures")
def test_a_run_trains_in_the_prompt_of_its_diagnosis_and_outlives_it(base, tmp_path):
    asked = diagnosed(tmp_path / "d", template=TEMPLATE, max_digits=3)
    sizes = {"train_size": 40, "test_size": 4, "max_steps": 2, "disable_tqdm": True}
    run = addition_lab.train(
        pretrained=base,
        from_diagnosis=tmp_path / "d",
        lora_rank=2,
        output_dir=tmp_path / "r",
        **sizes,
    )
    assert (run.settings.template, run.settings.chat) == (TEMPLATE, False)
    rows = pq.read_table(run.output_dir / "predictions.parquet").to_pylist()
    assert not asked & {frozenset((row["a"], row["b"])) for row in rows}
    shutil.rmtree(tmp_path / "d")
    (data := tmp_path / "sums.txt").write_text(f"{rows[0]['a']}+{rows[0]['b']}\n")
    assert addition_lab.evaluate(run.output_dir, data=data)["seen_in_training"] == 1
    assert addition_lab.report(run.output_dir).path.is_file()


def test_a_diagnosed_run_is_mended_in_its_own_format(trained, tmp_path):
    addition_lab.diagnose(trained.output_dir, output_dir=tmp_path / "d", max_requests=100)
    sizes = {"from_diagnosis": tmp_path / "d", "train_size": 40, "test_size": 4}
    run = addition_lab.train(output_dir=tmp_path / "r", max_steps=2, disable_tqdm=True, **sizes)
    assert run.settings.pretrained == str(trained.output_dir)
    addition_lab.data(output_dir=tmp_path, **sizes)
    row = json.loads((tmp_path / "train.jsonl").read_text().splitlines()[0])
    assert row["completion"] == str(eval(row["prompt"].removesuffix("=")))


def test_what_cannot_work_is_refused_before_any_work(base, adapter, tmp_path, monkeypatch):
    (log := tmp_path / "log.csv").write_text("a,b,response\n27,34,51\n")
    addition_lab.diagnose(replies=log, output_dir=tmp_path / "logged")
    orphan = shutil.copytree(adapter.output_dir, tmp_path / "orphan")
    config = json.loads((orphan / "adapter_config.json").read_text())
    config["base_model_name_or_path"] = str(tmp_path / "gone")
    (orphan / "adapter_config.json").write_text(json.dumps(config))
    cases = [
        ({"pretrained": base, "from_diagnosis": tmp_path / "logged"}, "no prompt to train on"),
        ({"pretrained": base, "from_diagnosis": tmp_path / "absent"}, "no finished diagnosis"),
        ({"pretrained": base, "template": "{a} - {b} ="}, "misstate"),
        ({"pretrained": base, "chat": True, "format": "reversed"}, "replaces the format"),
        ({"pretrained": base, "perplexity_text": tmp_path / "none.txt"}, "no file at"),
        ({"pretrained": orphan}, "base model is missing"),
        ({"pretrained": adapter.output_dir, "lora_rank": 2}, "not a LoRA adapter of rank 2"),
        ({"lora_rank": 2}, "name a model with --pretrained"),
    ]
    for options, cause in cases:
        with pytest.raises(InputError, match=cause):
            addition_lab.train(output_dir=tmp_path / "run", **options)
    with pytest.raises(InputError, match="no prompt to train on"):
        addition_lab.data(from_diagnosis=tmp_path / "logged", output_dir=tmp_path / "run")
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(InputError, match=r"lora_rank needs the extra peft"):
        addition_lab.train(pretrained=base, lora_rank=2, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_language_model_is_sampled_from_its_seed(adapter):
    def correct(**options):
        rows = {"dataset": "two_digit", "limit": 8, "split": "train", "max_new_tokens": 4}
        return addition_lab.evaluate(adapter.output_dir, repeats=4, **rows, **options)["pass_at_k"]

    assert correct(temperature=0.01)["1"] == 1
    hot = correct(temperature=2)
    assert 0 < hot["1"] < hot["4"]
    assert hot == correct(temperature=2) != correct(temperature=2, seed=1)


def test_an_adapter_is_pushed_and_opens_from_the_hub(adapter, hub, command):
    status, _, err = command("push", adapter.output_dir, "--repo_id", "me/adapter")
    assert (status, "without its base" in err) == (0, True)
    assert "model.safetensors" not in hub.files("me/adapter")
    assert addition_lab.predict("me/adapter", "2+3") == ["5"]


def test_two_processes_train_the_adapter_of_one_with_their_batches_together(base, tmp_path):
    options = SHORT | {"pretrained": base, "lora_rank": 2, "template": TEMPLATE, "use_cpu": True}
    options |= {"optim": "sgd", "max_grad_norm": 0, "learning_rate": 0.1, "max_steps": 1}
    halves = options | {"per_device_train_batch_size": 4}
    outcomes = launch(tmp_path / "scratch", tmp_path / "two", ranks=2, settings=halves)
    assert [status for status, _, _ in outcomes] == [0, 0]
    addition_lab.train(output_dir=tmp_path / "one", per_device_train_batch_size=8, **options)
    one, two = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one)


def test_an_adapter_of_a_run_is_refused_once_that_run_has_other_weights(trained_copy, tmp_path):
    run = addition_lab.train(
        pretrained=trained_copy, lora_rank=2, output_dir=tmp_path / "r", **SHORT
    )
    assert len(addition_lab.predict(run.output_dir, "2+3")) == 1
    shutil.copy(trained_copy / "checkpoint-200/model.safetensors", trained_copy)
    with pytest.raises(InputError, match="trained for other weights"):
        addition_lab.predict(run.output_dir, "2+3")


def test_a_diagnosis_names_its_model_and_is_graded_again_without_it(adapter, tmp_path):
    model = shutil.copytree(adapter.output_dir, tmp_path / "model")
    options = {
        "dataset": "two_digit",
        "limit": 8,
        "max_new_tokens": 4,
        "output_dir": tmp_path / "d",
    }
    result = addition_lab.evaluate(model, **options)
    settings, _ = resolve("lora", {"from_diagnosis": tmp_path / "d"})
    assert (settings.pretrained, settings.template, settings.chat) == (str(model), TEMPLATE, True)
    shutil.rmtree(model)
    assert addition_lab.evaluate(model, **options)["prompt"] == result["prompt"]
