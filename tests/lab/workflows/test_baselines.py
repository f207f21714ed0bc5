"""A sweep trains a baseline once if a setting of the grid has no effect on it."""

import shutil
from pathlib import Path

import pytest
from made_up import STORED, read_csv
from support import TINY, same_weights

import addition_lab
from addition_lab.config import unused
from addition_lab.config.grid import plan
from addition_lab.config.plugins import load_plugins
from addition_lab.config.recipe import dump_recipe
from addition_lab.config.settings import combine

LOOPED = """
from dataclasses import dataclass
from torch import nn
from addition_dataset import DATASETS, Problem, SplitRule
from addition_lab import LOSSES, MODULES, SETTINGS, Setting
from addition_models import POSITIONS, NoPositions

SETTINGS["loops"] = Setting(1)
MODULES["looped"] = lambda vocab_size, n_embd, n_layer, loops: nn.Embedding(vocab_size, vocab_size)
MODULES["flat"] = lambda vocab_size, n_embd, n_layer: nn.Embedding(vocab_size, vocab_size)
MODULES["placed"] = lambda vocab_size, position_scheme: nn.Embedding(vocab_size, vocab_size)
POSITIONS["mine"] = NoPositions()
LOSSES["mine"] = print

@dataclass(frozen=True)
class Looping(SplitRule):
    loops: int = 1
    def problems(self, split):
        return iter([Problem("1", str(len(split)))])

DATASETS["looping"] = Looping()
"""
GRID = {"architecture": ["gpt2", "looped"], "loops": [1, 2, 4]}


def planned(grid, **settings):
    """The grid's values in each planned run."""
    runs = plan(["original-digit"], [0], grid, settings, Path())
    return [tuple(getattr(run.settings, name) for name in grid) for run in runs.values()]


@pytest.fixture
def sweep(write_plugin, tmp_path, monkeypatch):
    """Sweep with made-up training. Returns the results, and the names of the trained runs."""
    plugin, trained = write_plugin(LOOPED), []

    def pretend(commands, _):
        for folder, flags in commands.items():
            values = dict(flag[2:].split("=", 1) for flag in flags if "=" in flag)
            del values["recipe"]
            folder.mkdir(exist_ok=True)
            for name in ("model.safetensors", "config.json", "examples.json", "all_results.json"):
                shutil.copy(STORED / name, folder)
            (folder / "recipe.yaml").write_text(dump_recipe(combine(values)))
            trained.append(folder.name.removeprefix("r-architecture_").replace("loops_", ""))
            yield folder, None

    def run(grid=GRID, folder="sweep", **options):
        trained.clear()
        options |= {"grid": grid, "plugin": plugin, "output_dir": tmp_path / folder}
        return addition_lab.sweep(tmp_path / "r.yaml", [0, 1], **options), list(trained)

    (tmp_path / "r.yaml").write_text("seed: 0")
    monkeypatch.setattr("addition_lab.workflows.sweep.run_all", pretend)
    return run


@pytest.mark.slow
def test_the_baseline_is_trained_once_and_has_one_row(sweep, tmp_path, forget, capsys):
    standings, trained = sweep()
    cells = ["gpt2-1", "looped-1", "looped-2", "looped-4"]
    assert trained == [f"{cell}-seed_{seed}" for cell in cells for seed in (0, 1)]
    assert "has 8 runs and not 12" in capsys.readouterr().err
    names = ["gpt2", "looped, loops=1", "looped, loops=2", "looped, loops=4"]
    assert [line.split("  ")[0] for line in str(standings).splitlines()[1:5]] == names
    rows = read_csv(tmp_path / "sweep/results.csv")
    assert [row["short_name"] for row in rows] == names
    assert rows[0]["run"] == standings.table()[1][0] == "r-architecture_gpt2-loops_1"

    _, trained = sweep(GRID | {"loops": [8, 4, 2, 1]})
    assert trained == ["looped-8-seed_0", "looped-8-seed_1"]
    forget()
    assert addition_lab.results(tmp_path / "sweep")["short_name"].tolist()[:3:2] == names[:2]


@pytest.mark.parametrize(("shards", "is_shared"), [(2, False), (5, True)])
@pytest.mark.slow
def test_shards_cover_each_run_once(sweep, shards, is_shared):
    trained = []
    for at in reversed(range(shards)):
        trained += sweep(folder="all" if is_shared else f"part-{at}", shard=f"{at}/{shards}")[1]
    assert sorted(trained) == sweep()[1]


@pytest.mark.slow
def test_a_folder_that_has_the_duplicates_is_resumed_whole(sweep, tmp_path, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr("addition_lab.config.grid.unused_settings", lambda _: set())
        assert len(sweep()[1]) == 12
    (tmp_path / "sweep/r-architecture_gpt2-loops_2-seed_1/all_results.json").unlink()
    shutil.rmtree(tmp_path / "sweep/r-architecture_gpt2-loops_4-seed_1")
    assert sweep(shard="3/12")[1] == ["gpt2-2-seed_1"]
    standings, trained = sweep()
    assert trained == ["gpt2-4-seed_1"]
    assert [group.seeds() for group in standings.groups] == ["2 of 2"] * 6
    assert list(standings.short_names.values())[:3] == [f"gpt2, loops={n}" for n in (1, 2, 4)]


@pytest.mark.parametrize(
    ("baseline", "runs"),
    [
        ({"architecture": "flat"}, 1),
        ({"architecture": "llama"}, 1),
        ({"architecture": "placed"}, 3),
        ({"positions": "mine"}, 3),
        ({"loss": "mine"}, 3),
        ({"architecture": "flat", "loss": "mine"}, 3),
        ({"dataset": "looping"}, 3),
    ],
)
def test_only_code_that_cannot_read_a_setting_is_a_baseline(write_plugin, tmp_path, baseline, runs):
    load_plugins(write_plugin(LOOPED))
    recipes = [tmp_path / "baseline.yaml", tmp_path / "looped.yaml"]
    recipes[0].write_text(str(baseline))
    recipes[1].write_text("architecture: looped")
    assert len(plan(recipes, [0], {"loops": [1, 2, 4]}, {}, Path())) == runs + 3


def test_a_plugin_that_works_by_side_effects_could_read_any_setting(write_plugin):
    load_plugins([write_plugin(LOOPED), write_plugin("pass", "patch.py")])
    assert len(planned(GRID)) == 6
    assert len(planned({"optim": ["sgd", "muon"], "adam_beta1": [0.5, 0.9]})) == 4


def test_a_setting_that_seems_to_affect_nothing_is_still_swept(write_plugin, capsys):
    load_plugins(write_plugin(LOOPED))
    assert planned({"loops": [1, 2]}) == [(1,), (2,)]
    assert "loops seems to affect none of these runs" in capsys.readouterr().err


def test_built_in_settings():
    grid = {"lr_scheduler_type": ["constant", "cosine"], "warmup_steps": [5, 9]}
    assert planned(grid) == [("constant", 5), ("cosine", 5), ("cosine", 9)]
    assert len(planned(grid, optim="schedule_free_adamw")) == 4
    # Training refuses another value than the default for these baselines.
    for sizes in ([2, 4], [2, 3, 4]):
        grid = {"tokenizer": ["digit", "group"], "group_size": sizes}
        assert planned(grid) == [("digit", 3), *(("group", size) for size in sizes)]
    grid = {"positions": ["learned", "abacus"], "decoys": [4, 8]}
    assert planned(grid) == [("learned", 0), ("abacus", 4), ("abacus", 8)]


@pytest.mark.slow
@pytest.mark.parametrize("optim", ["adamw_torch_fused", "sgd"])
def test_the_settings_that_are_called_unused_change_no_weight(optim, tmp_path):
    settings = TINY | {"optim": optim, "lr_scheduler_type": "constant", "max_steps": 3}
    others = {"warmup_steps": 9, "adam_beta1": 0.5, "adam_beta2": 0.5}
    changes = {
        name: others[name] for name in others.keys() & unused.unused_settings(combine(settings))
    }
    assert changes
    addition_lab.train(**settings, output_dir=tmp_path / "a")
    addition_lab.train(**settings | changes, output_dir=tmp_path / "b")
    assert same_weights(tmp_path / "a", tmp_path / "b")
