"""Compare what the test rows need with what the training rows show."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..markup import shorten
from .findings import Audit, Gap
from .needs import KINDS, Block

LISTED = 6


def audit_rows(
    train: pa.Table, test: pa.Table, spelling: Any, tokenizer: Any
) -> tuple[Audit, np.ndarray]:
    """The audit, and which test rows have a gap in the first tier that has any."""
    shown: dict[str, list[pa.Array]] = {name: [] for name in KINDS}
    for _, block in Block.cut(train, spelling, tokenizer):
        for name, kind in KINDS.items():
            shown[name].append(pc.unique(pa.array(kind.needs(block)[1])))
    seen = {name: pc.unique(pa.chunked_array(parts)) for name, parts in shown.items()}

    affected = {name: np.zeros(len(test), bool) for name in KINDS}
    unseen: dict[str, set[Any]] = {name: set() for name in KINDS}
    for start, block in Block.cut(test, spelling, tokenizer):
        for name, kind in KINDS.items():
            rows, needs = kind.needs(block)
            missing = pc.invert(pc.is_in(pa.array(needs), seen[name]))
            affected[name][start + rows[missing.to_numpy(zero_copy_only=False)]] = True
            unseen[name].update(pc.unique(pa.array(needs).filter(missing)).to_pylist())

    whole = getattr(tokenizer, "whole_numbers", False)
    tiers = {name: 3 if whole and kind.by_digit else kind.tier for name, kind in KINDS.items()}
    first = min((tiers[name] for name in KINDS if unseen[name]), default=0)
    gaps, uncovered = [], np.zeros(len(test), bool)
    for name, kind in KINDS.items():
        parts = [shorten(part) for part in kind.describe(list(unseen[name]))]
        listing = ", ".join(parts[:LISTED]) + (", ..." if parts[LISTED:] else "")
        decisive = bool(parts) and tiers[name] == first
        gaps.append(
            Gap(name, kind.phrase, int(affected[name].sum()), len(unseen[name]), listing, decisive)
        )
        uncovered |= affected[name] & decisive
    overlap, swapped = (_count_among(test, train, *order) for order in ("ab", "ba"))
    return Audit(len(train), len(test), int(uncovered.sum()), overlap, swapped, gaps), uncovered


def _count_among(test: pa.Table, train: pa.Table, first: str, second: str) -> int:
    asked = pc.binary_join_element_wise(test[first], test[second], "+")
    return pc.sum(pc.is_in(asked, pc.binary_join_element_wise(train["a"], train["b"], "+"))).as_py()
