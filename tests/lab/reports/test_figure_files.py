"""The files of a figure, whichever process renders them."""

import re
import subprocess
import sys

import psutil
import pytest
from processes import wait_until_ended

import addition_lab
from addition_lab.reports.figures import canvas, files
from addition_lab.reports.figures.canvas import new_figure, render


def test_workers_write_the_same_figures_as_one_process(trained, tmp_path, monkeypatch):
    def figures(name):
        addition_lab.report(trained.output_dir, output_dir=tmp_path / name, inside=False)
        return {path.name: path.read_bytes() for path in (tmp_path / name / "figures").iterdir()}

    alone = figures("alone")
    monkeypatch.setattr(files, "FIGURES_PER_WORKER", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.delattr(canvas, "use_small_font")  # Now only another process can write a PDF.
    assert figures("together") == alone
    assert {"map.png", "attention-1.svg", "losses.pdf", "length.csv"} <= alone.keys()


@pytest.mark.slow
def test_no_worker_outlives_a_killed_report():
    code = """
import joblib
from addition_lab.reports.figures.canvas import Picture
from addition_lab.reports.figures.files import files_of
joblib.cpu_count = lambda: 2
next(files := files_of([Picture("empty", "", id, [{"x": 1}])] * 99))
print("drawing", flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as report:
        assert report.stdout.readline() == "drawing\n"
        workers = psutil.Process(report.pid).children()
        report.kill()
    assert len(workers) >= 2
    for worker in workers:
        wait_until_ended(worker)


@pytest.mark.slow
def test_a_pdf_embeds_the_glyphs_of_every_alphabet_and_weight():
    def draw(figure):
        axes = figure.subplots()
        axes.set(xlabel="сумма", ylabel="sum")
        axes.set_title("bold", fontweight="bold")

    pdf = render(new_figure(draw, (3, 2)), ["pdf"])["pdf"]
    fonts = re.findall(rb"/FontName /[A-Z]+\+([\w-]+)", pdf)
    assert sorted(fonts) == [b"DejaVuSans", b"DejaVuSans", b"DejaVuSans-Bold"]
