"""From a recipe to a finished run folder."""

from pathlib import Path
from typing import Any

from ..recipe import DEFAULT_RECIPE, resolve
from ..run_folder import EXAMPLES, RESULTS, RunFolder
from .summary import Run


def train(recipe: str | Path = DEFAULT_RECIPE, **settings: Any) -> Run:
    """Train a model from scratch and score it on the whole of both splits.

    `recipe` is a built-in recipe's name or a YAML file, and `settings` override it. The same
    call resumes an interrupted run, and returns a finished one without training.
    """
    resolved, output_dir = resolve(recipe, settings)
    folder = RunFolder(output_dir)
    folder.check(resolved)
    if not folder.finished:
        # torch takes seconds to import, and neither a refusal nor a finished run needs it.
        from .experiment import run_experiment

        run_experiment(resolved, folder)
    return Run(output_dir, resolved, folder.read_json(RESULTS), folder.read_json(EXAMPLES))
