"""What a row needs a model to have met. Each function lists that for a whole block of rows."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Which row of the block has each need, and the need.
Needs = tuple[np.ndarray, Any]

DIGITS_AT_ONCE = 1_000_000
PLACES = ["units", "tens", "hundreds", "thousands"]


class Block:
    """Rows with the columns a, b and sum, as the format spells them and as digits by place."""

    @classmethod
    def cut(
        cls, rows: pa.Table, spelling: Any = None, tokenizer: Any = None
    ) -> Iterator[tuple[int, Self]]:
        """Blocks of a bounded size, each with the index of its first row."""
        size = max(1, DIGITS_AT_ONCE // pc.max(pc.utf8_length(rows["sum"])).as_py())
        for start in range(0, len(rows), size):
            [batch] = (
                rows.select(["a", "b", "sum"]).slice(start, size).combine_chunks().to_batches()
            )
            yield start, cls(batch, spelling, tokenizer)

    def __init__(self, rows: pa.RecordBatch, spelling: Any, tokenizer: Any) -> None:
        self.rows, self.spelling, self.tokenizer = rows, spelling, tokenizer
        self.each = np.arange(len(rows))
        self.sizes = {name: pc.utf8_length(rows[name]).to_numpy() for name in ("a", "b", "sum")}
        self.length = np.maximum(self.sizes["a"], self.sizes["b"])
        self.width = self.length.clip(spelling.min_digits if spelling else 1)
        # One entry for each column of each row, from the units to that of a last carry.
        self.row = np.repeat(self.each, self.width + 1)
        first = np.cumsum(self.width + 1) - (self.width + 1)
        self.place = np.arange(len(self.row)) - first[self.row]
        self.digits = {name: self._digits(name) for name in self.sizes}

    def _digits(self, name: str) -> np.ndarray:
        flat = np.frombuffer("".join(self.rows[name].to_pylist()).encode(), np.uint8) - ord("0")
        at = np.cumsum(self.sizes[name])[self.row] - 1 - self.place
        return np.where(self.place < self.sizes[name][self.row], flat[at.clip(0)], 0).astype(int)

    @cached_property
    def carry_in(self) -> np.ndarray:
        return (self.digits["sum"] - self.digits["a"] - self.digits["b"]) % 10

    def written(self, name: str) -> Needs:
        """Each digit that the format writes of this number, as 10 * place + digit."""
        size = self.width + (name == "sum") if self.spelling.padded else self.sizes[name]
        shown = self.place < size[self.row]
        return self.row[shown], (10 * self.place + self.digits[name])[shown]

    def tokens(self, name: str) -> Needs:
        if getattr(self.tokenizer, "single_digits", False):
            rows, digits = self.written(name)
            return rows, pa.array(digits % 10).cast(pa.string())
        numbers = self.rows[name].to_pylist()
        widths = (self.width + (name == "sum")).tolist()
        reverse = (
            self.spelling.answer_reversed if name == "sum" else self.spelling.operands_reversed
        )
        spelled = [
            self.spelling.spell(*each, reverse) for each in zip(numbers, widths, strict=True)
        ]
        coded = pa.array(spelled).dictionary_encode()
        cut = pa.array([self.tokenizer.tokenize(text) for text in coded.dictionary.to_pylist()])
        tokens = cut.take(coded.indices)
        return pc.list_parent_indices(tokens).to_numpy(), tokens.flatten()


def _of_operands(needs: Callable[[str], Needs]) -> Needs:
    (rows_a, a), (rows_b, b) = needs("a"), needs("b")
    return np.concatenate([rows_a, rows_b]), pa.concat_arrays([pa.array(a), pa.array(b)])


def _operand_digits(block: Block) -> Needs:
    """A digit in b teaches nothing about a, so b's codes are negative."""
    (rows_a, a), (rows_b, b) = block.written("a"), block.written("b")
    return np.concatenate([rows_a, rows_b]), np.concatenate([a, ~b])


def _by_operand(codes: list[int]) -> list[str]:
    a, b = {code for code in codes if code >= 0}, {~code for code in codes if code < 0}
    sides = {"": a & b, " of a": a - b, " of b": b - a}
    return [part + side for side, own in sides.items() for part in _by_place(list(own))]


def _columns(block: Block) -> Needs:
    inside = block.place < block.length[block.row]
    cases = 100 * block.digits["a"] + 10 * block.digits["b"] + block.carry_in
    return block.row[inside], cases[inside]


def _longest_chain(block: Block) -> Needs:
    # No carry enters a row's units, so a run never spans two rows.
    position = np.arange(len(block.row))
    run = position - np.maximum.accumulate(np.where(block.carry_in, 0, position))
    return block.each, np.maximum.reduceat(run, position[block.place == 0])


def ranges(values: list[Any]) -> list[str]:
    """1, 2, 3 and 7 as `1-3` and `7`. Tokens that are no plain numbers stay as they are."""
    plain = {v for v in map(str, values) if len(v) < 19 and v.isdecimal() and str(int(v)) == v}
    numbers = set(map(int, plain))
    starts = sorted(n for n in numbers if n - 1 not in numbers)
    ends = sorted(n for n in numbers if n + 1 not in numbers)
    spans = [f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]
    return spans + sorted(set(map(str, values)) - plain)


def place_name(place: int) -> str:
    return PLACES[place] if place < len(PLACES) else f"10^{place}"


def _by_place(codes: list[int]) -> list[str]:
    digits: dict[int, list[int]] = {}
    for code in sorted(codes):
        digits.setdefault(code // 10, []).append(code % 10)
    return [f"{' '.join(ranges(ds))} in the {place_name(p)} place" for p, ds in digits.items()]


def _cases(codes: list[int]) -> list[str]:
    return [f"{c // 100}+{c // 10 % 10}" + "+carry" * (c % 10) for c in sorted(codes)]


class Kind(NamedTuple):
    tier: int
    """1 for what a model reads, 2 for what it must work out and write, 3 for a mere novelty."""
    phrase: str
    needs: Callable[[Block], Needs]
    describe: Callable[[list[Any]], list[str]] = ranges
    by_digit: bool = False
    """Whether it is hidden from a model with a token for each whole number."""


KINDS = {
    "length": Kind(1, "an operand length", lambda b: (b.each, b.length), by_digit=True),
    "operand token": Kind(1, "an operand token", lambda b: _of_operands(b.tokens)),
    "operand digit": Kind(
        1, "an operand digit at a place", _operand_digits, _by_operand, by_digit=True
    ),
    "answer token": Kind(2, "an answer token", lambda b: b.tokens("sum")),
    "answer digit": Kind(
        2, "an answer digit at a place", lambda b: b.written("sum"), _by_place, True
    ),
    "column case": Kind(2, "a column case", _columns, _cases, by_digit=True),
    "carry chain": Kind(2, "a length of carry chain", _longest_chain, by_digit=True),
    "operand number": Kind(
        3, "an operand", lambda b: _of_operands(lambda name: (b.each, b.rows[name]))
    ),
}
