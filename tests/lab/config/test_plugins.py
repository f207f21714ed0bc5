import shlex
import shutil

import pytest
from support import ROOT, TINY, block_of, flags, launch

import addition_dataset
import addition_lab
from addition_lab.config import plugins
from addition_tokenizers import FORMATS

EVERYTHING = """
from dataclasses import dataclass
from addition_dataset import DATASETS, Problem, SplitRule
from addition_tokenizers import FORMATS, TOKENIZERS, AdditionTokenizer, Scratchpad

@dataclass(frozen=True)
class Doubles(SplitRule):
    limit: int = 5
    def problems(self, split):
        return (Problem(str(n), str(n + (split == "test"))) for n in range(self.limit))

class Echo(Scratchpad):
    symbols = "!"
    def steps(self, a, b):
        yield a + "!"

class Digits(AdditionTokenizer):
    value_pattern, min_limit = "[0-9]", 10
    def value_count(self):
        return 10

DATASETS["doubles"], FORMATS["echo"], TOKENIZERS["mine"] = Doubles(), Echo(), Digits
"""
USING = {"dataset": "doubles", "limit": 11, "format": "echo", "tokenizer": "mine"}
SETTINGS = {key: value for key, value in TINY.items() if key != "train_bound"} | USING


pytestmark = pytest.mark.usefixtures("forget")


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(EVERYTHING)
    return path


@pytest.mark.slow
def test_the_example_in_the_docs(command, tmp_path, monkeypatch, forget):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    script = block_of("docs/plugins.md", "my_ideas.py")
    outputs = []
    for line in script.splitlines():
        quick = ["--max_steps", 2, "--eval_samples", 2] if " train " in line else []
        status, out, err = command(*shlex.split(line)[1:], *quick)
        assert status == 0, err
        outputs.append(out)
        assert ("times-ten" in FORMATS) == ("--plugin" in line)
        forget()
    assert all("/3,251" in out for out in outputs[:3])
    assert ["times-ten format" in out for out in outputs[:3]] == [False, True, False]
    assert ["positions: window-3" in out for out in outputs[:3]] == [False, False, True]
    assert outputs[3].startswith("63+24=")

    result = addition_lab.certify("runs/window-3", plugin="examples/my_ideas.py")
    assert result["status"] == "undecided"
    assert FORMATS["times-ten"].equation("63", "24", "87") == "630+240=0780"


@pytest.mark.slow
def test_a_plugin_works_everywhere_but_only_when_named(hub, command, plugin, tmp_path, forget):
    folder = tmp_path / "run"
    settings = SETTINGS | {"max_steps": 200, "dropout": 0, "learning_rate": 0.02, "save_steps": 999}
    run = addition_lab.train(plugin=plugin, **settings | {"eval_steps": 999}, output_dir=folder)
    assert (run.results["train_correct"], run.results["test_samples"]) == (11, 11)
    assert str(run).endswith(f"--plugin {plugin}")
    shutil.copy(plugin, folder)

    commands = [
        ["predict", folder, "7+7"],
        ["evaluate", folder, "--dataset", "doubles"],
        ["data", "--dataset", "doubles"],
        ["push", folder, "--repo_id", "me/x"],
        ["train", "--recipe", folder / "recipe.yaml", "--output_dir", folder],
    ]
    for words in commands:
        forget()
        status, _, err = command(*words)
        assert (status, "--plugin" in err) == (2, True)
        assert command(*words, "--plugin", plugin)[0] == 0
    assert command(*commands[0])[1] == "7+7=14\n"
    assert b'plugin="plugin.py"' in hub.files("me/x")["README.md"]
    assert "mine.py" not in hub.files("me/x")


@pytest.mark.slow
def test_a_run_is_not_mistaken_for_that_of_an_edited_plugin(plugin, tmp_path):
    settings = SETTINGS | {"max_steps": 1, "output_dir": tmp_path / "run"}
    addition_lab.train(plugin=plugin, **settings)
    plugin.write_text(EVERYTHING.replace('a + "!"', 'b + "!"'))
    with pytest.raises(ValueError, match=r"other contents of mine\.py"):
        addition_lab.train(plugin=plugin, **settings)


def test_two_plugins_cannot_share_a_name(plugin, tmp_path):
    with pytest.raises(ValueError, match=r"changes .*mine\.py's dataset doubles"):
        plugins.load_plugins([plugin, shutil.copy(plugin, tmp_path / "other.py")])


def test_a_recipe_cannot_name_a_plugin(command, plugin, tmp_path):
    (tmp_path / "recipe.yaml").write_text(f"plugin: {plugin}")
    status, _, err = command("train", "--recipe", tmp_path / "recipe.yaml")
    assert (status, "echo" in FORMATS) == (2, False)
    assert "--plugin" in err


@pytest.mark.slow
def test_every_rank_loads_it(plugin, tmp_path):
    outcomes = launch(tmp_path, tmp_path / "run", ranks=2, settings=SETTINGS | {"plugin": plugin})
    assert [status for status, _, _ in outcomes] == [0, 0], outcomes
    assert "echo format" in outcomes[0][1]


def test_an_edited_plugin_gives_its_new_rows(plugin):
    plugins.load_plugins(plugin)
    assert addition_dataset.load("doubles")["test"][0]["text"] == "0+1=1"
    plugin.write_text(EVERYTHING.replace("n + (split", "n + 2 * (split"))
    plugins.load_plugins(plugin)
    assert addition_dataset.load("doubles")["test"][0]["text"] == "0+2=2"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "no Python file at"),
        ("x = (", "SyntaxError"),
        ("\n1 / 0", "line 2: ZeroDivisionError"),
        (EVERYTHING + 'FORMATS["plain"] = Echo()', "changes the built-in format plain"),
        (EVERYTHING + 'FORMATS["echo"] = Echo', "must be an instance of Format"),
        (EVERYTHING.replace('symbols = "!"', "pass"), "'!' is not in the vocabulary"),
        (EVERYTHING + "Echo.answer = lambda *_: '1'", "does not read its own answer back"),
        (EVERYTHING + "Echo.equation = lambda *_: '1'", "does not start with its prompt"),
        (EVERYTHING.replace(' + (split == "test")', ""), "in both splits"),
        (EVERYTHING.replace("Problem(str(n),", "Problem(n,"), "a row like Problem('27', '34')"),
        (EVERYTHING + 'TOKENIZERS["mine"] = Digits()', "must be a subclass"),
    ],
    ids=range(11),
)
def test_a_faulty_plugin_is_refused_with_the_cause(command, tmp_path, source, message):
    if source:
        (tmp_path / "bad.py").write_text(source)
    words = ["--plugin", tmp_path / "bad.py", "--output_dir", tmp_path / "run"]
    status, _, err = command("train", *flags(SETTINGS), *words)
    assert (status, (tmp_path / "run").exists()) == (2, False)
    assert message in err
    assert FORMATS["plain"].equation("1", "2", "3") == "1+2=3"
