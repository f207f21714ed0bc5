"""`predict` and `evaluate`, as the package exports them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import addition_dataset
from addition_dataset.reading import read_problem

from ..run_folder import RunFolder
from ..settings import Settings, require_known
from .adder import Adder

BATCH_SIZE = Settings().per_device_eval_batch_size


def predict(model: str | os.PathLike[str], problems: str | Iterable[str]) -> list[str | None]:
    """A run's answers: `predict("runs/original-digit", ["27+34"])` gives `["61"]`.

    An answer is None where the model's output is malformed or unfinished. A problem that the
    model cannot represent raises ValueError.
    """
    texts = [problems] if isinstance(problems, str) else problems
    parsed = [read_problem(str(text)) for text in texts]
    adder = Adder.load(model)
    for problem in parsed:
        adder.prompt_ids(problem)
    return [prediction.answer for prediction in adder.predict(parsed, BATCH_SIZE)]


def evaluate(
    model: str | os.PathLike[str], dataset: str, split: str = "test", **options: Any
) -> dict[str, Any]:
    """Score a run on every row of a split. `options` go to `addition_dataset.load`.

    Returns `exact_match` (0 to 1), `correct` and `samples`, and two counts that qualify them:
    `unrepresentable` rows, which count as wrong, and rows `seen_in_training` (None for a folder
    without its recipe).
    """
    # The `evaluate` library takes seconds to import, and `predict` does not need it.
    from .score import predict_rows, score

    adder = Adder.load(model)
    splits = addition_dataset.load(dataset, **options)
    require_known("split", split, map(str, splits))
    rows = splits[split]

    seen = None
    if settings := RunFolder(Path(model)).settings():
        trained_on = set(addition_dataset.load(**settings.split_options())["train"]["text"][:])
        seen = sum(text in trained_on for text in rows["text"][:])
    table = predict_rows(adder, rows, BATCH_SIZE, progress=f"Scoring {split}")
    return score(table) | {"unrepresentable": table["output"].null_count, "seen_in_training": seen}
