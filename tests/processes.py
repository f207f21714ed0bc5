"""Scripts in processes of their own, without the seconds that each would spend on imports.

They are forked from a server that has imported the libraries, and nothing of this project.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

import psutil

LIBRARIES = [
    "datasets",
    "evaluate",
    "matplotlib.figure",
    "transformers.models.gpt2.modeling_gpt2",
    "transformers.pipelines",
    "transformers.trainer",
]


class Script:
    """`fresh` starts a new interpreter instead, with its own hash seed."""

    def __init__(self, path, arguments=(), environment=(), fresh=False):
        fresh = fresh or "ADDITION_TEST_GPU" in os.environ  # CUDA does not survive a fork
        if not fresh:
            forkserver.set_forkserver_preload(LIBRARIES)
            with patch.dict(os.environ, HF_HUB_OFFLINE="1"):  # which is read on import
                forkserver.ensure_running()
        self.streams = tempfile.TemporaryDirectory()
        argv = [str(word) for word in (path, *arguments)]
        self.process = multiprocessing.get_context("spawn" if fresh else "forkserver").Process(
            target=_run, args=(argv, os.environ | dict(environment), self.streams.name)
        )
        self.process.start()

    def outcome(self):
        """Its exit status, stdout and stderr. It is killed if it takes four minutes."""
        self.process.join(240)
        self.process.kill()
        self.process.join()
        with self.streams as folder:
            return self.process.exitcode, *(Path(folder, name).read_text() for name in "12")


def wait_until_ended(process):
    """Fail unless this psutil process ends within a minute. Nobody may be left to reap it."""
    with suppress(psutil.NoSuchProcess):
        for _ in range(1200):
            if process.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        raise AssertionError(f"{process} is still running")


def _run(argv, environment, streams):
    os.environ.clear()
    os.environ.update(environment)
    if hub := sys.modules.get("huggingface_hub.constants"):
        hub.HF_HUB_OFFLINE = environment["HF_HUB_OFFLINE"] == "1"
    for number in (1, 2):
        os.dup2(os.open(Path(streams, str(number)), os.O_WRONLY | os.O_CREAT), number)
    sys.argv = argv
    runpy.run_path(argv[0], run_name="__main__")
