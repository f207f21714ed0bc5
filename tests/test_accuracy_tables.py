"""The tables that `make results` writes, against their declarations and against stored runs."""

import re
import sys

import pytest
from support import ROOT, python

from addition_lab.analysis.sweeps import SeedGroup
from addition_lab.reports.standings import Standings
from addition_lab.reports.summary import Run
from addition_lab.runs.folder import RunFolder

sys.path.append(str(ROOT))  # benchmarks is not an installed package
from benchmarks.accuracy import cells, pages
from benchmarks.accuracy.cells import Table, runs
from benchmarks.accuracy.tables import TABLES

FIXTURES = ROOT / "tests/fixtures"
PAGE = "Before.\n\n<!-- make results small -->\n| old |\n| --- |\n<!-- end -->\n\nAfter.\n"
SMALL = Table("page.md", ["Run", "Test"], [["a", *runs("t5", [0, 1], n_layer=1).cells(cells.TEST)]])

# In a process of its own, because loading the plugin changes the tables of formats and positions.
RESOLVE_EVERY_RUN = """
from pathlib import Path
from addition_lab.config.grid import plan
from addition_lab.config.plugins import load_plugins
from addition_lab.training.checks import require_known_names
from benchmarks.accuracy.pages import PLUGIN
from benchmarks.accuracy.tables import TABLES

load_plugins(PLUGIN)
settings = {}
for runs in {runs for table in TABLES.values() for runs in table.runs()}:
    grid = {name: [value] for name, value in runs.overrides}
    for folder, cell in plan([runs.recipe], list(runs.seeds), grid, {}, Path()).items():
        require_known_names(cell.settings)
        assert settings.setdefault(folder, cell.settings) == cell.settings, folder
for rule in {each.split_rule() for each in settings.values()}:
    rule.check()
assert len(set(map(repr, settings.values()))) == len(settings), "a run would be trained twice"
"""


def stored(*folders):
    return SeedGroup("stored", [Run.read(RunFolder(FIXTURES / folder)) for folder in folders])


def test_the_marked_tables_are_the_declared_ones():
    marked = [
        (name, page.relative_to(ROOT).as_posix())
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for name in re.findall(r"(?m)^<!-- make results ?(.*) -->$", page.read_text("utf-8"))
    ]
    assert sorted(marked) == sorted((name, table.page) for name, table in TABLES.items())


@pytest.mark.parametrize("name", TABLES)
def test_a_page_has_the_declared_words_and_states_the_command(name):
    table = TABLES[name]
    before, written, _ = pages.around_table(name, ROOT / table.page)
    header, _, *rows = (line[2:-2].split(" | ") for line in written.splitlines())
    assert header == table.header
    for row, declared in zip(rows, table.rows, strict=True):
        for text, cell in zip(row, declared, strict=True):
            if isinstance(cell, str):
                assert text == cell
            else:
                assert re.fullmatch(r"[0-9][0-9.,%()/– of]*|no tokens", text)
    assert ("`make results`" if name == "headline" else f"`make results ARGS={name}`") in before


@pytest.mark.slow
def test_every_declared_run_has_valid_settings_and_one_folder():
    python(RESOLVE_EVERY_RUN, cwd=ROOT)


def test_cells_from_stored_runs():
    # Of 20 test sums, stock has none right and number-line all.
    both = stored("stock", "number-line")
    assert cells.TRAIN(both) == "100% (100–100)"
    assert cells.TEST(both) == "50.00% (0.00–100)"
    assert cells.each_seed(both) == "0.00%, 100.00%"
    assert cells.count("test_samples")(both) == "20"
    assert cells.at_length(1000)(stored("any-length")) == "100%"
    assert cells.count("streamed_rows")(stored("any-length")) == "256,000"
    assert cells.certified(stored("any-length", "stock")) == "1 of 2"


@pytest.mark.slow
def test_probed_cells_from_stored_runs():
    assert cells.probed(4)(stored("any-length")) == "100% / 100%"
    # The stock model has seen only one-digit operands, and number-line has tokens up to 11.
    assert cells.probed(4)(stored("any-length", "stock")) == "0–100% / 0–100%"
    assert cells.probed(3)(stored("number-line")) == "no tokens"


def test_only_the_table_is_rewritten(tmp_path, monkeypatch):
    asked = []

    def sweep(recipe, seeds, *, grid, output_dir, plugin):
        asked.append((recipe, seeds, grid, output_dir))
        return Standings([stored("stock", "number-line")], [])

    monkeypatch.setattr("addition_lab.sweep", sweep)
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    pages.regenerate("small", SMALL, tmp_path)
    table = "| Run | Test |\n| --- | --- |\n| a | 50.00% (0.00–100) |"
    assert page.read_text("utf-8") == PAGE.replace("| old |\n| --- |", table)
    assert asked == [("t5", (0, 1), {"n_layer": [1]}, tmp_path / "runs/results")]


def test_a_failed_run_leaves_the_page_alone(tmp_path, monkeypatch):
    failed = Standings([SeedGroup("t5", stored("stock").runs, [tmp_path / "t5-seed_1"])], [])
    monkeypatch.setattr("addition_lab.sweep", lambda *_, **__: failed)
    (tmp_path / "page.md").write_text(PAGE)
    with pytest.raises(ValueError, match="t5-seed_1 did not finish"):
        pages.regenerate("small", SMALL, tmp_path)
    assert (tmp_path / "page.md").read_text() == PAGE


@pytest.mark.parametrize(
    "text", ["", PAGE + PAGE, PAGE.replace("<!-- end -->", "") + "<!-- end -->"]
)
def test_a_page_without_its_marks_is_refused_before_training(tmp_path, text):
    (tmp_path / "page.md").write_text(text)
    with pytest.raises(ValueError, match="needs one table"):
        pages.regenerate("small", SMALL, tmp_path)
    assert not (tmp_path / "runs").exists()
