import csv
import json
import shutil
import statistics
from types import SimpleNamespace

import pytest
from made_up import read_csv
from support import TINY, flags, same_weights, snapshot

import addition_lab
from addition_lab.config.settings import Settings
from addition_lab.training.workers import run_all, slots
from addition_lab.workflows.results import results

SHARED = {key: value for key, value in TINY.items() if key != "n_embd"}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Two seeds that finish, and two whose model cannot be built. Tests must not change it."""
    root = tmp_path_factory.mktemp("sweep")
    options = {"grid": {"n_positions": [2, 32]}, **SHARED, "n_embd": 16, "given": "=1+1 | <b>"}
    standings = addition_lab.sweep("original-digit", [0, 1], output_dir=root, **options)
    return root, options, standings


@pytest.mark.slow
def test_it_carries_on_past_a_failure_and_tabulates_every_seed(swept):
    root, _, standings = swept
    assert [path.name for path in standings.failed] == [
        f"original-digit-n_positions_2-seed_{seed}" for seed in (0, 1)
    ]
    scores = [json.loads(path.read_text())["test_exact_match"] for path in root.glob("*/all_res*")]
    failed, finished = csv.DictReader((root / "results.csv").open())
    assert (failed["finished"], failed["unfinished"], finished["finished"]) == ("0", "2", "2")
    assert [float(finished[f"test_exact_match_{how}"]) for how in ("median", "min", "max")] == (
        pytest.approx([statistics.mean(scores), min(scores), max(scores)])
    )
    assert finished["steps_median"] == "20"
    assert finished["given"] == "'=1+1 | <b>"
    assert (root / "results.md").read_text().splitlines()[-1].endswith("1 &#124; &#60;b&#62; |")


@pytest.mark.slow
def test_it_writes_a_row_for_each_seed_as_results_gives_it(swept):
    rows = read_csv(swept[0] / "seeds.csv")
    assert [(row["n_positions"], row["seed"], row["status"]) for row in rows] == [
        ("2", "0", "failed"),
        ("2", "1", "failed"),
        ("32", "0", "finished"),
        ("32", "1", "finished"),
    ]
    assert rows[0]["cause"] in (swept[0] / f"{rows[0]['run']}.log").read_text()
    assert (bool(rows[0]["cause"]), rows[0]["test_exact_match"]) == (True, "")
    frame = results(swept[0])
    assert list(frame.columns) == [*rows[0], "folder"]
    for column in ("run", "status", "n_positions", "seed"):
        assert frame[column].astype(str).tolist() == [row[column] for row in rows]
    assert r"Given: =1+1 \textbar{} \textless{}b" in (swept[0] / "results.tex").read_text()


@pytest.mark.slow
def test_a_failure_is_forgotten_once_its_run_is_tried_again(swept, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    copy = shutil.copytree(swept[0], tmp_path / "copy")
    monkeypatch.setattr("addition_lab.workflows.sweep.run_all", interrupt)
    with pytest.raises(KeyboardInterrupt):
        addition_lab.sweep("original-digit", [0], output_dir=copy, **swept[1])
    assert results(copy)["status"].tolist()[:2] == ["unfinished", "failed"]


@pytest.mark.slow
def test_a_shard_resumes_its_broken_run_and_leaves_the_rest(swept, tmp_path):
    root, options, _ = swept
    copy = shutil.copytree(root, tmp_path / "copy")
    finished, broken = sorted(copy.glob("*_32-seed_?"))
    for name in ("all_results.json", "model.safetensors", "checkpoint-20/optimizer.pt"):
        (broken / name).unlink()
    before = snapshot(finished)
    for shard in ("2/4", "3/4"):
        result = addition_lab.sweep(
            "original-digit", [0, 1], output_dir=copy, shard=shard, **options
        )
        assert (result.failed, (broken / "all_results.json").exists()) == ([], shard == "3/4")
    assert "Resuming from" in broken.with_name(f"{broken.name}.log").read_text()
    assert same_weights(broken, root / broken.name)
    assert snapshot(finished) == before


@pytest.mark.slow
def test_a_run_with_other_settings_fails_and_is_not_counted(swept, command, tmp_path):
    copy = shutil.copytree(swept[0], tmp_path / "copy")
    words = ["--recipes", "original-digit", "--grid", "n_positions=32", *flags(SHARED)]
    status, out, err = command("sweep", *words, "--output_dir", copy)
    assert (status, "0 of 1" in out, "n_embd is 16 there" in err) == (1, True, True)
    assert (copy / "results.csv").read_text() == (swept[0] / "results.csv").read_text()


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_one_damaged_run_does_not_hide_the_others(swept, command, tmp_path):
    copy = shutil.copytree(swept[0], tmp_path / "copy")
    next(copy.glob("*/model.safetensors")).write_text("xx")
    status, _, err = command("report", copy)
    assert (status, "model.safetensors is damaged" in err) == (0, True)
    assert '<td data-column="seeds">1 of 2</td>' in (copy / "report.html").read_text()
    options = swept[1] | {"grid": {"n_positions": [32]}}
    assert len(addition_lab.sweep("original-digit", [0, 1], output_dir=copy, **options).failed) == 1


@pytest.mark.slow
def test_its_report_names_the_failures(swept, tmp_path):
    report = addition_lab.report(shutil.copytree(swept[0], tmp_path / "copy"))
    assert "Failed or unfinished: original-digit-n_positions_2-seed_0" in report.path.read_text()
    assert {"original-digit-n_positions_32/map", "by-n_positions"} <= report.figures.keys()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--grid n_layr=1,2", "the nearest is 'n_layer'"),
        ("--grid n_layer=1,0", "n_layer should be greater"),
        ("--grid format=revrsed", "the nearest is 'reversed'"),
        ("--grid n_layer", "as in n_layer=1,2"),
        ("--grid n_layer=", "not 0"),
        ("--grid seed=1,2", "its own seed"),
        ("--grid n_layer=1,2 --n_layer 3", "both in the grid"),
        ("--shard 2/2", "I from 0 to N-1"),
        ("--jobs 0", "jobs must be"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_run(command, tmp_path, words, message):
    words = ["--recipes", "original-digit", *words.split(), "--output_dir", tmp_path / "x"]
    status, _, err = command("sweep", *words)
    assert (status, message in err, (tmp_path / "x").exists()) == (2, True, False)


@pytest.mark.slow
def test_a_worker_trains_each_run_as_a_fresh_process_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("evaluate", "yaml"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the user has run')")
    for name, line in [("first", "bf16: true\narchitecture: llama"), ("second", "seed: 0")]:
        (tmp_path / f"{name}.yaml").write_text(line)
    standings = addition_lab.sweep(["first.yaml", "second.yaml"], **TINY, jobs=1, output_dir="x")
    assert standings.failed == []
    assert same_weights("x/second-seed_0", addition_lab.train(**TINY).output_dir)
    assert "llama" not in (tmp_path / "x/second-seed_0.log").read_text()


def test_one_gpu_that_is_not_cuda_gets_one_worker(monkeypatch):
    monkeypatch.setattr("torch.accelerator.is_available", lambda: True)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(8), raising=False)
    assert [len(slots(None, [Settings(use_cpu=each)])) for each in (False, True)] == [1, 8]


def test_workers_take_the_visible_gpus_in_turn(monkeypatch):
    monkeypatch.setattr("torch.accelerator.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in slots(3, [Settings()])] == ["4", "7", "4"]


@pytest.mark.parametrize(
    ("cores", "gigabytes", "gpu_gigabytes", "settings", "on_each_gpu"),
    [
        (64, 500, 80, {}, 8),
        (6, 500, 80, {}, 3),
        (1, 500, 80, {}, 1),
        (64, 13, 80, {}, 2),
        (64, 500, 10, {}, 3),
        (64, 500, 16, {"n_layer": 12, "n_embd": 768}, 1),
        (64, 500, 80, {"pretrained": "any/model"}, 1),
    ],
)
def test_a_gpu_gets_as_many_runs_as_cores_and_memory_allow(
    monkeypatch, cores, gigabytes, gpu_gigabytes, settings, on_each_gpu
):
    gpu = SimpleNamespace(total_memory=gpu_gigabytes * 10**9)
    monkeypatch.setattr("torch.accelerator.is_available", lambda: True)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.get_device_properties", lambda index: gpu)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(cores), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=gigabytes * 1e9))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    workers = slots(None, [Settings(), Settings(**settings)])
    assert [slot["CUDA_VISIBLE_DEVICES"] for slot in workers] == ["0", "1"] * on_each_gpu


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gpus", "error", "tries", "failed"),
    [
        ("000", "CUDA error: CUDA-capable device(s) is/are busy or unavailable", 3, 0),
        ("000", "CUDA error: an illegal memory access was encountered", 1, 1),
        ("012", "CUDA error: out of memory", 1, 1),
    ],
)
def test_only_a_run_that_found_a_shared_gpu_full_is_tried_again(
    monkeypatch, tmp_path, gpus, error, tries, failed
):
    """Every worker but the last fails, with a hint after the error as torch prints it."""
    worker = (
        "import os, sys; input(); print('tried', file=open(os.environ['TRIES'], 'a'), flush=True)\n"
        f"sys.exit(os.environ['FAILS'] and {error!r} + '\\nFor debugging...' or print(0))"
    )
    monkeypatch.setattr("addition_lab.training.workers.START", worker)
    environments = [
        {"CUDA_VISIBLE_DEVICES": gpu, "FAILS": fails, "TRIES": str(tmp_path / "tries")}
        for gpu, fails in zip(gpus, ["yes", "yes", ""], strict=True)
    ]
    outcomes = list(run_all({tmp_path / "run": []}, environments))
    assert outcomes == [(tmp_path / "run", error if failed else None)]
    assert (tmp_path / "tries").read_text().count("tried") == tries
