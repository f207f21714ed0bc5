"""Problem files and logged replies take the same way from bytes to records."""

import json
import re

import pytest

from addition_dataset import InputError
from addition_dataset.reading.reader import read_file
from addition_dataset.reading.replies import read_replies

ROW = '{"a": 1, "b": 2, "reply": "3"}'


@pytest.fixture(params=[7, 2**18], ids=["small blocks", "one block"])
def save(request, tmp_path, monkeypatch):
    monkeypatch.setattr("addition_dataset.reading.files.BLOCK", request.param)

    def save(text, encoding="utf-8"):
        (tmp_path / "log").write_bytes(text.encode(encoding))
        return tmp_path / "log"

    return save


def both(path):
    """Return the logged replies, after checking that both readers find the same problems."""
    rows = list(read_replies(path))
    assert [row.problem for row in rows] == read_file(path)
    return rows


@pytest.mark.parametrize("layout", ["{}\n{}", "[{}, {}]", '{{"rows": [{}, {}]}}'])
def test_json_keeps_every_number_and_character_as_written(save, layout):
    long = "9" * 5_000
    reply = 'so } and ] close nothing: "\\u" \ud83d NaN 🙂'
    numbers = '"low": -Infinity, "score": NaN, "rate": 1.50E+03, "huge": 1e99999999999999999999'
    record = f'{{"a": {long}, "b": 1, {numbers}, "reply": {json.dumps(reply)}}}'
    first, _ = both(save(layout.format(record, ROW)))
    assert (first.problem, first.reply) == ((long, "1"), reply)
    written = dict(re.findall(r'"(\w+)": ([^,]+)', numbers))
    assert first.others == {"a": long, "b": "1"} | written


@pytest.mark.parametrize(
    "layout", ["{0},\n{0},", "[{0},\n{0},\n]", "```json\n[{0}]\n[{0}]\n```", "Title\n{0}{0}"]
)
def test_json_as_people_paste_it(save, layout):
    assert len(both(save(layout.format(ROW)))) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'[\n{ROW},\n\n{{"a": 1,\n"b": 2.5, "reply": ""}}]', "line 4: .* not a whole number"),
        (f'{ROW}\n{{"a": 1,\n"b" 2}}\n{ROW}', "line 3: .* not valid JSON"),
        (f'{ROW}\n{{"a": 1, "a": 2}}', "line 2: .* same key twice"),
        (f"{ROW}\n]", "line 2: .* not valid JSON"),
        (f'{ROW}\n{{"reply": "", "a": {"[" * 900}{"]" * 900}, "b": 1}}', "line 2: "),
        (f'{{"messages": [{{"role": "user", "content": {"[" * 600}{"]" * 600}}}]}}', "line 1: "),
        ("\x89PNG\0\0\0", "line 1: not text"),
    ],
    ids=range(7),
)
def test_a_refusal_gives_the_line(save, text, message):
    for read in (read_file, lambda path: list(read_replies(path))):
        with pytest.raises(InputError, match=message):
            read(save(text))


@pytest.mark.slow
@pytest.mark.parametrize("reply", ["It’s 3", "3 🙂", "1×3", "\x1b[1m3\x1b[0m", "~{3~} +AD0-"])
@pytest.mark.parametrize("rows_before", [0, 10_000])
def test_utf_8_is_read_however_few_or_late_its_signs_are(save, reply, rows_before):
    path = save("a,b,reply\n" + "1,2,3\n" * rows_before + f"1,2,{reply}\n")
    assert list(read_replies(path))[-1].reply == reply


@pytest.mark.slow
def test_a_legacy_encoding_may_show_only_late(save):
    reply = "答えは三です。これは簡単な足し算の問題です。"
    path = save("a,b,reply\n" + "1,2,3\n" * 10_000 + f"1,2,{reply}\n" * 20, "cp932")
    assert list(read_replies(path))[-1].reply == reply


def test_the_limit_on_rows(save, monkeypatch):
    monkeypatch.setattr("addition_dataset.reading.files.MAX_ROWS", 2)
    assert len(both(save(f"{ROW}\n" * 2))) == 2
    with pytest.raises(InputError, match="line 3: the limit is 2 rows"):
        read_file(save(f"{ROW}\n" * 3))
