"""The rules that decide which problems are for training and which are held out."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral

from .problems import Problem

# Every pair under the limit becomes a row, so this is already 50 million rows.
MAX_LIMIT = 10_000
# The smallest limit that holds a problem out: 1+3, when training stops at 2.
MIN_LIMIT = 5


@dataclass(frozen=True)
class SmallOperands:
    """The article's rule: train on small operands and test on the rest.

    With limit 100 and bound 50, 27+34 is a training problem, 63+24 a test problem,
    and 50+50 neither.
    """

    limit: int
    train_bound: int

    splits = ("train", "test")

    def __str__(self) -> str:
        return (
            f"All a, b >= 1 with a + b < {self.limit}. "
            f"Train has both operands <= {self.train_bound}, test has the rest."
        )

    def problems(self, split: str) -> Iterator[Problem]:
        for a in range(1, self.limit):
            for b in range(1, self.limit - a):
                if split == ("train" if max(a, b) <= self.train_bound else "test"):
                    yield Problem(str(a), str(b))


DATASETS = {
    "two_digit": SmallOperands(limit=100, train_bound=50),
    "three_digit": SmallOperands(limit=1000, train_bound=500),
}


def split_rule(
    name: str, *, limit: int | None = None, train_bound: int | None = None
) -> SmallOperands:
    """The named rule with options applied. A new limit moves the bound to half of it."""
    if name not in DATASETS:
        raise ValueError(f"unknown dataset {name!r}; choose from {', '.join(DATASETS)}")
    if limit is None:
        limit = DATASETS[name].limit
    limit = _whole_number("limit", limit, MIN_LIMIT, MAX_LIMIT)
    if train_bound is None:
        train_bound = limit // 2
    # The largest operand is limit - 2, and the test split needs it.
    train_bound = _whole_number(f"with limit {limit}, train_bound", train_bound, 1, limit - 3)
    return SmallOperands(limit, train_bound)


def _whole_number(option: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{option} must be a whole number from {low} to {high:,}, not {value!r}")
    return int(value)
