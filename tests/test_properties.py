"""Seeded fuzzing of the problem reader and the tokenizers."""

import csv
import io
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import PreTrainedTokenizerFast

from addition_dataset.problem_files import read_stream
from addition_dataset.reading import read_problem
from addition_tokenizers import FORMATS, DigitTokenizer, GroupTokenizer, NumberTokenizer

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
numbers = st.integers(0, 2000) | st.integers(0, 10**40)
pairs = st.lists(st.tuples(numbers, numbers), min_size=1, max_size=5)
FULL_WIDTH = str.maketrans("0123456789+=,", "０１２３４５６７８９＋＝，")
PIECES = [
    *'0129+=-.,;"\t\n {}[]:?e',
    "２",
    "²",
    "a",
    "b",
    "250",
    "plus",
    '"a"',
    '"question"',
    "null",
]
noise = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


def read(data, name="x"):
    return [(int(a), int(b)) for a, b in read_stream(io.BytesIO(data), name)]


@seeded
@given(
    pairs,
    st.sampled_from([",", ";", "\t", "text", "json", "jsonl"]),
    st.sampled_from(["{}".format, "{:,}".format, lambda n: str(n).translate(FULL_WIDTH)]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_whatever_is_saved_reads_back_equal(pairs, kind, spell, encoding, line_end, header):
    rows = [[spell(a), spell(b), spell(a + b)] for a, b in pairs]
    records = [dict(zip(["a", "b", "sum"], row, strict=True)) for row in rows]
    if kind == "text":
        text = "Sums\n" * header + "\n".join("{} + {} = {}".format(*row) for row in rows)
    elif kind.startswith("json"):
        text = (
            json.dumps(records, indent=1) if kind == "json" else "\n".join(map(json.dumps, records))
        )
    else:
        csv.writer(file := io.StringIO(), delimiter=kind, lineterminator="\n").writerows(
            [["a", "b", "sum"]] * header + rows
        )
        text = file.getvalue()
    assert read(text.replace("\n", line_end).encode(encoding)) == pairs


@seeded
@given(st.binary(max_size=60) | noise.map(str.encode) | st.binary(max_size=9).map(b"PAR1".__add__))
def test_any_bytes_are_read_or_refused_by_name(data):
    try:
        outcome = read(data, "x.csv")
    except ValueError as error:
        outcome = re.match(r"x\.csv", str(error))
    assert outcome


@seeded
@given(noise, noise)
def test_noise_around_a_problem_never_takes_digits_from_it(before, after):
    with suppress(ValueError):
        a, b = read_problem(f"{before}347+568{after}")
        assert a.endswith("347")
        assert b.startswith("568")


@seeded
@given(pairs, st.data())
def test_one_changed_digit_is_refused_with_its_line(pairs, data):
    lines = [f"{a}+{b}={a + b}" for a, b in pairs]
    row = data.draw(st.integers(0, len(lines) - 1))
    at = data.draw(st.sampled_from([m.start() for m in re.finditer(r"\d", lines[row])]))
    lines[row] = f"{lines[row][:at]}{(int(lines[row][at]) + 1) % 10}{lines[row][at + 1 :]}"
    with pytest.raises(ValueError, match=f"line {row + 1}: .*wrong sum"):
        read("\n".join(lines).encode())


@pytest.fixture(scope="module", params=[DigitTokenizer, NumberTokenizer, GroupTokenizer])
def twins(request, tmp_path_factory):
    tokenizer, folder = request.param(), tmp_path_factory.mktemp("tokenizer")
    tokenizer.save_pretrained(folder)
    return tokenizer, PreTrainedTokenizerFast.from_pretrained(folder)


@seeded
@given(st.text("0123456789+= \t２＋x²", max_size=12))
def test_both_back_ends_give_the_same_ids_or_both_refuse(twins, text):
    own, portable = twins
    try:
        ids = own.encode(text)
    except ValueError:
        with pytest.raises(Exception, match=r"(?i)unk|vocab"):
            portable.encode(text)
    else:
        assert portable.encode(text) == ids
        plain = re.sub(r"\s", "", text).replace("２", "2").replace("＋", "+")
        assert own.decode(ids, skip_special_tokens=True) == plain


@seeded
@given(numbers, numbers, st.sampled_from(sorted(FORMATS)))
def test_every_format_reads_back_its_own_answer(a, b, name):
    spelling, operands = FORMATS[name], (str(a), str(b))
    prompt, equation = spelling.prompt(*operands), spelling.equation(*operands, str(a + b))
    assert equation.startswith(prompt)
    assert spelling.answer(*operands, equation.removeprefix(prompt)) == str(a + b)
