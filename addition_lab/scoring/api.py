"""`predict`, `evaluate` and `certify`, as the package exports them."""

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

import addition_dataset
from addition_dataset.problems import Problem
from addition_dataset.reading import read_problem
from addition_dataset.splits import split_rule
from addition_dataset.tables import tables

from ..certificate import Certificate
from ..hub.fetch import find_run
from ..plugins import Plugins, load_plugins
from ..prompting import Prompting
from ..run_folder import RunFolder
from ..settings import Settings, require_known
from .adder import Adder
from .loading import load_pretrained
from .prompted import Prompted
from .proof import prove
from .seen import seen_in_training

Model = str | os.PathLike[str]

BATCH_SIZE = Settings().per_device_eval_batch_size
PROMPTING = [field.name for field in fields(Prompting)]


def predict(
    model: Model,
    problems: str | Iterable[str],
    *,
    plugin: Plugins = None,
    trust_remote_code: bool = False,
    **prompting: Any,
) -> list[str | None]:
    """A model's answers: `predict("runs/original-digit", ["27+34"])` gives `["61"]`.

    `model` is a folder or a Hub id. For one that was not trained here, `prompting` takes
    `template`, `shots`, `chat` and `max_new_tokens`.
    An answer is None where the model's output is malformed or unfinished. A problem that the
    model cannot represent raises ValueError.
    """
    load_plugins(plugin)
    texts = [problems] if isinstance(problems, str) else problems
    parsed = [read_problem(str(text)) for text in texts]
    adder, _ = _open(model, parsed, prompting, trust_remote_code)
    for problem in parsed:
        adder.prompt_ids(problem)
    return [prediction.answer for prediction in adder.predict(parsed, BATCH_SIZE)]


def evaluate(
    model: Model,
    dataset: str | None = None,
    split: str = "test",
    *,
    data: str | os.PathLike[str] | None = None,
    plugin: Plugins = None,
    trust_remote_code: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Score a model on every row of a split, or of the file `data`.

    `options` are the dataset's, and the prompting options of `predict`. Returns `exact_match`
    (0 to 1), `correct`, `samples`, and what qualifies them: docs/scoring.md lists the keys.
    """
    # These take seconds to import, and `predict` does not need them.
    from datasets import Dataset

    from addition_dataset.problem_files import read_file

    from .score import predict_rows, score, score_by_length

    load_plugins(plugin)
    prompting = {name: options.pop(name, None) for name in PROMPTING}
    if (dataset is None) == (data is None):
        raise ValueError("name either a dataset or a data file")
    if dataset:
        rule = split_rule(dataset, **options)
        require_known("split", split, rule.splits)
        rows, by_length = addition_dataset.load(dataset, **options)[split], rule.scored_by_length
    elif split != "test" or any(value is not None for value in options.values()):
        raise ValueError("a data file is scored whole; a split and its options need a dataset")
    else:
        rows, by_length = Dataset(pa.concat_tables(tables(read_file(str(data))))), True

    asked = list(map(Problem, rows["a"][:], rows["b"][:]))
    adder, folder = _open(model, asked, prompting, trust_remote_code)
    table = predict_rows(adder, rows, BATCH_SIZE, progress="Scoring")
    result = score(table) | {
        "unrepresentable": table["output"].null_count,
        "seen_in_training": seen_in_training(RunFolder(folder), asked) if folder else None,
    }
    if result["unrepresentable"]:
        try:
            adder.prompt_ids(asked[table["output"].to_pylist().index(None)])
        except ValueError as error:
            print(f"The first row beyond this model: {error}", file=sys.stderr)
    if by_length or not folder:
        result["by_digits"] = score_by_length(table)
    if isinstance(adder, Prompted):
        result["unanswered"] = table["prediction"].null_count - result["unrepresentable"]
        result["prompt"] = adder.prompt(min(asked, key=lambda problem: problem.digits))
    return result


def _open(
    model: Model, scored: Sequence[Problem], options: dict[str, Any], trust_remote_code: bool
) -> tuple[Adder | Prompted, Path | None]:
    """The model, and its folder if it is a run."""
    options = {name: value for name, value in options.items() if value is not None}
    for name in options:
        require_known("option", name, PROMPTING)
    prompting = Prompting(**options)
    if folder := find_run(model):
        if options:
            raise ValueError(f"{model} was trained on one spelling, and takes no {min(options)}")
        return Adder.load(folder, trust_remote_code=trust_remote_code), folder
    device = torch.accelerator.current_accelerator(check_available=True)
    # Half precision is slow on most CPUs. On a GPU, a large model may need it to fit.
    dtype = "auto" if device else torch.float32
    network, tokenizer = load_pretrained(str(model), trust_remote_code, dtype)
    return Prompted(network.to(device), tokenizer, prompting, scored), None


def certify(model: Model, *, plugin: Plugins = None) -> dict[str, Any]:
    """Decide whether a run adds right at every length, and save the outcome in its folder.

    `status` is "certified", "counterexample" or "undecided". docs/certificate.md has the rest.
    """
    load_plugins(plugin)
    if not (path := find_run(model)):
        return asdict(Certificate("undecided", reason="the model was not trained here"))
    folder = RunFolder(path)
    certificate = prove(Adder.load(folder.path))
    # The copy of a Hub model belongs to the Hub's cache.
    if certificate.windows and folder.path == Path(model):
        try:
            certificate.save(folder)
        except OSError as error:
            print(f"The certificate was not saved: {error}", file=sys.stderr)
    return asdict(certificate)
