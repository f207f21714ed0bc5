"""A sweep's folder, which holds a run folder and a log for each run, and the tables of results."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from addition_dataset.validation import InputError
from addition_dataset.writing.atomic import write_whole

from ..config.recipe import SAVED_NAME
from ..config.settings import Settings
from .recorded import FinishedRun, RecordedSettings

TABLE_CSV = "results.csv"
TABLE_MARKDOWN = "results.md"
TABLE_LATEX = "results.tex"
SEEDS_CSV = "seeds.csv"

SEED_SUFFIX = re.compile(r"-seed_([0-9]+)(?=-|$)")


def log_of(run: Path) -> Path:
    return run.with_name(f"{run.name}.log")


def run_folders(root: Path) -> list[Path]:
    """Return the paths of a sweep's runs, including those that failed and left only a log."""
    folders = {recipe.parent for recipe in root.glob(f"*/{SAVED_NAME}")}
    folders |= {log.with_suffix("") for log in root.glob("*-seed_*.log")}
    return sorted(folders, key=lambda path: natural_sort_key(path.name))


def natural_sort_key(name: str) -> tuple[str, str]:
    """Return a sort key that puts seed 2 before seed 10, and 0.003 before 0.01. No names tie."""
    return re.sub("(?<![0-9.])[0-9]+", lambda number: number[0].zfill(12), name), name


def record_failure(run: Path, cause: str, settings: Settings) -> None:
    """Save the cause and the settings beside the run's log, since its folder may not exist."""
    record = {"cause": cause, "settings": settings.saved_values()}
    write_whole(_failure_file(run), json.dumps(record, indent=2, default=str) + "\n")


def forget_failure(run: Path) -> None:
    _failure_file(run).unlink(missing_ok=True)


def read_failure(run: Path) -> tuple[str, Settings] | None:
    try:
        record = json.loads(_failure_file(run).read_bytes())
        return record["cause"], RecordedSettings(record["settings"])
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{_failure_file(run)} is damaged: {error!r}") from None


def _failure_file(run: Path) -> Path:
    return run.with_name(f"{run.name}.failed")


def record_unused(run: Path, names: Sequence[str]) -> None:
    """Save which settings of the grid have no effect on the run, since a report has no plugins."""
    if not names:
        _unused_file(run).unlink(missing_ok=True)
    elif tuple(names) != read_unused(run):
        write_whole(_unused_file(run), " ".join(names) + "\n")


def read_unused(run: Path) -> tuple[str, ...]:
    try:
        return tuple(_unused_file(run).read_text("utf-8", errors="replace").split())
    except FileNotFoundError:
        return ()


def _unused_file(run: Path) -> Path:
    return run.parent / f"{run.name}.unused"


RunT = TypeVar("RunT", bound=FinishedRun)


@dataclass(frozen=True)
class RunEntry(Generic[RunT]):
    """One run in a list of runs. It may be finished, unfinished or failed."""

    path: Path
    name: str
    """A name that is unique in the list."""
    settings: Settings | None = None
    run: RunT | None = None
    cause: str | None = None
    """The reason for the failure, if the run is known to have failed."""
    unused: tuple[str, ...] = ()
    """The settings of its sweep's grid that have no effect on it."""

    @property
    def status(self) -> str:
        if self.run:
            return "finished"
        return "failed" if self.cause else "unfinished"

    def values(self) -> dict[str, Any]:
        """Return the settings by name. If they are not stored, only the seed may be known."""
        if self.settings:
            return self.settings.values()
        named = SEED_SUFFIX.search(self.path.name)
        return {"seed": int(named[1])} if named else {}
