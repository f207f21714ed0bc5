"""Formats own the spelling: what a model reads, and what it must write.

plain             653+49=702
reversed          653+49=207
padded            653+049=0702
padded-reversed   653+049=2070
fully-reversed    356+94=207

three-wide-reversed pads even a short sum to three digits: 007+084=1900

The scratchpads, which write their working before the answer, are in scratchpads.py.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar


@dataclass(frozen=True)
class Format:
    """The fields are the layout, which training copies into a model's config."""

    padded: bool = False
    """Zeros fill the operands to one length, and the answer to one digit more."""
    operands_reversed: bool = False
    answer_reversed: bool = False

    symbols: ClassVar[str] = ""
    """The characters that it needs beside the digits, + and =."""

    min_digits: ClassVar[int] = 1
    """The least that it pads an operand to."""

    def width(self, a: str, b: str) -> int:
        return max(len(a), len(b), self.min_digits)

    def prompt(self, a: str, b: str) -> str:
        """It ends with the text's first `=`."""
        if self.padded or self.operands_reversed:
            width, reverse = self.width(a, b), self.operands_reversed
            a, b = self.spell(a, width, reverse), self.spell(b, width, reverse)
        return f"{a}+{b}="

    def equation(self, a: str, b: str, total: str) -> str:
        """The training text. It starts with the prompt."""
        return self.prompt(a, b) + self._spell_answer(a, b, total)

    def answer(self, a: str, b: str, output: str) -> str | None:
        """The ordinary number that a model's output spells, or None if it spells none."""
        if not re.fullmatch("[0-9]+", output):
            return None
        number = (output[::-1] if self.answer_reversed else output).lstrip("0") or "0"
        fits = not self.padded or len(output) == self.width(a, b) + 1
        return number if fits and output == self._spell_answer(a, b, number) else None

    def output_budget(self, digits: int, prompt_tokens: int) -> int:
        """How many tokens a model may write, given the digits of the longer operand.

        The longest right output and its eos fit with a token to spare, so a model with room to
        answer a prompt has room to train on its equation.
        """
        if self == PLAIN:
            return prompt_tokens
        return _longest_output(self, digits) + 2

    def _spell_answer(self, a: str, b: str, total: str) -> str:
        if not (self.padded or self.answer_reversed):
            return total
        return self.spell(total, self.width(a, b) + 1, self.answer_reversed)

    def spell(self, number: str, width: int, reverse: bool) -> str:
        """One number. `width` matters only if the format pads."""
        number = number.zfill(width) if self.padded else number
        return number[::-1] if reverse else number


PLAIN = Format()


class ThreeWide(Format):
    """As minGPT's adder writes its sums: up to three digits, each token keeps its position."""

    min_digits = 3


@lru_cache
def _longest_output(spelling: Format, digits: int) -> int:
    nines = "9" * digits
    equation = spelling.equation(nines, nines, f"1{nines[1:]}8")
    return len(equation) - len(spelling.prompt(nines, nines))
