"""Formats own the spelling: what a model reads, and what it must write."""

import re


class PlainFormat:
    """As on paper: the prompt `63+24=` continues with `87`."""

    def prompt(self, a: str, b: str) -> str:
        return f"{a}+{b}="

    def equation(self, a: str, b: str, total: str) -> str:
        """The training text. It starts with the prompt."""
        return self.prompt(a, b) + total

    def answer(self, output: str) -> str | None:
        """The ordinary number that a model's output spells, or None if it spells none."""
        return output if re.fullmatch("0|[1-9][0-9]*", output) else None

    def output_budget(self, prompt_tokens: int) -> int:
        """How many tokens a model may write. The right answer and its eos always fit."""
        return prompt_tokens


FORMATS = {"plain": PlainFormat()}
