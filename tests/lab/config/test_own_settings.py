import hashlib
import json

import pytest
import yaml
from pyarrow.parquet import read_table
from support import TINY, flags, unfinished_copy

import addition_lab

pytestmark = pytest.mark.usefixtures("brief_records")

MINE = """
from dataclasses import dataclass
from addition_dataset import DATASETS, Problem, SplitRule
from addition_lab import SETTINGS, Setting

SETTINGS["gap"] = Setting(1, "100% of the test rows are this far apart", ge=1)
SETTINGS["mood"] = Setting("calm", choices=["calm", "1"])
SETTINGS["loud"] = Setting(False)
SETTINGS["rate"] = Setting(0.5, lt=1)

@dataclass(frozen=True)
class Apart(SplitRule):
    gap: int = 1
    def problems(self, split):
        return (Problem(str(n), str(n + self.gap * (split == "test"))) for n in range(9))

DATASETS["apart"] = Apart()
"""
# It adds no row, and marks the model of every run that it reaches.
PATCH = """
from transformers import GPT2Config
stock = GPT2Config.__post_init__
GPT2Config.__post_init__ = lambda self, **options: stock(self, **options | {"mark": 1})
"""
QUICK = {name: TINY[name] for name in TINY if name not in ("limit", "train_bound")}
APART = QUICK | {"dataset": "apart", "max_steps": 2}


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.slow
def test_they_are_flags_and_recipe_keys_and_are_saved(
    write_plugin, command, tmp_path, monkeypatch, forget
):
    monkeypatch.chdir(tmp_path)
    plugin = write_plugin(MINE)
    (tmp_path / "r.yaml").write_text(yaml.safe_dump(APART | {"gap": 5, "rate": "1e-3"}))
    words = ["train", "--recipe", "r.yaml", "--mood", "1", "--loud", "--plugin", plugin]
    assert command(*words)[0] == 0
    folder = tmp_path / "runs/r-mood_1-loud_True"
    expected = {"gap": 5, "mood": "1", "loud": True, "rate": 0.001}
    assert yaml.safe_load((folder / "recipe.yaml").read_text()).items() >= expected.items()
    assert _last_test_row(folder) == ("8", "13", "21")

    status, _, err = command(*words, "--gap", 6, "--output_dir", folder)
    assert (status, "gap is 5 there and 6 here" in err) == (2, True)
    repeat = ["train", "--recipe", folder / "recipe.yaml", "--output_dir", folder]
    assert command(*repeat)[0] == 0
    forget()
    assert "has the setting gap; pass the --plugin" in command(*repeat)[2]


def _last_test_row(folder):
    row = read_table(folder / "predictions.parquet").to_pylist()[-1]
    return row["a"], row["b"], row["sum"]


def test_help_lists_them(write_plugin, command, capsys):
    with pytest.raises(SystemExit):
        command("train", "--help", "--plugin", write_plugin(MINE))
    section = " ".join(capsys.readouterr().out.partition("from mine.py:")[2].split())
    assert section.startswith("--gap N 100% of the test rows are this far apart (default: 1)")


def test_a_dataset_takes_them_in_every_command(write_plugin, command, trained):
    words = ["--dataset", "apart", "--gap", 3, "--plugin", write_plugin(MINE)]
    assert "test: 9 rows, from 0+3=3 to 8+11=19" in command("data", *words)[1]
    result = json.loads(command("evaluate", trained.output_dir, "--json", *words)[1])
    assert (result["samples"], result["seen_in_training"]) == (9, 7)  # 1+4 to 7+10
    assert "gap should be greater than or equal to 1" in command("data", *words, "--gap", 0)[2]


@pytest.mark.parametrize(
    ("extra", "words", "message"),
    [
        ("", ["--gap", 0], "gap should be greater than or equal to 1 (got '0')"),
        ("", ["--gap", 1.5], "gap should be a valid integer"),
        ("", ["--rate", "nan"], "rate should be a finite number"),
        ("", ["--mood", "wild"], "mood should be 'calm' or '1'"),
        ("", ["--gapp", 2], "the nearest is '--gap'"),
        ("SETTINGS['seed'] = Setting(1)", [], "changes the built-in setting seed"),
        ("SETTINGS['jobs'] = Setting(1)", [], "changes the built-in setting jobs"),
        ("SETTINGS['my-gap'] = Setting(1)", [], "named like fire_width, not 'my-gap'"),
        ("SETTINGS['x'] = 1", [], "must be an instance of Setting"),
        ("SETTINGS['x'] = Setting(0, ge=1)", [], "its default should be greater"),
        ("SETTINGS['x'] = Setting(None)", [], "a default is a bool, int, float or str"),
        ("SETTINGS['x'] = Setting(1, min=1)", [], "a bound is ge, gt, le or lt"),
    ],
    ids=range(12),
)
def test_a_bad_one_is_refused(extra, words, message, write_plugin, command, tmp_path):
    settings = APART | {"plugin": write_plugin(MINE + extra), "output_dir": tmp_path / "run"}
    status, _, err = command("train", *flags(settings), *words)
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err


@pytest.mark.slow
def test_a_sweep_varies_them_and_brings_every_plugin(write_plugin, command, tmp_path):
    mine = write_plugin(MINE)
    # Only the workers may patch the library, since this process goes on to other tests.
    patch = write_plugin(f"import sys\nif 'pytest' not in sys.modules: exec({PATCH!r})", "patch.py")
    unused = write_plugin("from addition_lab import LOSSES\nLOSSES['x'] = print", "unused.py")
    words = [word for path in (mine, patch, unused) for word in ("--plugin", path)]
    words += ["--grid", "gap=2,3", "--jobs", 1, "--output_dir", tmp_path / "sweep", *flags(APART)]
    status, out, err = command("sweep", "--recipes", "original-digit", *words)
    assert status == 0, err
    for gap in (2, 3):
        folder = tmp_path / f"sweep/original-digit-gap_{gap}-seed_0"
        assert f"gap={gap}" in out
        assert _last_test_row(folder)[1] == str(8 + gap)
        assert json.loads((folder / "config.json").read_text())["mark"] == 1
        assert json.loads((folder / "plugins.json").read_text()) == {
            digest(mine): "mine.py",
            digest(patch): "patch.py",
            "unused": {digest(unused): "unused.py"},
        }


@pytest.mark.slow
def test_a_run_needs_the_plugins_that_shaped_it_and_no_others(
    write_plugin, tmp_path, forget, capsys
):
    mine, rowless = write_plugin(MINE), write_plugin("pass", "rowless.py")
    plain, shaped = (TINY | {"output_dir": tmp_path / name} for name in ("plain", "shaped"))
    assert addition_lab.train(plugin=mine, **plain).settings.own == {}
    addition_lab.train(plugin=rowless, **shaped)
    addition_lab.train(**plain)
    assert "plain finished with no record of rowless.py" in capsys.readouterr().err

    resumed = unfinished_copy(tmp_path / "plain", tmp_path / "resumed", [15])
    addition_lab.train(**TINY, output_dir=resumed)
    assert json.loads((resumed / "plugins.json").read_text())[digest(rowless)] == "rowless.py"

    forget()
    addition_lab.train(**plain)
    with pytest.raises(ValueError, match=r"other contents of rowless\.py"):
        addition_lab.train(**shaped)
