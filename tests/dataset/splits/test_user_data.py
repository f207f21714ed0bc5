"""Training and evaluating on a user's files."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from datasets import load_dataset

import addition_dataset
import addition_lab
from addition_dataset.builder import AdditionBuilder
from addition_dataset.splits import split_rule
from addition_lab.config.settings import Settings
from addition_lab.training.model import fresh_adder

pytestmark = pytest.mark.usefixtures("brief_records")

QUICK = {"n_layer": 1, "n_embd": 16, "max_steps": 2, "use_cpu": True}


@pytest.fixture
def sums(tmp_path):
    (folder := tmp_path / "sums").mkdir()
    (folder / "my_train.txt").write_text("Week 1\n1+1\n1+2\n1+2\n20+3\n")
    (folder / "test_2.csv").write_text("a,b\n1,2\n2,1\n1,2\n5,5\n5,5\n")
    return folder


def rows_of(run):
    rows = pq.read_table(run.output_dir / "predictions.parquet").to_pylist()
    return [f"{row['split']} {row['a']}+{row['b']}" for row in rows]


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_test_rows_that_training_has_are_reported_and_left_out(sums, tmp_path, capsys):
    run = addition_lab.train(data=sums, **QUICK, output_dir=tmp_path / "run")
    assert capsys.readouterr().err.count("skipped the title") == 1
    train = ["train 1+1", "train 1+2", "train 1+2", "train 20+3"]
    assert rows_of(run) == [*train, "test 2+1", "test 5+5", "test 5+5"]
    assert (run.results["test_rows_left_out"], run.results["test_samples"]) == (2, 3)
    assert "2 of the test rows are also in the training file" in str(run)

    assert addition_lab.audit(data=sums).overlap == run.audit().overlap == 2
    (run.output_dir / "audit.json").unlink()
    assert "2 test rows are also among" in addition_lab.report(run.output_dir).path.read_text()

    (sums / "my_train.txt").unlink()
    result = addition_lab.evaluate(run.output_dir, data=sums / "test_2.csv")
    assert (result["samples"], result["seen_in_training"]) == (5, 2)


def test_one_file_is_split_with_duplicates_on_one_side(tmp_path):
    (tmp_path / "x.txt").write_text("".join(f"{a}+1\n" for a in range(30)) * 2)
    splits = addition_dataset.load("files", data=tmp_path / "x.txt", validation_size=4)
    assert splits.num_rows == {"train": 46, "validation": 8, "test": 6}
    assert sum(len(set(rows["a"])) for rows in splits.values()) == 30


def equations(splits):
    return sorted(text for rows in splits.values() for text in rows["text"])


def test_each_spelling_of_one_file_has_its_own_rows(tmp_path):
    (path := tmp_path / "x.txt").write_text("12+3\n45+6\n")
    plain, turned = ["12+3=15", "45+6=51"], ["21+3=24", "54+6=60"]
    for spelling, expected in [(None, plain), ("fully-reversed", turned), ("plain", plain)]:
        options = {"data": path, "data_spelling": spelling}
        assert equations(addition_dataset.load("files", **options)) == expected
        name = AdditionBuilder("files", **options).write(tmp_path / "out")
        assert equations(load_dataset(str(tmp_path / "out"), name)) == expected


def test_both_files_are_read_as_asked_and_what_is_left_out_is_counted_once(tmp_path, capsys):
    (tmp_path / "train.txt").write_text("2 7 + 3 4 = 1 6\n9 * 8 = 2 7\n9 - 8 = 1\n")
    (tmp_path / "test.txt").write_text("7 + 8 4 = 1 9\n6 / 2 = 3\n")
    options = {"data_spelling": "reversed", "spaced_digits": True, "only_additions": True}
    splits = addition_dataset.load("files", data=tmp_path, **options)
    assert equations(splits) == ["27+34=61", "7+84=91"]
    err = capsys.readouterr().err
    assert (err.count("left out 2 of 3 rows"), err.count("left out 1 of 2 rows")) == (1, 1)


@pytest.mark.parametrize(
    "unused", [{}, {"spaced_digits": None}, {"data_spelling": "plain", "only_additions": False}]
)
def test_an_unused_way_of_reading_does_not_rename_an_export(sums, unused):
    path = str(sums / "my_train.txt")
    assert repr(split_rule("files", data=path, **unused)) == (
        f"OwnFiles(data={path!r}, test_data=None, test_size=None, validation_size=0, split_seed=0)"
    )


@pytest.mark.parametrize("option", [{"data_spelling": "backwards"}, {"spaced_digits": "no"}])
def test_a_bad_way_of_reading_is_refused_by_name(sums, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        split_rule("files", data=sums, **option)


@pytest.mark.slow
def test_an_edited_file_is_read_again_and_is_another_run(sums, tmp_path):
    settings = {"data": sums, **QUICK, "tokenizer": "number"}
    addition_lab.train(**settings, output_dir=tmp_path / "run")
    (sums / "my_train.txt").write_text("7+7\n")
    with pytest.raises(ValueError, match="other problems than its files have now"):
        addition_lab.train(**settings, output_dir=tmp_path / "run")
    assert rows_of(addition_lab.train(**settings, output_dir=tmp_path / "new"))[0] == "train 7+7"


@pytest.mark.slow
@pytest.mark.parametrize("words", ["--data sums --max_steps 2", "--recipe run/recipe.yaml"])
def test_a_run_resumes_after_its_project_was_moved(command, sums, tmp_path, monkeypatch, words):
    (project := tmp_path / "project").mkdir()
    sums = sums.rename(project / "sums")
    addition_lab.train(data=sums, max_steps=2, output_dir=project / "run")
    (project / "run/all_results.json").unlink()
    monkeypatch.chdir(project.rename(tmp_path / "moved"))
    status, out, err = command("train", *words.split(), "--output_dir", "run")
    assert (status, "Resuming from" in err, "/3 " in out) == (0, True, True)


@pytest.mark.slow
@pytest.mark.parametrize("deleted", ["folder", "file"])
def test_a_finished_run_is_repeated_without_its_files(sums, tmp_path, deleted):
    data = sums if deleted == "folder" else sums / "my_train.txt"
    run = addition_lab.train(data=data, **QUICK, output_dir=tmp_path / "run")
    shutil.rmtree(sums)
    assert addition_lab.train(data=data, **QUICK, output_dir=run.output_dir).results == run.results
    again = addition_lab.train(run.output_dir / "recipe.yaml", output_dir=run.output_dir)
    assert again.results == run.results
    with pytest.raises(ValueError, match="there is no file at"):
        addition_lab.train(data=sums / "typo.txt", **QUICK, output_dir=run.output_dir)


@pytest.mark.slow
def test_a_file_of_the_same_name_is_not_taken_for_a_lost_one(sums, tmp_path):
    run = addition_lab.train(data=sums / "my_train.txt", **QUICK, output_dir=tmp_path / "run")
    shutil.rmtree(sums)
    (tmp_path / "my_train.txt").write_text("5+5\n6+6\n")
    with pytest.raises(ValueError, match="there is no file at"):
        addition_lab.train(run.output_dir / "recipe.yaml", output_dir=tmp_path / "again")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--data SUMS/my_train.txt --test_data SUMS/my_train.txt", "every row of"),
        ("--data SUMS/my_train.txt --test_size 3", "3 different problems, too few"),
        ("--data SUMS/none.txt", "there is no file at"),
        ("--data SUMS/..", "0 files named for train"),
        ("--test_data SUMS/test_2.csv", "two_digit has no test_data"),
    ],
)
def test_files_that_make_no_split_are_refused(command, sums, tmp_path, words, message):
    words = words.replace("SUMS", str(sums)).split()
    status, _, err = command("train", *words, "--output_dir", tmp_path / "run")
    assert (status, message in err, (tmp_path / "run").exists()) == (2, True, False)


def test_evaluate_scores_every_row(command, trained, tmp_path):
    (tmp_path / "x.txt").write_text(f"2+3\n2+3\n10+9\n{'9' * 30}+1\n")
    out = command("evaluate", trained.output_dir, "--data", tmp_path / "x.txt", "--json")[1]
    result = json.loads(out)
    assert (result["correct"], result["samples"], result["unrepresentable"]) == (3, 4, 1)
    assert result["by_digits"]["1"] == {"exact_match": 1, "correct": 2, "samples": 2}


def test_predict_reads_stdin_as_it_would_a_file(command, trained):
    stdin = "A\tB\r\n2\t3\r\n".encode("utf-16")
    assert command("predict", trained.output_dir, stdin=stdin)[:2] == (0, "2+3=5\n")
    assert command("predict", trained.output_dir, "What is 2 plus 3?")[1] == "2+3=5\n"


def test_predict_refuses_a_row_beyond_the_model_before_it_answers(command, tmp_path):
    fresh_adder(Settings(tokenizer="number")).save(tmp_path)
    assert command("predict", tmp_path, stdin=b"1+1\n100+1\n")[:2] == (2, "")
