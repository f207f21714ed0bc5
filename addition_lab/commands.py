"""What each command does and prints. Results go to stdout, and all else to stderr."""

import csv
import json
import os
import sys
from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Any

from addition_dataset.files import WRITERS, write_files
from addition_dataset.problem_files import read_stream
from addition_dataset.reading import read_problem
from addition_dataset.splits import config_name, split_rule

from . import training
from .analysis import audit as auditing
from .analysis import sweep as sweeping
from .certificate import Certificate
from .markup import percent, shorten
from .recipe import SAVED_NAME, descriptions
from .run_folder import CARD
from .settings import SPLIT_OPTIONS


def train(**settings: Any) -> None:
    run = training.train(**settings)
    if training.is_main_process():
        print(run)
    # torch is not imported if the run was already finished.
    if (
        "RANK" in os.environ
        and (torch := sys.modules.get("torch"))
        and torch.distributed.is_initialized()
    ):
        torch.distributed.destroy_process_group()


def predict(model: str, problems: list[str], **options: Any) -> None:
    if not problems and sys.stdin.isatty():
        print("One problem per line, such as 27+34. End with Ctrl-D.", file=sys.stderr)
    parsed = [read_problem(text) for text in problems] or read_stream(sys.stdin.buffer, "stdin")

    from .scoring import api

    answers = api.predict(model, map(str, parsed), **options)
    for problem, answer in zip(parsed, answers, strict=True):
        print(f"{problem}={answer or '?'}")


def evaluate(model: str, dataset: str | None, as_json: bool, **options: Any) -> None:
    if dataset:  # refuses before torch is imported
        split_rule(dataset, **{name: options.get(name) for name in SPLIT_OPTIONS})

    from .scoring import api

    result = api.evaluate(model, dataset, **options)
    if as_json:
        print(json.dumps(result))
        return
    by_length = {f"  length {int(n):,}:": each for n, each in result.get("by_digits", {}).items()}
    for label, score in ({"exact match": result} | by_length).items():
        print(
            f"{label} {percent(score['exact_match'])} ({score['correct']:,}/{score['samples']:,})"
        )
    if result["unrepresentable"]:
        print(f"{result['unrepresentable']:,} rows are beyond this model, and count as wrong")
    if result["seen_in_training"]:
        print(f"{result['seen_in_training']:,} rows were in this model's training split")
    if result.get("unanswered"):
        print(f"{result['unanswered']:,} outputs hold no finished answer, and count as wrong")
    if "prompt" in result:
        print(f"A prompt: {shorten(result['prompt'], 2000)!r}")


def certify(model: str, as_json: bool) -> int:
    from .scoring import api

    result = api.certify(model)
    certificate = Certificate(**result)
    if certificate.status == "undecided":
        print(certificate.verdict(), file=sys.stderr)
    elif not as_json:
        print(certificate.verdict())
    if as_json or certificate.windows:
        print(json.dumps(result) if as_json else certificate.figures())
    return {"certified": 0, "counterexample": 1, "undecided": 2}[certificate.status]


def audit(as_json: bool, **settings: Any) -> None:
    found = auditing.audit(**settings)
    print(json.dumps(asdict(found) | {"verdict": found.verdict()}) if as_json else found)


def sweep(grid: list[str], **options: Any) -> int:
    values: dict[str, list[str]] = {}
    for axis in grid:
        name, equals, listed = axis.partition("=")
        if not equals or (name := name.replace("-", "_")) in values:
            raise ValueError(f"--grid takes each setting once, as in n_layer=1,2, not {axis!r}")
        values[name] = next(csv.reader([listed], quotechar="'", skipinitialspace=True), [])
    standings = sweeping.sweep(grid=values, **options)
    print(standings)
    if standings.failed:
        print(f"Failed: {', '.join(path.name for path in standings.failed)}", file=sys.stderr)
    return int(bool(standings.failed))


def report(folder: Path, trust_remote_code: bool) -> None:
    if not folder.expanduser().is_dir():  # refuses before torch is imported
        raise ValueError(f"there is no run or sweep at {folder}")

    from .analysis import report as reporting

    print(reporting.report(folder, trust_remote_code=trust_remote_code).path)


def recipes() -> None:
    lines = descriptions()
    for name, description in lines.items():
        print(f"{name:{max(map(len, lines))}}  {description}")


def data(
    datasets: list[str] | None, output_dir: str | None, file_format: str | None, **options: Any
) -> None:
    if file_format and not output_dir:
        raise ValueError("--file_format needs --output_dir")
    names = datasets or ["files" if options["data"] else "two_digit"]
    rules = {name: split_rule(name, **options) for name in names}
    for rule in rules.values():
        rule.check()

    for name, rule in rules.items():
        print(rule)
        config = config_name(name, rule)
        if output_dir and file_format in WRITERS:
            for path in write_files(rule, Path(output_dir, config), file_format):
                print(f"  {path}")
            continue
        for split in rule.splits:
            rows = enumerate(rule.problems(split), start=1)
            ends = next(rows), *deque(rows, maxlen=1)
            first, last = (
                shorten(str(problem.row()["text"])) for _, problem in (ends[0], ends[-1])
            )
            print(f"  {split}: {ends[-1][0]:,} rows, from {first} to {last}")
        if output_dir:
            from addition_dataset.export import write_config

            write_config(Path(output_dir), config, rule)
            print(f"  open with load_dataset({output_dir!r}, {config!r})")


def push(
    folder: Path | None, datasets: list[str] | None, repo_id: str, private: bool, **options: Any
) -> None:
    if (folder is None) == (datasets is None):
        raise ValueError("name either a folder or --dataset")
    if folder and any(value is not None for value in options.values()):
        raise ValueError("split options need --dataset; a folder is published as it is")
    is_run = folder and (folder / SAVED_NAME).is_file()
    if folder and not (is_run or ((folder / CARD).is_file() and (folder / "data").is_dir())):
        raise ValueError(f"{folder} is neither a run folder nor the output of `addition data`")

    from .hub.push import push_datasets, push_export, push_run
    from .hub.repository import Repository

    repository = Repository(repo_id, "model" if is_run else "dataset", private)
    if folder is None:
        push_datasets(datasets or [], options, repository)
    else:
        (push_run if is_run else push_export)(folder, repository)
    print(repository.url)
