import json

import pytest
import torch
import yaml
from support import LENGTHS, TINY, flags, same_weights, snapshot
from transformers import GPT2LMHeadModel

import addition_dataset
import addition_lab
from addition_dataset.validation import InputError
from addition_lab.config.recipe import BUILT_IN, resolve
from addition_lab.config.settings import Settings
from addition_lab.runs.folder import RunFolder
from addition_lab.training.arguments import mixed_precision
from addition_lab.training.model import fresh_adder


def test_a_run_learns_its_training_split_and_records_it(trained):
    def read(name):
        return json.loads((trained.output_dir / name).read_text())

    results = read("all_results.json")
    assert results["train_exact_match"] >= 0.99
    assert (results["train_samples"], results["test_samples"], results["steps"]) == (99, 72, 400)
    assert read("config.json")["architectures"] == ["GPT2LMHeadModel"]
    assert read("config.json")["addition_format"] == "plain"
    # A wheel's own version may leave out the build, such as +cu130.
    recorded = read("environment.json")["libraries"]["torch"]
    assert recorded in (torch.__version__, torch.__version__.partition("+")[0])
    history = read("trainer_state.json")["log_history"]
    assert [entry["step"] for entry in history if "eval_test_exact_match" in entry] == [200, 400]
    recipe = yaml.safe_load((trained.output_dir / "recipe.yaml").read_text())
    assert (recipe["format_version"], recipe["limit"], recipe["train_bound"]) == (1, 20, 10)


def test_a_checkpoint_is_a_model_too(trained):
    assert addition_lab.predict(trained.output_dir / "checkpoint-400", ["10+9"]) == ["19"]


def test_the_padding_faults_hide_what_was_learned(trained, tmp_path):
    recipe = trained.output_dir / "recipe.yaml"
    faulty = addition_lab.train(recipe, padding_faults="both", output_dir=tmp_path)
    assert faulty.results["train_exact_match_as_padded"] > 0.95
    assert faulty.results["train_exact_match"] < 0.3
    assert "Padded as in training" in str(faulty)


@pytest.mark.slow
def test_a_saved_recipe_repeats_the_run_and_the_seed_matters(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = addition_lab.train(**TINY, output_dir="first")
    again = addition_lab.train("first/recipe.yaml")
    assert again.output_dir.parts == ("runs", "first-repeat")
    assert same_weights(first.output_dir, again.output_dir)
    reseeded = addition_lab.train("first/recipe.yaml", seed=1)
    assert not same_weights(first.output_dir, reseeded.output_dir)


@pytest.mark.slow
def test_evaluation_steers_nothing(tmp_path):
    often = addition_lab.train(**TINY | {"eval_steps": 3}, output_dir=tmp_path / "often")
    once = addition_lab.train(**TINY | {"eval_steps": 99}, output_dir=tmp_path / "once")
    assert same_weights(often.output_dir, once.output_dir)


def test_a_finished_run_is_returned_untouched(trained):
    before = snapshot(trained.output_dir)
    again = addition_lab.train(trained.output_dir / "recipe.yaml", output_dir=trained.output_dir)
    assert str(again) == str(trained)
    assert snapshot(trained.output_dir) == before


def test_other_settings_for_the_same_folder_are_refused(trained):
    before = snapshot(trained.output_dir)
    with pytest.raises(InputError, match="seed is 0 there and 1 here"):
        addition_lab.train(
            trained.output_dir / "recipe.yaml", seed=1, output_dir=trained.output_dir
        )
    assert snapshot(trained.output_dir) == before


@pytest.mark.parametrize("name", ["README.md", "recipe.yaml"])
def test_a_folder_of_other_files_is_refused(tmp_path, name):
    (tmp_path / name).write_text(yaml.safe_dump(TINY))
    with pytest.raises(InputError, match="holds files but no run"):
        addition_lab.train(**TINY, output_dir=tmp_path)


def test_a_folder_in_use_is_refused(tmp_path):
    with RunFolder(tmp_path).claim(Settings(**TINY)), pytest.raises(InputError, match="another pr"):
        addition_lab.train(**TINY, output_dir=tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokenizer": "digits"}, "unknown tokenizer 'digits'; the nearest is 'digit'"),
        ({"format": "roman"}, "unknown format"),
        ({"activation_function": "gelo"}, "unknown activation_function"),
        ({"vocab_size": 10}, "below the tokenizer's 19 ids"),
        ({"n_positions": 8}, "needs 9 positions"),
        ({"n_positions": 12, "padding_faults": "both"}, "at least 16"),
        ({"n_embd": 16_384, "n_layer": 2}, "over the limit of 2,000,000,000"),
        ({"positions": "windows"}, "the nearest is 'window'"),
        ({"positions": "coupled"}, "need a format with a reversed answer"),
        ({"positions": "abacus", "format": "padded-reversed"}, "reverses every number"),
        ({"positions": "window", "format": "fully-reversed"}, "padded operands"),
        ({"tokenizer": "number", "format": "padded-reversed"}, "needs a token per digit"),
        ({"positions": "coupled", "format": "padded-reversed", "n_positions": 4}, "limit is 1 dig"),
        ({"format": "padded-reversed", "n_positions": 9}, "needs 10 positions"),
        ({"roles": True, "padding_faults": "both"}, "needs a stock GPT-2"),
        ({"stream": True}, "has no stream"),
        (LENGTHS | {"tokenizer": "number"}, "too many numbers"),
        (LENGTHS | {"test_digits": 100}, "needs 403 positions"),
        (LENGTHS | {"stream": True, "max_steps": None, "num_train_epochs": 1}, "no epochs"),
        ({"fp16": True}, "fp16 needs a GPU"),
        ({"dataloader_drop_last": True, "per_device_train_batch_size": 62}, "leaves nothing"),
    ],
)
def test_what_cannot_work_is_refused_before_the_folder_exists(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        addition_lab.train(**TINY | settings, output_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


FORMAT_PLUGIN = """
from addition_tokenizers import FORMATS, Format

class Mine(Format):
    {}

FORMATS["mine"] = Mine(padded=True, answer_reversed=True)
"""
MINE = {"format": "mine"}
COUPLED = {"positions": "coupled", "format": "padded-reversed"}
HUGE_ROWS = {"operands": 50, "train_digits": 999, "test_digits": 1000, "n_positions": 1100}
FEW_ROWS = {"train_size": 20, "test_size": 1}


@pytest.mark.parametrize(
    ("format_body", "settings", "message"),
    [
        ("pass", {"limit": 8, "train_bound": 4}, "cannot build the digit tokenizer"),
        ("symbols = '<'", MINE, "cannot build the digit tokenizer"),
        ("prompt = lambda self, a, b: f'{a}?{b}='", MINE, "not in the vocabulary"),
        ("equation = lambda self, a, b, c: f'{a}+{b}={c}?'", MINE, "not in the vocabulary"),
        ("pass", {"blank_symbols": True}, "blank_symbols needs number_line"),
        (
            "pass",
            {"blank_symbols": True, "number_line": True, "operation": "add-subtract"},
            "cannot tell them apart",
        ),
        ("pass", COUPLED | {"n_positions": 4}, "limit is 1 digit"),
        ("pass", LENGTHS | COUPLED | HUGE_ROWS | FEW_ROWS, "at most 32,768 tokens"),
    ],
)
def test_a_refusal_by_a_tokenizer_or_a_model_is_one_line(
    command, write_plugin, tmp_path, format_body, settings, message
):
    plugin = write_plugin(FORMAT_PLUGIN.format(format_body))
    chosen = {name: value for name, value in (TINY | settings).items() if value is not None}
    chosen |= {"plugin": plugin, "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(chosen))
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert err.splitlines()[-1].startswith("addition: error: ")
    assert message in err.splitlines()[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "refusing", ["TrainingArguments.__post_init__", "Trainer.__init__", "Trainer.create_optimizer"]
)
def test_a_refusal_by_transformers_is_one_line(command, tmp_path, monkeypatch, refusing):
    def refuse(*args, **kwargs):
        raise ValueError("Your setup doesn't support bf16.\nUse a newer GPU.")

    monkeypatch.setattr(f"transformers.{refusing}", refuse)
    status, _, err = command("train", *flags(TINY | {"bf16": True, "output_dir": tmp_path}))
    assert status == 2
    assert err.endswith(": Your setup doesn't support bf16. Use a newer GPU.\n")
    assert not list(tmp_path.glob("checkpoint-*"))


def test_overlapping_splits_are_refused(tmp_path, monkeypatch):
    splits = addition_dataset.load(limit=14)
    splits["test"] = splits["test"].add_item(splits["train"][0])
    monkeypatch.setattr("addition_dataset.builder.AdditionBuilder.load", lambda builder: splits)
    with pytest.raises(InputError, match=r"in both splits, such as 1\+1=2"):
        addition_lab.train(**TINY, output_dir=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("logging_steps", [1, 99])
def test_a_diverged_run_never_counts_as_finished(tmp_path, logging_steps):
    settings = TINY | {"learning_rate": 1e30, "logging_steps": logging_steps, "save_steps": 99}
    for _ in range(2):
        with pytest.raises(InputError, match="diverged"):
            addition_lab.train(**settings, output_dir=tmp_path)
    assert not (tmp_path / "all_results.json").exists()


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_recipe_trains(name, tmp_path, trained, brief_records):
    small = {"n_layer": 1, "n_embd": 24, "per_device_train_batch_size": 4}
    if resolve(name, {})[0].pretrained:
        small = {"pretrained": trained.output_dir}
    if resolve(name, {})[0].modulus:
        small |= {"modulus": 10, "train_fraction": 0.35, "keep_weights": False}
    else:
        small |= {"limit": 12} if resolve(name, {})[0].limit else {"train_size": 35, "test_size": 2}
    extra = small["proof_steps"] = min(1, resolve(name, {})[0].proof_steps)
    run = addition_lab.train(name, **small, max_steps=2, use_cpu=True, output_dir=tmp_path)
    assert (run.results["steps"], run.results["train_samples"]) == (2 + extra, 35)


def test_gpt2_124m_is_gpt2_small():
    with torch.device("meta"):
        model = fresh_adder(resolve("gpt2-124m", {"padding_faults": "both"})[0]).model
    assert type(model) is GPT2LMHeadModel
    assert model.num_parameters() == 124_439_808


@pytest.mark.slow
def test_a_budget_in_epochs(tmp_path):
    settings = TINY | {"max_steps": None, "num_train_epochs": 2, "dataloader_drop_last": True}
    assert addition_lab.train(**settings, output_dir=tmp_path).results["steps"] == 2 * (61 // 8)


@pytest.mark.parametrize(
    ("on_cuda", "has_bf16", "settings", "launcher", "expected"),
    [
        (True, True, {}, "no", "bf16"),
        (True, False, {}, "no", "fp16"),
        (False, True, {}, "no", "no"),
        (True, True, {"bf16": False}, "bf16", "no"),
        (True, True, {}, "fp16", "fp16"),
    ],
)
def test_the_choice_of_precision(monkeypatch, on_cuda, has_bf16, settings, launcher, expected):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bf16)
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", launcher)
    assert mixed_precision(Settings(**settings), on_cuda) == expected


@pytest.mark.slow
def test_mixed_precision_trains_and_is_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", "bf16")
    mixed = addition_lab.train(**TINY, output_dir=tmp_path / "mixed")
    full = addition_lab.train(**TINY, bf16=False, output_dir=tmp_path / "full")
    assert not same_weights(mixed.output_dir, full.output_dir)
    for run, precision in [(mixed, "bf16"), (full, "no")]:
        assert (
            RunFolder(run.output_dir).read_json("environment.json")["mixed_precision"] == precision
        )


def test_a_run_measures_its_reach_once_and_its_card_opens_with_the_answer(trained):
    reach = json.loads((trained.output_dir / "reach.json").read_text())
    assert (reach["trained_digits"], reach["largest_answer"]) == (2, "19")
    (right, asked), _ = reach["by_length"]["1"]
    card = (trained.output_dir / "README.md").read_text()
    assert f"| 1 | {right}/{asked} |" in card
    assert "to add\n\nIt memorised its training problems" in card
