"""Models that were not trained here. Each is tiny, and made by the tests."""

import json
import shutil

import pytest
import torch
from support import snippet_of
from tokenizers import ByteLevelBPETokenizer
from transformers import (
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
    BertConfig,
    GPT2Config,
    PreTrainedTokenizerFast,
    T5Config,
    set_seed,
)

import addition_lab
from addition_dataset import InputError, Problem
from addition_dataset.arithmetic import in_any_order
from addition_lab.scoring.evaluation import open_evaluation
from addition_lab.solvers.adder import Adder
from addition_lab.solvers.prompting import ProblemShape, Prompting

pytestmark = pytest.mark.usefixtures("brief_records")

CHAT = (
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)
PAIRS = [(a, b) for a in range(4, 8) for b in range(4, 8)]


def teach(model, tokenizer, pairs):
    """Until it continues each prompt with its text."""
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    prompts, texts = zip(*pairs, strict=True)
    if model.config.is_encoder_decoder:
        batch = tokenizer(list(prompts), text_target=list(texts), padding=True, return_tensors="pt")
    else:
        batch = tokenizer(list(map("".join, pairs)), padding=True, return_tensors="pt")
        batch["labels"] = batch.input_ids
    # The rate falls to nothing, so that the last step cannot undo what was learned.
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, total_iters=300)
    for _ in range(300):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        schedule.step()


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """They know the sums of 4 to 7, each in its own words. Pad is eos, as in GPT-2."""
    folder, raw = tmp_path_factory.mktemp("pretrained"), ByteLevelBPETokenizer()
    raw.train_from_iterator(["It is 10 [user][assistant]"] * 9, special_tokens=["<end>"])
    raw.save(str(folder / "raw.json"))
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "raw.json"), eos_token="<end>", pad_token="<end>"
    )
    ids = {"vocab_size": len(tokenizer), "eos_token_id": 0, "pad_token_id": 0}
    gpt2 = {"n_layer": 1, "n_embd": 48, "n_head": 4, "n_positions": 64, "bos_token_id": 0, **ids}
    t5 = {"num_layers": 1, "d_model": 48, "d_kv": 8, "d_ff": 96, "decoder_start_token_id": 0, **ids}
    wording = {
        "base": ("{} + {} =", " {} + 1\n9"),
        "t5": ("{} + {} =", "It is {}.<end>"),
        "chat": ("[user]{} + {} =[assistant]", "1) It is {}.<end>"),
    }
    for name, (prompt, text) in wording.items():
        set_seed(0)
        if name == "t5":
            model = AutoModelForSeq2SeqLM.from_config(T5Config(**t5)).eval()
        else:
            model = AutoModelForCausalLM.from_config(GPT2Config(**gpt2)).eval()
        teach(model, tokenizer, [(prompt.format(a, b), text.format(a + b)) for a, b in PAIRS])
        model.generation_config.update(do_sample=True, temperature=9.0)
        tokenizer.chat_template = CHAT if name == "chat" else None
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", ["base", "t5", "chat"])
def test_each_kind_of_model_is_asked_and_understood(models, command, tmp_path, name):
    assert command("predict", models / name, "4+5", "7+6")[:2] == (0, "4+5=9\n7+6=13\n")
    (tmp_path / "x.txt").write_text("".join(f"{a}+{b}\n" for a, b in [*PAIRS, ("9" * 5000, 1)]))
    result = json.loads(
        command("evaluate", models / name, "--data", tmp_path / "x.txt", "--json")[1]
    )
    assert (result["correct"], result["samples"], result["unrepresentable"]) == (16, 17, 1)


@pytest.mark.slow
def test_a_saved_evaluation_needs_its_model_no_more(models, tmp_path, monkeypatch):
    problems = [Problem(str(a), str(b)) for a, b in PAIRS]

    def examine():
        with open_evaluation(models / "chat", output_dir=tmp_path) as evaluation:
            table = evaluation.ask([*problems, Problem("9" * 99, "1")])
            evaluation.ask(problems[:1], "spaced")
            cuts = evaluation.question_tokens(Problem("1234", "5"), "commas")
            evaluation.save(results := evaluation.results(table), table)
        return table, cuts, results

    _, cuts, results = first = examine()
    assert (results["correct"], results["unrepresentable"]) == (16, 1)
    assert cuts == [*"1,234", " ", "+", " ", "5", " ", "="]
    monkeypatch.delattr("addition_lab.solvers.local.load_pretrained")
    assert examine() == first


@pytest.mark.slow
def test_a_broken_chat_template_is_refused_and_marks_no_row_as_too_long(models, sums, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(models / "chat")
    tokenizer = PreTrainedTokenizerFast.from_pretrained(models / "chat")
    options = {"data": sums, "output_dir": tmp_path / "out"}
    tokenizer.chat_template = "{{ raise_exception('no such role') }}"
    with pytest.raises(InputError, match="the chat template failed: no such role"):
        addition_lab.evaluate((model, tokenizer), **options)
    tokenizer.chat_template = CHAT
    assert addition_lab.evaluate((model, tokenizer), **options)["unrepresentable"] == 0


@pytest.mark.slow
def test_a_bug_in_building_a_prompt_is_not_counted_as_a_wrong_answer(models, sums, monkeypatch):
    monkeypatch.setattr("addition_lab.solvers.language_model.encode", lambda *_: int("bug"))
    with pytest.raises(ValueError, match="invalid literal") as raised:
        addition_lab.evaluate(models / "base", data=sums)
    assert not isinstance(raised.value, InputError)


@pytest.mark.slow
def test_thoughts_are_switched_get_room_and_stay_apart_from_the_answer(models, monkeypatch):
    tokenizer = PreTrainedTokenizerFast.from_pretrained(models / "chat")
    tokenizer.add_tokens(["<think>", "</think>", "<extra_id_7>"], special_tokens=True)
    tokenizer.chat_template += "{% if enable_thinking is false %}<think></think>{% endif %}"
    config = GPT2Config(n_layer=1, n_embd=4, n_head=1, n_positions=9000, vocab_size=len(tokenizer))
    model, asked = AutoModelForCausalLM.from_config(config), []

    def write(model, requests, *_):
        asked.append((tokenizer.decode(requests[0].ids), requests[0].budget))
        yield 0, tokenizer.encode("<think>Is it 1</think>9<extra_id_7><end>")

    monkeypatch.setattr("addition_lab.solvers.decoding.generate_in_batches", write)
    assert addition_lab.predict((model, tokenizer), "4+5", system_prompt="Add.") == ["9"]
    [raw] = addition_lab.predict((model, tokenizer), "4+5", thinking=False, raw=True)
    assert raw == "<think>Is it 1</think>9"
    assert asked == [
        ("[system]Add.[user]4 + 5 =[assistant]", 8192 + 128 + 4),
        ("[user]4 + 5 =[assistant]<think></think>", 256 + 4),
    ]


def test_the_literal_two_shot_prompts():
    examples, problem = [Problem("12", "30"), Problem("55", "19")], Problem("27", "34")
    assert Prompting().text(examples, problem) == "12 + 30 = 42\n55 + 19 = 74\n27 + 34 ="
    assert Prompting("{a}+{b}=").text(examples[:1], problem) == "12+30=42\n27+34="
    assert Prompting("{a} + {b} = ").text(examples[:1], problem) == "12 + 30 = 42\n27 + 34 = "
    assert (
        Prompting(r"Q: {a} plus {b} {sic}\nA:").text(examples[:1], problem)
        == "Q: 12 plus 30 {sic}\nA: 42\n\nQ: 27 plus 34 {sic}\nA:"
    )


@pytest.mark.slow
def test_examples_are_turns_of_a_chat_and_never_scored_problems(models, tmp_path):
    # Every one-digit problem but 2+2, in one order or the other.
    rows = [f"{a}+{b}\n" for a in range(10) for b in range(a + 1) if (a, b) != (2, 2)]
    (path := tmp_path / "x.txt").write_text("".join(rows))
    chat, plain = (
        addition_lab.evaluate(models / "chat", data=path, shots=1, chat=chat)["prompt"]
        for chat in (None, False)
    )
    assert (chat, plain) == (
        "[user]2 + 2 =[assistant]4[user]0 + 0 =[assistant]",
        "2 + 2 = 4\n0 + 0 =",
    )


def test_examples_are_longer_where_a_length_is_used_up():
    scored = {in_any_order(Problem(str(a), str(b))) for a in range(10) for b in range(10)}
    examples = Prompting(shots=3).examples(ProblemShape.of(Problem("1", "2")), scored)
    assert [each.digits for each in examples] == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["base", "t5"])
def test_fine_tuning_starts_from_the_weights_and_learns_to_stop(
    models, tmp_path, name, monkeypatch
):
    small = {"pretrained": models / name, "limit": 10, "train_bound": 3, "warmup_steps": 0}
    barely = addition_lab.train(**small, max_steps=1, learning_rate=1e-9, output_dir=tmp_path / "0")
    kind = AutoModelForSeq2SeqLM if name == "t5" else AutoModelForCausalLM
    weights = kind.from_pretrained(models / name).state_dict()
    torch.testing.assert_close(Adder.load(barely.output_dir).model.state_dict(), weights)

    run = addition_lab.train(**small, max_steps=400, learning_rate=5e-3, output_dir=tmp_path / "1")
    assert (run.results["train_exact_match"], run.settings.given) == (1, "pretraining")
    assert addition_lab.predict(run.output_dir, "2+3") == ["5"]
    monkeypatch.chdir(run.output_dir)
    exec(snippet_of((run.output_dir / "README.md").read_text()), scope := {})
    assert scope["solve"]("2", "3") == "5"


def test_a_run_can_be_fine_tuned_too(trained, tmp_path):
    run = addition_lab.train(
        pretrained=trained.output_dir, limit=20, max_steps=1, output_dir=tmp_path
    )
    assert run.results["train_exact_match"] == trained.results["train_exact_match"] > 0.9
    assert run.results["test_rows_in_pretraining"] == 0
    narrower = {"limit": 20, "train_bound": 8, "max_steps": 1, "output_dir": tmp_path / ".again"}
    # Operands up to 10, but not both up to 8, and not 10+10.
    assert "35 of the test rows were used to train" in str(
        addition_lab.train(pretrained=trained.output_dir, **narrower)
    )


@pytest.mark.slow
def test_a_hub_id_opens_like_a_folder(models, hub):
    from huggingface_hub import HfApi

    HfApi().create_repo("me/base")
    HfApi().upload_folder(repo_id="me/base", folder_path=models / "base")
    assert addition_lab.predict("me/base", "4+5") == ["9"]


@pytest.mark.slow
def test_a_models_own_code_runs_only_when_asked(models, command, tmp_path):
    folder = shutil.copytree(models / "base", tmp_path / "custom")
    (folder / "mine.py").write_text(
        "from transformers import GPT2Config, GPT2LMHeadModel\n"
        f"open({str(tmp_path / 'ran')!r}, 'w')\n"
        "class Config(GPT2Config): model_type = 'mine'\n"
        "class Model(GPT2LMHeadModel): config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text()) | {
        "model_type": "mine",
        "auto_map": {"AutoConfig": "mine.Config", "AutoModelForCausalLM": "mine.Model"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    train = ["train", "--pretrained", folder, "--limit", 10, "--max_steps", 1]
    train += ["--output_dir", tmp_path / "run"]
    for words in (["predict", folder, "4+5"], train):
        status, out, err = command(*words)
        assert (status, out, "--trust_remote_code" in err) == (2, "", True)
    assert not (tmp_path / "ran").exists()
    assert command("predict", folder, "--trust_remote_code", "4+5")[1] == "4+5=9\n"
    assert command(*train, "--trust_remote_code")[0] == 0


@pytest.mark.slow
def test_a_masked_model_is_refused(models, tmp_path):
    folder = shutil.copytree(models / "base", tmp_path / "bert")
    config = BertConfig(hidden_size=12, num_hidden_layers=1, vocab_size=300, initializer_range=0.5)
    AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    with pytest.raises(ValueError, match="not causal"):
        addition_lab.predict(folder, "1+1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("predict BASE 1+1 --template {a}+", "needs {a} and {b}"),
        ("predict BASE 1+1 --chat true", "no chat template"),
        ("predict BASE 1+1 --shots 50", "does not fit the model's 64 positions"),
        ("predict RUN 1+1 --shots 2", "takes no shots"),
        ("train --pretrained BASE --n_layer 3", "n_layer is for a model trained from scratch"),
        ("train --pretrained RUN --format reversed", "pass --format plain"),
        ("certify BASE", "not trained here"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(models, trained, command, words, message):
    paths = {"BASE": models / "base", "RUN": trained.output_dir}
    status, _, err = command(*[paths.get(word, word) for word in words.split()])
    assert status == 2
    assert message in err
