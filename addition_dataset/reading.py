"""Read problems as people type them: `27+34`, `27 + 34 =`, `２７＋３４＝６１`."""

import re
import reprlib
from collections.abc import Iterable

from .problems import Problem

MAX_CHARACTERS = 1_000_000

# Not NFKC, which would also read 3² as 32.
FULL_WIDTH = str.maketrans("０１２３４５６７８９＋＝？，", "0123456789+=?,")
# 1,250 is a whole number. 1.250 and 1,25 could be decimals, and are not guessed at.
NUMBER = r"([1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)"
EQUATION = re.compile(rf"{NUMBER}\s*\+\s*{NUMBER}(?:\s*=\s*(?:{NUMBER}|\?)?)?")


def read_problem(text: str) -> Problem:
    """The problem in `text`. A stated sum is optional, and must be right."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a problem may have at most {MAX_CHARACTERS:,} characters")
    quoted = reprlib.repr(text.strip())
    match = EQUATION.fullmatch(text.translate(FULL_WIDTH).strip())
    if not match:
        raise ValueError(f"{quoted} is not an addition of two whole numbers, such as 27+34")
    a, b, stated = match.groups()
    problem = Problem(_canonical(a), _canonical(b))
    if stated and _canonical(stated) != (total := problem.solve()[0]):
        raise ValueError(f"{quoted} states a wrong sum; it is {reprlib.repr(total)}")
    return problem


def read_lines(lines: Iterable[str], source: str) -> list[Problem]:
    """One problem per line that is not blank. An error names `source` and the line."""
    problems = []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                problems.append(read_problem(line))
        except ValueError as error:
            raise ValueError(f"{source}, line {number}: {error}") from None
    return problems


def _canonical(number: str) -> str:
    return number.replace(",", "").lstrip("0") or "0"
