"""Turn pictures into files, on several cores if there are many."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress

import psutil

from ..markup import csv_table
from .canvas import Picture, new_figure, render

# Starting a worker takes about as long as rendering five figures.
FIGURES_PER_WORKER = 16


def files_of(pictures: Collection[Picture]) -> Iterator[dict[str, bytes]]:
    """Yield each picture in every file format, and its data as CSV, each by its suffix.

    A worker gets only a matplotlib figure, so it needs neither torch nor the user's plugins.
    """
    figures = (new_figure(picture.fill, picture.size) for picture in pictures)
    rendered = map(render, figures)
    if (workers := len(pictures) // FIGURES_PER_WORKER) > 1:
        from joblib import Parallel, cpu_count, delayed

        parallel = Parallel(
            min(workers, cpu_count()),
            backend="loky",  # Threads would share matplotlib's settings.
            return_as="generator",
            initializer=_end_with,
            initargs=(os.getpid(),),
        )
        rendered = parallel(map(delayed(render), figures))
    for picture, images in zip(pictures, rendered, strict=True):
        yield images | {"csv": csv_table(picture.records).encode()}


def _end_with(parent: int) -> None:
    """End this worker when its parent ends. After `kill -9`, it would otherwise wait for ever."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent).wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
