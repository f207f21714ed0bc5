"""Which sums: problems, the rules that split them, and the `datasets` builder."""

from typing import TYPE_CHECKING, Any

from .problems import Problem
from .rule import SplitRule
from .splits import DATASETS

if TYPE_CHECKING:
    from datasets import DatasetDict

__all__ = ["DATASETS", "Problem", "SplitRule", "load"]


def load(name: str = "two_digit", **options: Any) -> "DatasetDict":
    """Build the named dataset's splits, or read them from the `datasets` cache.

    Options change the split rule: `load("two_digit", limit=80, train_bound=30)`, or
    `load("lengths", train_digits=5, test_digits=[10, 100])`.
    """
    # Imported here so that the command line can check a split rule without loading `datasets`.
    from datasets.exceptions import DatasetGenerationError

    from .builder import AdditionBuilder

    builder = AdditionBuilder(config_name=name, **options)
    try:
        builder.download_and_prepare()
    except DatasetGenerationError as error:
        kind = OSError if isinstance(error.__cause__, OSError) else ValueError
        raise kind(f"cannot build {name} in {builder.cache_dir}: {error.__cause__}") from error
    return builder.as_dataset()
