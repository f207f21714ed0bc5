"""Recognise an addition: `27+34`, `２７＋３４＝６１`, `3) 27 + 34 = __`, `What is 27 plus 34?`."""

import re
import reprlib

from .numerals import NUMERAL, narrow, read_number
from .problems import Problem

MAX_CHARACTERS = 1_000_000

BARE = re.compile(r"([0-9]+)\+([0-9]+)(?:=([0-9]+)?)?")
NUMBERING = re.compile(
    r"(?:(?:q|question|problem|exercise|no\.?|#|問) ?[0-9]+(?:[:)]|\.? )"
    r"|[0-9]+(?:\)|[.:] )|\([0-9]+\)|\[[0-9]+\]|[①-⑳•*])"
)
# The patterns below read an outline, in which each number is N: `what is N plus N?`.
ADDITION = re.compile(
    r"N ?(?:\+|plus|added to|たす|足す) ?N"
    r"|\b(?:add(?:ing|ition)?|sum|total|put together)\b[a-z :]{0,30}N (?:and|to|with) N"
)
STATED_SUM = re.compile(r"(?:=|\b(?:is|equals?(?: to)?|makes|a:|answer:)) ?N")
# Whatever would make the answer something other than the sum of the two numerals.
ARITHMETIC = re.compile(
    r"[+*/×÷^%√<>≠≈]|(?<![a-z])-|-(?![a-z])|N!|[a-z]N|N[a-z]|\b(?:x|plus|minus|negative|less|"
    r"subtract\w*|take away|difference|times|multipl\w*|product|divi\w+|quotient|remainder|twice|"
    r"doubl\w+|tripl\w+|half|halve\w*|squared?|cubed?|root|power|factorial|mod|modulo|percent|"
    r"average|mean|round\w*|nearest|base|binary|octal|hex\w*|(?:last|first|units|tens) digit|"
    r"one|two(?! numbers)|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|"
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty|dozen|hundred|thousand|[mb]illion)\b"
    r"|ひく|引|かけ|掛|わる|割|倍"
)
NO_ANSWER = re.compile(r"[\W_]*|nan?|n/a|#n/a|<na>|null|none", re.IGNORECASE)
DATE_OR_TIME = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,2}\1[0-9]{2,4}|[0-9]{1,2}(:[0-9]{2})+")


def read_problem(text: str) -> Problem:
    """The problem in an equation or a sentence. A stated sum is optional, and must be right."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"a problem may have at most {MAX_CHARACTERS:,} characters")
    try:
        bare = BARE.fullmatch(text)
        a, b, *stated = map(read_number, filter(None, bare.groups()) if bare else _numerals(text))
    except ValueError as error:
        raise ValueError(
            f"{reprlib.repr(text.strip())} is not an addition of two whole numbers: {error}"
        ) from None
    for total in stated:
        require_sum(Problem(a, b), total)
    return Problem(a, b)


def _numerals(text: str) -> list[str]:
    """The two operands as written, and the stated sum if there is one."""
    outline, numerals = _outline(text)
    if re.search(r"(?:^|[^N ]) ?- ?N", outline):
        raise ValueError("it has a negative number")
    if re.search(r"N ?(?:\+|plus) ?N ?(?:\+|plus)", outline):
        raise ValueError("it has a third term")
    addition = ADDITION.search(outline)
    rest = outline
    if addition:
        start = outline.index("N", addition.start())
        rest = f"{outline[:start]}NN{outline[addition.end() :]}"
    # Not isdigit or isdecimal: ², ½ and 万 change a number too.
    numeric = re.search(r"N ?([^\x00-\x7f])", rest)
    found = numeric[1] if numeric and numeric[1].isnumeric() else None
    if found or (found := (match := ARITHMETIC.search(rest)) and match[0].replace("N", "")):
        raise ValueError(f"{found!r} brings in another operation or term")
    if not addition:
        raise ValueError("expected something like 27+34")
    before, _, after = rest.partition("NN")
    if "N" in before or after.count("N") > bool(STATED_SUM.search(after)):
        raise ValueError("it has a third number")
    return numerals


def _outline(text: str) -> tuple[str, list[str]]:
    text = " ".join(narrow(text).casefold().split())
    if numbering := NUMBERING.match(text):
        text = text[numbering.end() :]
    return re.sub(NUMERAL, "N", text), re.findall(NUMERAL, text)


def require_sum(problem: Problem, stated: str) -> None:
    if stated != (total := problem.solve()[0]):
        equation = reprlib.repr(f"{problem}={stated}")
        raise ValueError(f"{equation} states a wrong sum; it is {reprlib.repr(total)}")


def require_answer(problem: Problem, answer: str) -> None:
    """An answer may be missing. In a worked one, the last number counts."""
    if answer.isascii() and answer.isdigit():
        require_sum(problem, read_number(answer))
    elif not NO_ANSWER.fullmatch(answer.strip()):
        numerals = re.findall(f"-?{NUMERAL}", narrow(answer))
        require_sum(problem, read_number(numerals[-1] if numerals else answer))


def could_be_title(text: str) -> bool:
    """Whether a line has words or a date, and no sign of being a problem, even a faulty one."""
    undated = DATE_OR_TIME.sub("date", narrow(text))
    outline, numerals = _outline(undated)
    if re.search(r"N ?[+=]|\+ ?N", outline) or not re.search(r"[^\W\dN_]", outline):
        return not numerals
    worded = re.sub(r"(?<!N) - | - (?!N)|[a-z]N|N[a-z]\b", " ", outline)
    return len(numerals) < 2 or not (ARITHMETIC.search(worded) or ADDITION.search(outline))
