"""Which figures a run or a sweep has data for, each with its caption."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from addition_dataset.problems import Problem

from ..markup import percent
from ..scoring.adder import Adder
from .figures import curves, inside, maps
from .figures.canvas import SIZE, png
from .figures.rows import Rows, shares
from .standings import Group

LENGTH = "digits of the longer operand"
MAX_LINES = 24


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes


def _picture(
    name: str, caption: str, draw: Callable[..., Any], *data: Any, rows: int = 1
) -> Picture:
    size = SIZE[0], SIZE[1] + 0.2 * (rows - 1)
    return Picture(name, caption, png(lambda figure: draw(figure.subplots(), *data), size))


def main_picture(rows: Rows) -> Picture:
    """The map, or accuracy by length where the test is far outside training."""
    if not rows.operands:
        return _by_length(rows)
    score = percent(rows.correct[rows.splits["test"]].mean())
    return _picture(
        "map",
        f"Its answers to a + b, white where none was asked. On the test: {score}.",
        maps.operand_map,
        rows,
    )


def _by_length(rows: Rows) -> Picture:
    return _picture("length", "Accuracy by length.", curves.by_count, rows, rows.lengths, LENGTH)


def breakdowns(rows: Rows) -> Iterator[Picture]:
    if rows.operands:
        yield _by_length(rows)
    yield _picture(
        "carries", "Accuracy by carries.", curves.by_count, rows, rows.carries, "carries"
    )
    caption = f"Single digits of the answer, up to place {curves.MAX_PLACES}."
    yield _picture("place", caption, curves.by_place, rows)
    caption = "Percent right by both lengths: of the test rows, in a cell that has any."
    yield _picture("lengths", caption, maps.length_map, rows)


def history_pictures(history: curves.History) -> Iterator[Picture]:
    if any("loss" in entry for entry in history):
        yield _picture("loss", "Loss on the answer tokens.", curves.loss, history)
    if any("eval_test_exact_match" in entry for entry in history):
        yield _picture("accuracy", "Accuracy during training.", curves.accuracy, history)


def inside_pictures(adder: Adder, rows: Rows) -> Iterator[Picture]:
    if embedded := inside.number_embeddings(adder):
        yield _picture("embeddings", "The embeddings of the numbers.", inside.embeddings, *embedded)
    # A short sum with a carry, from the test if that has one.
    short = rows.lengths <= 4
    rank = 4 * short + 2 * rows.splits["test"] + (rows.carries > 0)
    best = np.flatnonzero(rank == rank.max())
    row = rows.table.slice(best[len(best) // 2], 1).to_pylist()[0]
    if short.any() and row["output"]:
        for pattern in inside.attention_on(adder, Problem(row["a"], row["b"])):
            caption = (
                f"Attention on {row['a']}+{row['b']}: layer {pattern.layer}, mean of its heads."
            )
            yield _picture(f"attention-{pattern.layer}", caption, inside.attention, pattern)


def comparisons(groups: list[Group], rows_of: Callable[[Any], Rows]) -> Iterator[Picture]:
    by_length: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for group in groups[:MAX_LINES]:
        for rows in map(rows_of, group.runs):
            test = rows.splits["test"]
            lengths, bins = np.unique(rows.lengths[test], return_inverse=True)
            right = shares(bins, rows.correct[test], len(lengths))
            for length, share in zip(lengths.tolist(), right, strict=True):
                by_length[group.name][length].append(share)
    caption = "Test accuracy by {}: the median and range of the seeds."
    if len({length for points in by_length.values() for length in points}) > 1:
        data = by_length, LENGTH
        yield _picture(
            "length", caption.format("length"), curves.across_runs, *data, rows=len(by_length)
        )
    if by_size := _by_training_size(groups):
        data = by_size, "training rows"
        yield _picture(
            "size", caption.format("training size"), curves.across_runs, *data, rows=len(by_size)
        )


def _by_training_size(groups: list[Group]) -> dict[str, dict[int, list[float]]]:
    """A line for each set of groups that differ in `train_size` alone."""
    lines: list[list[Group]] = []
    for group in groups:
        settings = group.runs[0].settings
        for line in lines:
            if settings.changes_from(line[0].runs[0].settings).keys() - {"seed"} == {"train_size"}:
                line.append(group)
                break
        else:
            lines.append([group])
    return {
        line[0].name.replace(f"-train_size_{line[0].runs[0].settings.train_size}", ""): {
            group.runs[0].results["train_samples"]: group.values("test_exact_match")
            for group in line
        }
        for line in lines[:MAX_LINES]
        if len(line) > 1
    }
