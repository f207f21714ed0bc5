import random
import re
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from made_up import read_csv
from matplotlib.figure import Figure
from support import ROOT, TINY, python
from transformers import PreTrainedConfig, PreTrainedModel

import addition_lab
from addition_dataset import Problem
from addition_lab.analysis import inside
from addition_lab.analysis.breakdowns import PredictionArrays, operand_grid
from addition_lab.analysis.mistakes import kind_of
from addition_lab.reports import pictures
from addition_lab.reports.figures import maps
from addition_lab.reports.figures.inside import inside_pictures
from addition_lab.runs.predictions import read_predictions
from addition_lab.scoring.scores import score_by
from addition_lab.solvers.adder import Adder

PNG = b"\x89PNG"


def rows_of(**splits):
    """Each split is text such as `1+2=3`, with the model's answer after the =."""
    rows = []
    for split, text in splits.items():
        for a, b, answer in re.findall(r"(\d+)\+(\d+)=(\d*)", text):
            total = str(int(a) + int(b))
            row = Problem(a, b).row() | {"split": split, "prediction": answer or None}
            rows.append(row | {"correct": answer == total})
    return PredictionArrays(pa.Table.from_pylist(rows))


def test_a_report_is_one_file_with_every_section(command, trained_copy):
    assert command("report", trained_copy)[:2] == (0, f"{trained_copy / 'report.html'}\n")
    page = (trained_copy / "report.html").read_text()
    images = {path.stem: path.read_bytes() for path in trained_copy.glob("figures/*.png")}
    assert images.keys() == {
        *["map", "length", "carries", "place", "lengths", "loss", "accuracy"],
        *["losses", "norm", "embeddings", "attention-1", "attention-2"],
        *["dependence", "ablation"],
    }
    assert all(data.startswith(PNG) for data in images.values())
    assert {path.name for path in trained_copy.glob("figures/*")} == {
        f"{name}.{suffix}" for name in images for suffix in ("png", "pdf", "svg", "csv")
    }
    cells = read_csv(trained_copy / "figures/map.csv")
    recorded = pq.read_table(trained_copy / "predictions.parquet").to_pylist()
    assert {(c["a_low"], c["b_high"], c["is_test"], c["correct"]) for c in cells} == {
        (r["a"], r["b"], str(r["split"] == "test"), str(int(r["correct"]))) for r in recorded
    }
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    assert re.findall("<h2>(\\w+)", page) == [
        "Audit",
        "Where",
        "Mistakes",
        "Training",
        "How",
        "Inside",
        "Recipe",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["any-length", "number-line", "stock", "t5"])
@pytest.mark.usefixtures("no_figures")
def test_a_stored_run_has_a_report_with_an_audit(tmp_path, name):
    report = addition_lab.report(shutil.copytree(ROOT / "tests/fixtures" / name, tmp_path / "run"))
    page = report.path.read_text()
    assert ("<h2>Audit" in page, "<h2>Certificate" in page) == (True, name == "any-length")
    assert "attention-1" in report.figures


@pytest.mark.usefixtures("no_figures")
def test_sections_without_data_are_left_out(trained_copy):
    for name in ("predictions.parquet", "trainer_state.json"):
        (trained_copy / name).unlink()
    page = addition_lab.report(trained_copy).path.read_text()
    assert re.findall("<h2>(\\w+)", page) == ["Audit", "Recipe"]


@pytest.mark.slow
def test_users_text_stays_text_and_a_varied_size_is_drawn(tmp_path):
    for size in (20, 40):
        settings = {"dataset": "random", "train_size": size, "test_size": 9, "max_steps": 1}
        folder = tmp_path / f"<i>$x^$-train_size_{size}"
        addition_lab.train("t5", **settings, given="<script>", output_dir=folder)
    report = addition_lab.report(tmp_path)
    page = report.path.read_text()
    assert ("<script>" in page, "<i>" in page, "&lt;script&gt;" in page) == (False, False, True)
    assert {"size", f"{folder.name}/attention-2"} <= report.figures.keys()


@pytest.mark.slow
def test_the_report_on_an_evaluation_imports_no_torch(tmp_path):
    (tmp_path / "log.csv").write_text("a,b,reply\n1,2,3\n27,34,51\n")
    code = """if True:
        import sys, addition_lab
        addition_lab.diagnose(replies=sys.argv[1], output_dir=sys.argv[2])
        addition_lab.evaluate(replies=sys.argv[1], output_dir=sys.argv[3])
        print(*("length" in addition_lab.report(folder).figures for folder in sys.argv[2:]))
        print({"torch", "transformers"} & set(sys.modules))"""
    printed = python(code, tmp_path / "log.csv", tmp_path / "one", tmp_path / "two", cwd=ROOT)
    assert printed.split() == ["True", "True", "set()"]


def test_scores_by_key_are_sorted_and_leave_out_failed_requests():
    table = pa.table({"digits": [10, 2, 2, 2, 3], "correct": [False, True, False, None, None]})
    assert list(score_by(table, table["digits"]).items()) == [
        ("2", {"exact_match": 0.5, "correct": 1, "samples": 2}),
        ("10", {"exact_match": 0, "correct": 0, "samples": 1}),
    ]
    assert list(score_by(table, pa.array([None, "b", "a", "c", None]))) == ["a", "b", ""]
    assert score_by(table, pa.nulls(5)) == {"": {"exact_match": 1 / 3, "correct": 1, "samples": 3}}
    assert score_by(table[3:], table["digits"][3:]) == {}


@pytest.mark.parametrize(
    ("operators", "carries", "caption"),
    [
        ("--", 0, ["Accuracy by the number of borrows"]),
        ("+-", 1, ["Accuracy by the number of carries or borrows"]),
        ("@@", 1, ["Accuracy by the number of carries"]),  # its plugin is not loaded
        ("@@", 0, []),
    ],
)
def test_the_figure_by_carries_uses_the_words_of_the_operation(operators, carries, caption):
    rows = rows_of(train="2+1=3", test="3+1=4").table.to_pylist()
    for row, operator in zip(rows, operators, strict=True):
        row |= {"operands": [row["a"], row["b"]], "operator": operator, "carries": carries}
    figures = pictures.breakdowns(PredictionArrays(pa.Table.from_pylist(rows)))
    assert [
        figure.caption.split(".")[0] for figure in figures if figure.name == "carries"
    ] == caption


def test_every_run_saves_its_picture_and_its_card_shows_it(trained):
    assert trained.picture.read_bytes().startswith(PNG)
    assert "(picture.png)" in (trained.output_dir / "README.md").read_text()


def test_the_map_has_a_on_the_x_axis_and_outlines_training():
    axes = Figure().subplots()
    maps.operand_map(axes, operand_grid(rows_of(train="1+1=2 1+2=3", test="3+1=5")))
    cells = axes.images[0].get_array()
    assert (cells[1, 1], cells[2, 1], cells[1, 3], cells.count()) == (1, 1, 0, 3)
    assert axes.patches[0].get_bbox().extents.tolist() == [0.5, 0.5, 1.5, 2.5]


def test_a_square_of_a_sampled_map_counts_the_test_rows_between_its_bounds():
    draw = random.Random(0)
    pairs = [(draw.randrange(997), draw.randrange(997)) for _ in range(400)]
    test = " ".join(f"{a}+{b}={a + b if a < b else 0}" for a, b in pairs)
    cells = list(operand_grid(rows_of(train="500+500=1000", test=test)).records())
    assert sum(cell["samples"] for cell in cells) == 400 > len(cells)
    for cell in cells:
        right = [
            a < b
            for a, b in pairs
            if cell["a_low"] <= a <= cell["a_high"] and cell["b_low"] <= b <= cell["b_high"]
        ]
        assert (cell["correct"], cell["samples"]) == (sum(right), len(right))


def test_a_model_with_only_a_forward_shows_what_it_has():
    class Bare(PreTrainedModel):
        def forward(self, input_ids, attention_mask=None):
            raise AssertionError("it has no attention to ask for")

    adder = Adder.load(ROOT / "tests/fixtures/stock")
    adder.model = Bare(PreTrainedConfig())
    assert inside.number_embeddings(adder) is None
    assert inside.attention_on(adder, Problem("1", "2")) == []
    adder.model.table = torch.nn.Embedding(len(adder.tokenizer), 4)
    assert inside.number_embeddings(adder)[0].tolist() == list(range(10))


def test_places():
    rows = rows_of(train="1+1=2", test="99+1=100 27+34=51 5+4= 60+7=167")
    assert rows.right_by_place("test", 20) == pytest.approx([3 / 4, 2 / 3, 1])


def test_attention_is_the_models_own_and_stays_in_its_window(certified):
    [pattern] = inside.attention_on(Adder.load(certified.output_dir), Problem("63", "24"))
    assert ("".join(pattern.read), "".join(pattern.written)) == ("63+24=780", "780<eos>")
    np.testing.assert_allclose(pattern.weights.sum(axis=1), 1, atol=1e-5)
    assert not pattern.weights[0, [0, 3]].any()  # the units are written without the tens


def test_a_number_line_is_drawn_as_a_line():
    adder = Adder.load(ROOT / "tests/fixtures/number-line")
    _, points = inside.number_embeddings(adder)
    steps = torch.tensor(np.diff(points, axis=0))
    torch.testing.assert_close(steps, steps[:1].expand_as(steps), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("text", "stop", "kind"),
    [
        ("27+34=51", "finished", "missed carry"),
        ("99+1=90", "finished", "missed carry"),
        ("60+70=30", "finished", "missed carry"),
        ("21+34=65", "finished", "wrong digit"),
        ("27+34=611", "finished", "wrong length"),
        ("27+34=", "cut off", "no stop"),
        ("27+34=", "finished", "malformed"),
        ("27+34=", "not asked", "beyond the model"),
    ],
)
def test_kinds_of_mistake(text, stop, kind):
    assert kind_of(rows_of(test=text).table.to_pylist()[0] | {"stop": stop}) == kind


@pytest.mark.slow
def test_report_to_tensorboard(tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    addition_lab.train(**TINY, report_to="tensorboard", output_dir=tmp_path)
    events = reader.EventAccumulator(str(next((tmp_path / "runs").iterdir()))).Reload()
    assert [event.step for event in events.Scalars("train/loss")] == [5, 10, 15, 20]
    assert [event.step for event in events.Scalars("eval/test_exact_match")] == [10, 20]


def test_a_logger_that_is_not_installed_is_refused(tmp_path):
    with pytest.raises(ValueError, match="pip install wandb"):
        addition_lab.train(**TINY, report_to="wandb", output_dir=tmp_path)


def test_a_wrong_answer_under_the_attention_is_marked():
    folder = ROOT / "tests/fixtures/stock"  # It gets every test row wrong.
    rows = PredictionArrays(read_predictions(folder / "predictions.parquet"))
    *_, picture = inside_pictures(Adder.load(folder), rows)
    a, b, total = re.search(r"(\d+)\+(\d+)=\S+ \(wrong, it is (\d+)\)", picture.caption).groups()
    assert int(a) + int(b) == int(total)
    assert "<eos> is the token" in picture.caption
