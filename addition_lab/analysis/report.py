"""One HTML page on a run or a sweep, which needs no other file and runs no script."""

import base64
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import pyarrow.parquet as pq

from ..markup import percent, shorten
from ..plugins import Plugins, load_plugins
from ..recipe import SAVED_NAME, dump_recipe
from ..run_folder import HISTORY, PREDICTIONS, RunFolder
from ..scoring.adder import Adder
from ..training.summary import Run
from . import pictures
from .coverage import audit_rows
from .figures.rows import Rows
from .mistakes import marked_digits, sort_mistakes
from .standings import Standings

PAGE = "report.html"
FIGURES = "figures"
MAX_DETAILED = 24


@dataclass(frozen=True)
class Report:
    path: Path
    figures: dict[str, Path] = field(repr=False)
    """Each image by name: `map` for a run, `NAME/map` for a row of a sweep."""


def report(
    folder: str | os.PathLike[str], *, plugin: Plugins = None, trust_remote_code: bool = False
) -> Report:
    """Write `report.html` and `figures/` into a run's folder, or a folder of runs."""
    load_plugins(plugin)
    root = Path(folder).expanduser()
    page: dict[str, Any] = {"title": root.resolve().name, "comparisons": [], "standings": None}
    if (root / SAVED_NAME).is_file():
        runs = {"": Run.read(RunFolder(root))}
    else:
        standings = Standings.of(_run_folders(root))
        if not (groups := [group for group in standings.groups if group.runs]):
            raise ValueError(f"there is no finished run in {root}")
        runs = {group.name: group.typical() for group in groups[:MAX_DETAILED]}
        whole = [g for g in groups if all((r.output_dir / PREDICTIONS).is_file() for r in g.runs)]
        page |= {"standings": standings, "left_out": len(groups) - len(runs)}
        page["comparisons"] = list(pictures.comparisons(whole, _rows))
    page["runs"] = {name: _describe(run, trust_remote_code) for name, run in runs.items()}

    images = {picture.name: picture for picture in page["comparisons"]}
    for name, run in page["runs"].items():
        every = [*run["main"], *run["breakdowns"], *run["history"], *run["inside"]]
        images |= {f"{name}/{picture.name}".lstrip("/"): picture for picture in every}
    paths = {name: root / FIGURES / f"{name}.png" for name in images}
    for name, path in paths.items():
        RunFolder(path.parent).write(path.name, images[name].png)
    RunFolder(root).write(PAGE, _template().render(page))
    return Report(root / PAGE, paths)


def _run_folders(root: Path) -> list[Path]:
    """A run of a sweep that failed before it had a folder has left a log."""
    if not root.is_dir():
        raise ValueError(f"there is no run or sweep at {root}")
    folders = {recipe.parent for recipe in root.glob(f"*/{SAVED_NAME}")}
    folders |= {log.with_suffix("") for log in root.glob("*-seed_*.log")}
    return sorted(folders, key=lambda path: re.sub("[0-9]+", lambda n: n[0].zfill(12), path.name))


def _rows(run: Run) -> Rows:
    try:
        return Rows(pq.read_table(run.output_dir / PREDICTIONS))
    except (ValueError, KeyError) as error:
        raise ValueError(f"{run.output_dir / PREDICTIONS} is damaged: {error}") from None


def _describe(run: Run, trust_remote_code: bool) -> dict[str, Any]:
    """The template's values for one run. What its folder has no data for stays empty."""
    folder = RunFolder(run.output_dir)
    parts: dict[str, Any] = {
        name: [] for name in ("main", "breakdowns", "history", "inside", "mistakes")
    }
    parts |= {"run": run, "recipe": dump_recipe(run.settings), "audit": run.audit()}
    if (folder.path / HISTORY).is_file():
        state = folder.read_json(HISTORY)
        if "log_history" not in state:
            raise ValueError(f"{folder.path / HISTORY} is damaged: it has no log_history")
        parts["history"] = list(pictures.history_pictures(state["log_history"]))
    if not (folder.path / PREDICTIONS).is_file():
        return parts
    rows = _rows(run)
    parts["main"], parts["breakdowns"] = [pictures.main_picture(rows)], [*pictures.breakdowns(rows)]
    parts["mistakes"] = sort_mistakes(rows.table)
    try:
        adder = Adder.load(folder.path, trust_remote_code=trust_remote_code)
    except ValueError as error:
        print(f"The inside of {folder.path} is left out: {error}", file=sys.stderr)
        return parts
    parts["inside"] = list(pictures.inside_pictures(adder, rows))
    if not parts["audit"]:  # the run is older than audits
        train, test = (rows.table.filter(rows.splits[split]) for split in ("train", "test"))
        parts["audit"], _ = audit_rows(train, test, adder.format, adder.tokenizer)
    return parts


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["marked_digits"] = marked_digits
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "percent": percent,
        "shorten": shorten,
    }
    return environment.get_template("report.html.jinja")
