import gc
import os
import shutil
import tempfile
from itertools import islice

import pytest
from stand_in_hub import WRITE_TOKEN, StandInHub
from stand_in_server import StandInServer

# Set before any HuggingFace import, and inherited by every process that a test starts.
HF_HOME = tempfile.mkdtemp(prefix="addition-tests-")
HUB = StandInHub()
os.environ.update(
    HF_ENDPOINT=HUB.url,
    HF_TOKEN=WRITE_TOKEN,
    HF_HUB_CACHE=f"{HF_HOME}/hub",
    HF_HUB_DISABLE_XET="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    no_proxy="127.0.0.1",
    HF_HOME=HF_HOME,
    HF_DATASETS_CACHE=f"{HF_HOME}/datasets",
    HF_HUB_OFFLINE="1",
)
for name in [name for name in os.environ if name.startswith("OPENAI_")]:
    del os.environ[name]
if not os.environ.get("ADDITION_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def pytest_configure():
    """Use threads and memory as a sweep's worker does, which is quickest for small models."""
    from addition_lab.cli import GC_THRESHOLDS
    from addition_lab.training.workers import DEFAULTS

    os.environ.update(DEFAULTS)
    gc.set_threshold(*GC_THRESHOLDS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that need a trained run, and the frozen ones, which cannot be edited."""
    runs = {"trained", "certified", "two_ranks"}
    for item in items:
        if item.path.parent.name == "released" or runs & {*item.fixturenames}:
            item.add_marker(pytest.mark.slow)


def pytest_unconfigure():
    shutil.rmtree(HF_HOME)


@pytest.fixture(autouse=True)
def quick_collections():
    """The Trainer collects garbage for every run, and need not look through the libraries again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A run that has learned the sums of operands up to 10. Tests must not change it."""
    import addition_lab

    return addition_lab.train(
        limit=20,
        max_steps=400,
        per_device_train_batch_size=32,
        eval_steps=200,
        save_steps=200,
        use_cpu=True,
        output_dir=tmp_path_factory.mktemp("trained"),
    )


@pytest.fixture(scope="session")
def certified(tmp_path_factory):
    """A run of `any-length`, from its stored weights. Tests must not change it."""
    from support import ROOT

    import addition_lab
    from addition_lab.solvers.adder import Adder

    folder = tmp_path_factory.mktemp("certified") / "run"
    shutil.copytree(ROOT / "tests/fixtures/any-length", folder)
    Adder.load(folder).save(folder)  # with today's model code
    addition_lab.certify(folder)
    return addition_lab.train(folder / "recipe.yaml", output_dir=folder)


@pytest.fixture
def trained_copy(trained, tmp_path):
    return shutil.copytree(trained.output_dir, tmp_path / "copy")


@pytest.fixture
def no_figures(monkeypatch):
    """Build each figure of a report, but skip rendering it, which takes most of the time."""
    monkeypatch.setattr("addition_lab.reports.figures.files.render", lambda figure: {"png": b""})
    monkeypatch.setattr("addition_lab.reports.figures.files.FIGURES_PER_WORKER", 10**6)


@pytest.fixture
def brief_records(monkeypatch):
    """Cut short a run's certificate, random probe and picture, which have tests of their own."""
    from addition_lab.reports.figures import canvas, files  # noqa: F401 (binds the real `render`)
    from addition_lab.scoring.windows import witnesses

    monkeypatch.setattr(
        "addition_lab.scoring.proof.witnesses", lambda kind: islice(witnesses(kind), 50)
    )
    monkeypatch.setattr("addition_lab.reports.cards.DRAWS", 10)
    monkeypatch.setattr(canvas, "render", lambda *_: {"png": b""})


@pytest.fixture
def hub(monkeypatch):
    """An empty stand-in Hub, with offline mode lifted for it."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the client's waits between retries
    HUB.reset()
    return HUB


@pytest.fixture
def server(monkeypatch):
    """A stand-in for an OpenAI-compatible server, whose model is called `adder`."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # the back-off
    with StandInServer() as running:
        yield running


@pytest.fixture
def sums(tmp_path):
    """A file of twelve problems, from 10+1 to 21+12."""
    (tmp_path / "sums.txt").write_text("".join(f"{n + 9}+{n}\n" for n in range(1, 13)))
    return tmp_path / "sums.txt"


@pytest.fixture
def command(capsys, monkeypatch):
    """Run `addition ...` in this process. Returns its exit status, stdout and stderr."""
    import io

    from addition_lab.cli import main

    def run(*words, stdin=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def forget():
    """Undo every plugin after the test, as a new process would. Tests can also call this."""
    from transformers import CONFIG_MAPPING

    import addition_lab.solvers.modules  # noqa: F401 (registers a config, which must stay)
    from addition_lab.config import plugins

    tables = [table.rows for table in plugins._tables()]
    tables += [plugins.LOADED, plugins.ADDED, CONFIG_MAPPING._extra_content]
    copies = [table.copy() for table in tables]

    def restore():
        for table, copy in zip(tables, copies, strict=True):
            table.clear()
            table.update(copy)

    yield restore
    restore()


@pytest.fixture
def write_plugin(tmp_path, forget):
    def write(source, name="mine.py"):
        (tmp_path / name).write_text(source)
        return tmp_path / name

    return write
