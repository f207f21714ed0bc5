"""Clocks and memory gauges."""

import statistics
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

# A benchmark's ratios by name, and the figures behind them.
Outcome = tuple[dict[str, float], dict[str, Any]]


def side_by_side(*works: Callable[[], Any], rounds: int) -> tuple[list[float], list[Any]]:
    """Each work's median seconds and last result. They take turns, so that drift hits all alike."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds):
        results = []
        for work, times in zip(works, seconds, strict=True):
            start = time.perf_counter()
            results.append(work())
            times.append(time.perf_counter() - start)
    return [round(statistics.median(times), 4) for times in seconds], results


def megabytes_above_now(work: Callable[[], Any]) -> float:
    """The peak of resident memory during `work`, sampled each millisecond, less that before it."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.001):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return round((max(samples) - samples[0]) / 1e6, 1)


def require(holds: bool, claim: str) -> None:
    if not holds:
        raise SystemExit(f"The comparison is void, for this is false: {claim}")
