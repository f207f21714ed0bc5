"""A report redoes what has changed, and nothing else."""

import shutil

import pytest
from support import ROOT, TINY, snapshot

import addition_lab
from addition_lab.reports.stamps import RECORD, _installed_code


@pytest.fixture
def drawn(monkeypatch):
    """The names of the figures that are drawn. Their files are stand-ins, to save time."""
    names = []

    def files_of(pictures):
        names.extend(picture.name for picture in pictures)
        return [{"png": b"picture", "csv": b"numbers"}] * len(pictures)

    monkeypatch.setattr("addition_lab.reports.figures.files.files_of", files_of)
    return names


def test_an_unchanged_run_is_neither_drawn_nor_measured_again(trained_copy, drawn):
    first = addition_lab.report(trained_copy)
    before, count = snapshot(trained_copy), len(drawn)
    assert addition_lab.report(trained_copy) == first
    assert (snapshot(trained_copy), len(drawn)) == (before, count)
    (trained_copy / "inside.json").unlink()
    addition_lab.report(trained_copy)
    assert (trained_copy / "inside.json").is_file()


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "predictions.parquet").touch(),
        lambda folder: (folder / "figures/map.csv").write_text("edited"),
        lambda folder: shutil.rmtree(folder / "figures"),
        lambda folder: (folder / "report.html").unlink(),
        lambda folder: (folder / RECORD).write_text('{"report.html": 3}'),
        lambda folder: (folder / RECORD).write_bytes(b"\xff["),
    ],
)
def test_a_changed_input_or_output_is_drawn_again(trained_copy, drawn, change):
    addition_lab.report(trained_copy, inside=False)
    change(trained_copy)
    addition_lab.report(trained_copy, inside=False)
    assert drawn.count("map") == 2


def test_another_option_or_plugin_gives_a_new_report(trained_copy, drawn, write_plugin):
    addition_lab.report(trained_copy, inside=False)
    addition_lab.report(trained_copy, inside=False, trust_remote_code=True)
    plugin = write_plugin("")
    addition_lab.report(trained_copy, inside=False, trust_remote_code=True, plugin=plugin)
    assert drawn.count("map") == 3


def test_the_stamp_covers_the_code_that_draws_and_the_templates():
    files = {file[0] for file in _installed_code()[1:]}
    for name in ("figures/canvas.py", "templates/page.html.jinja"):
        assert str(ROOT.resolve() / "addition_lab/reports" / name) in files


def test_a_sweep_that_grows_draws_its_comparisons_and_only_its_new_group(trained, tmp_path, drawn):
    shutil.copytree(trained.output_dir, tmp_path / "old")
    addition_lab.report(tmp_path)
    addition_lab.train(**TINY, output_dir=tmp_path / "new")
    drawn.clear()
    report = addition_lab.report(tmp_path)
    assert (drawn.count("map"), drawn.count("seeds")) == (1, 1)
    assert {"old/map", "new/map"} <= report.figures.keys()
    assert addition_lab.report(tmp_path) == report
