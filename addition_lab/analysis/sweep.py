"""Train recipes × a grid of settings × seeds, each in a folder and a process of its own."""

import hashlib
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from addition_dataset.rule import whole_number

from ..plugins import Plugins, load_plugins, plugin_flags
from ..recipe import resolve
from ..run_folder import RunFolder
from ..settings import Settings
from ..training.summary import Run
from .standings import Standings
from .workers import log_of, run_all, slots

MAX_RUNS = 10_000
MAX_JOBS = 1_024


def sweep(
    recipes: str | Path | Sequence[str | Path],
    seeds: Iterable[int] = (0,),
    *,
    output_dir: str | os.PathLike[str],
    grid: Mapping[str, Sequence[Any]] | None = None,
    jobs: int | None = None,
    shard: str | None = None,
    plugin: Plugins = None,
    trust_remote_code: bool = False,
    **settings: Any,
) -> Standings:
    """Train every combination that is not finished yet, and return the table of them all.

    `grid` gives each setting's values, and `settings` hold for every run. `shard="2/8"` takes the
    third eighth of the runs. A failed run is reported, and listed in the result's `failed`.
    """
    load_plugins(plugin)
    if jobs is not None:
        whole_number("jobs", jobs, 1, MAX_JOBS)
    root = Path(output_dir).expanduser()
    recipes = [recipes] if isinstance(recipes, str | Path) else recipes
    cells = _cells(recipes, list(seeds), grid or {}, settings, root)
    commands, failed = {}, []
    for folder in list(cells)[_shard(shard)]:
        resolved, words = cells[folder]
        try:
            RunFolder(folder).check(resolved)
            if RunFolder(folder).finished:
                Run.read(RunFolder(folder))  # refuses a damaged one
            else:
                commands[folder] = words + ["--trust_remote_code"] * trust_remote_code
        except ValueError as error:
            print(f"{folder.name} failed: {error}", file=sys.stderr)
            failed.append(folder)

    # A table of other runs must not give way to one of refusals.
    keeps_its_table = bool(failed)
    if commands:
        from ..training.model import require_known_names

        for folder in commands:
            require_known_names(cells[folder][0])
        root.mkdir(parents=True, exist_ok=True)
        workers = slots(jobs, use_cpu=all(cells[folder][0].use_cpu for folder in commands))
        print(f"Runs to train: {len(commands)}, up to {len(workers)} at a time", file=sys.stderr)
        with closing(run_all(commands, workers)) as outcomes:
            for count, (folder, cause) in enumerate(outcomes, start=1):
                outcome = f"failed: {cause} (see {log_of(folder)})" if cause else "finished"
                print(f"[{count}/{len(commands)}] {folder.name} {outcome}", file=sys.stderr)
                failed += [folder] if cause else []
    standings = Standings.of(cells, failed)
    if not (keeps_its_table and (root / "results.csv").exists()):
        RunFolder(root).write("results.csv", standings.csv())
        RunFolder(root).write("results.md", standings._repr_markdown_())
    return standings


def _cells(
    recipes: Sequence[str | Path],
    seeds: list[int],
    grid: Mapping[str, Sequence[Any]],
    settings: dict[str, Any],
    root: Path,
) -> dict[Path, tuple[Settings, list[str]]]:
    """Each run's folder, settings and command. A bad setting is refused before any run starts."""
    if taken := {"seed", "output_dir", "hub_model_id"}.intersection([*grid, *settings]):
        raise ValueError(f"a sweep gives each run its own {min(taken)}")
    if twice := grid.keys() & settings.keys():
        raise ValueError(f"{min(twice)} is both in the grid and set for every run")
    if lone := [name for name, values in grid.items() if isinstance(values, str | int | float)]:
        raise ValueError(f"the grid needs a list of values for {lone[0]}")
    axes = [recipes, *grid.values(), seeds]
    if not 0 < (count := math.prod(map(len, axes))) <= MAX_RUNS:
        raise ValueError(f"a sweep has from 1 to {MAX_RUNS:,} runs, not {count:,}")
    cells: dict[Path, tuple[Settings, list[str]]] = {}
    for recipe, *values, seed in product(*axes):
        chosen = settings | dict(zip(grid, values, strict=True)) | {"seed": seed}
        resolved, _ = resolve(recipe, chosen)
        varied = "".join(_label(name, getattr(resolved, name)) for name in grid)
        folder = root / f"{Path(recipe).stem}{varied}-seed_{resolved.seed}"
        if folder in cells and resolved.changes_from(cells[folder][0]):
            raise ValueError(f"two different runs would share {folder}; rename one recipe")
        named = [f"--recipe={recipe}", f"--output_dir={folder}", *plugin_flags(resolved)]
        cells[folder] = resolved, ["train", "--disable_tqdm=true", *named, *_flags(chosen)]
    return cells


def _label(name: str, value: Any) -> str:
    """`-n_layer_2`. A value that is no plain word is abridged, and told apart by a hash."""
    if not re.fullmatch(r"[\w.-]{1,30}", text := str(value), re.ASCII):
        words = "_".join(re.findall("[A-Za-z0-9]+", text))[-24:]
        text = f"{words}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
    return f"-{name}_{text}"


def _flags(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            value = json.dumps(value)
        elif isinstance(value, list | tuple):
            value = " ".join(map(str, value))
        if value is not None:
            yield f"--{name}={value}"


def _shard(shard: str | None) -> slice:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", shard or "0/1")
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError(f"shard takes I/N, with I from 0 to N-1, not {shard!r}")
    return slice(int(match[1]), None, int(match[2]))
