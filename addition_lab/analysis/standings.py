"""Runs that differ only in their seed, and the table of their medians and ranges."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from ..markup import aligned, csv_table, markdown_table, percent
from ..run_folder import RunFolder
from ..training.summary import Run

SEED_SUFFIX = re.compile(r"-seed_[0-9]+(?=-|$)")


@dataclass
class Group:
    name: str
    runs: list[Run] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)

    def takes(self, run: Run | None) -> bool:
        if not (run and self.runs):
            return True
        return run.settings.changes_from(self.runs[0].settings).keys() <= {"seed"}

    def values(self, key: str) -> list[float]:
        return [run.results[key] for run in self.runs]

    def typical(self) -> Run:
        """The run with the median test score, or the worse of the two in the middle."""
        ranked = sorted(self.runs, key=lambda run: run.results["test_exact_match"])
        return ranked[(len(ranked) - 1) // 2]

    def seeds(self) -> str:
        return f"{len(self.runs)} of {len(self.runs) + len(self.unfinished)}"


@dataclass(frozen=True)
class Standings:
    """Printing it gives the table."""

    groups: list[Group]
    failed: list[Path]
    """The runs that this sweep could not train."""

    @classmethod
    def of(cls, folders: Iterable[Path], failed: Iterable[Path] = ()) -> "Standings":
        groups: list[Group] = []
        refused = set(failed)
        for path in folders:
            name, run = SEED_SUFFIX.sub("", path.name), None if path in refused else _read(path)
            group = next(
                (group for group in groups if group.name == name and group.takes(run)), None
            )
            if not group:
                groups.append(group := Group(name))
            if run:
                group.runs.append(run)
            else:
                group.unfinished.append(path)
        # Like names do not make like runs. Such groups go by their first run's folder.
        names = Counter(group.name for group in groups)
        for group in groups:
            if names[group.name] > 1:
                group.name = group.runs[0].output_dir.name
        return cls(groups, sorted(refused))

    @property
    def unfinished(self) -> list[Path]:
        return [path for group in self.groups for path in group.unfinished]

    def table(self) -> list[list[str]]:
        rows = [["run", "seeds", "train", "test", "parameters", "steps", "seconds", "given"]]
        for group in self.groups:
            cells = [""] * 6
            if group.runs:
                cells = [spread(group.values(f"{s}_exact_match")) for s in ("train", "test")]
                costs = ("parameters", "steps", "train_seconds")
                cells += [f"{median(group.values(key)):,.0f}" for key in costs]
                cells += [group.runs[0].settings.given]
            rows.append([group.name, group.seeds(), *cells])
        return rows

    def csv(self) -> str:
        """With each number in a cell of its own, and scores from 0 to 1."""
        summaries: dict[str, Callable[[list[float]], float]] = {
            "median": median,
            "min": min,
            "max": max,
        }
        columns = [(f"{s}_exact_match", how) for s in ("train", "test") for how in summaries]
        columns += [(key, "median") for key in ("parameters", "steps", "train_seconds")]
        rows = [["run", "given", "finished", "unfinished", *map("_".join, columns)]]
        for group in self.groups:
            given = group.runs[0].settings.given if group.runs else ""
            counts = [str(len(group.runs)), str(len(group.unfinished))]
            numbers = [
                f"{summaries[how](group.values(key)):.12g}" if group.runs else ""
                for key, how in columns
            ]
            rows.append([group.name, given, *counts, *numbers])
        return csv_table(rows)

    def __str__(self) -> str:
        return aligned(self.table())

    def _repr_markdown_(self) -> str:
        return markdown_table(self.table()) + "\n"


def _read(path: Path) -> Run | None:
    try:
        return Run.read(RunFolder(path)) if RunFolder(path).finished else None
    except ValueError as error:
        print(error, file=sys.stderr)
        return None


def spread(shares: list[float]) -> str:
    """The median and range: `28.91% (25.68–32.91)`."""
    middle, low, high = (percent(f(shares)).replace("100.00", "100") for f in (median, min, max))
    return middle if len(shares) == 1 else f"{middle} ({low[:-1]}–{high[:-1]})"
