"""`evaluate --replies`: grading what someone has logged."""

import json
import os
import tracemalloc

import pandas as pd
import pyarrow.parquet as pq
import pytest

import addition_lab
from addition_dataset.reading.options import AS_WRITTEN
from addition_dataset.reading.replies import read_replies
from addition_lab.scoring.logged import grade_file

ROWS = [
    {"a": "27", "b": "34", "response": 'It is "61", I think.\n\n# Done', "model": "大きい模型"},
    {"a": "7", "b": "84", "response": "81", "model": "小さい模型"},
    {"a": "1250", "b": "8750", "response": "答えは 10,000 です。", "model": "小さい模型"},
    {"a": "1", "b": "1", "response": "", "model": "小さい模型"},
]
FRAME = pd.DataFrame(ROWS)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def chat(row):
    turns = ["1 + 5 =", "6", f"What is {row['a']} + {row['b']}?", row["response"]]
    roles = ["user", "assistant"] * 2
    return [{"role": role, "content": text} for role, text in zip(roles, turns, strict=True)]


FILES = {
    "csv": FRAME.to_csv().encode(),
    "excel": ("Replies\r\n" + FRAME.to_csv(sep=";", index=False)).encode("utf-8-sig"),
    "utf-16": FRAME.rename(columns={"response": "Reply"}).to_csv(sep="\t").encode("utf-16"),
    "shift-jis": FRAME.to_csv().encode("cp932"),
    "jsonl": lines(ROWS),
    "json": json.dumps(ROWS, indent=1, ensure_ascii=False).encode(),
    "wrapped": json.dumps({"name": "log", "rows": ROWS}).encode(),
    "by column": FRAME.to_json().encode(),
    "parquet": FRAME.to_parquet(),
    "chats": lines({"messages": chat(row), "model": row["model"]} for row in ROWS),
    "questions": lines(
        {"prompt": f"{row['a']}+{row['b']}=", "reply": row["response"], "model": row["model"]}
        for row in ROWS
    ),
    "few-shot": lines(row | {"prompt": f"1+5=6\n{row['a']}+{row['b']}="} for row in ROWS),
}


@pytest.mark.parametrize("block", [64, 2**18])
@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_the_same_rows(command, tmp_path, monkeypatch, kind, block):
    if kind != "shift-jis":  # which no 64 bytes can tell
        monkeypatch.setattr("addition_dataset.reading.files.BLOCK", block)
    (tmp_path / "log").write_bytes(FILES[kind])
    words = ["--group_by", "model", "--output_dir", tmp_path / "out", "--json"]
    result = json.loads(command("evaluate", "--replies", tmp_path / "log", *words)[1])
    assert (result["correct"], result["samples"], result["unanswered"]) == (2, 4, 1)
    assert result["by_group"] == {
        "大きい模型": {"exact_match": 1, "correct": 1, "samples": 1},
        "小さい模型": {"exact_match": 1 / 3, "correct": 1, "samples": 3},
    }
    table = pq.read_table(tmp_path / "out/predictions.parquet").to_pydict()
    assert table["output"] == [row["response"] for row in ROWS]
    assert table["prediction"] == ["61", "81", "10000", None]
    assert json.loads((tmp_path / "out/all_results.json").read_text()) == result


def test_what_a_log_says_of_its_replies(command, tmp_path):
    more = [
        {"response": "It is 3", "finish_reason": "length", "split": "\x1b[2J"},
        {"response": None, "error": "timeout"},
        {"response": "4", "correct": True, "result": "pass", "reasoning": "Is it 3?"},
    ]
    (path := tmp_path / "log").write_bytes(lines({"a": 1, "b": 2} | each for each in more))
    words = ["--replies", path, "--group_by", "split", "--output_dir", tmp_path / "out"]
    status, out, _ = command("evaluate", *words)
    assert (status, out.splitlines()[:2]) == (
        1,
        [
            "exact match 0.00% (0/2), not counting 1 of 3 requests that failed",
            r"  '\x1b[2J': 0.00% (0/1)",
        ],
    )
    table = pq.read_table(tmp_path / "out/predictions.parquet").to_pydict()
    assert table["stop"] == ["cut off", "failed", "finished"]
    assert table["correct"] == [False, None, False]
    assert (table["logged_correct"][2], table["reasoning"][2]) == ("True", "Is it 3?")


def test_other_operations_and_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, b"question,reply\n17-53,-36\n5*5,25\n9-1,7\n")
    os.close(writer)
    options = {"operation": "subtract", "only_additions": True}
    result = addition_lab.evaluate(replies=f"/dev/fd/{reader}", **options)
    os.close(reader)
    assert (result["correct"], result["samples"]) == (1, 2)


GOOD = '{"a": 1, "b": 2, "reply": "3"}'


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("a,b,sum\n1,2,3", "", "line 2: '1,2,3' is refused: it has no column named response"),
        ("1,2,3", "", "line 1: '1,2,3' has no header above it"),
        ("a,b,reply\n", "", "has no rows"),
        ('a,b,sum,reply\n1,2,3,"x\ny"\n1,2,4,3', "", "line 4: '1,2,4,3' states a wrong sum"),
        ("a,b,reply,response\n1,2,3,3", "", "it has 2 replies"),
        ("a,b,reply\n1,2,So, 3", "", "cells beyond the columns"),
        ("a,b,prompt,reply\n1,2,5+5=,3", "", "different problems"),
        ('{"a": 1, "b": 2, "response": {"id": 3}}', "", "must be one text"),
        (f"{GOOD}\n\n{GOOD[:-3]}\n{GOOD}", "", "line 3: "),
        (f"[{GOOD},\n{GOOD}", "", "line 2: the file ends before its list does"),
        ("a,b,reply,model\n1,2,3,x", "--group_by modle", "the nearest is 'model'"),
        (GOOD, "--shots 2", "take no shots"),
        (GOOD, "some/model", "either a model or a file of replies"),
        (GOOD, "--dataset two_digit", "has its own problems"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_no_folder(command, tmp_path, text, words, message):
    (tmp_path / "log").write_text(text)
    place = ["--replies", tmp_path / "log", "--output_dir", tmp_path / "out"]
    status, out, err = command("evaluate", *place, *words.split())
    assert (status, out, (tmp_path / "out").exists()) == (2, "", False)
    assert message in err


@pytest.mark.parametrize("kind", ["csv", "jsonl", "json"])
@pytest.mark.slow
def test_a_file_is_never_held_whole(tmp_path, kind):
    frame = pd.DataFrame([{"a": 27, "b": 34, "response": "Well. " * 5000}] * 300)
    path = tmp_path / "log"
    if kind == "csv":
        frame.to_csv(path)
    else:
        frame.to_json(path, orient="records", lines=kind == "jsonl")
    tracemalloc.start()
    rows = sum(1 for _ in read_replies(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (rows, peak < path.stat().st_size / 3) == (300, True)


def test_a_column_may_first_appear_in_a_later_block(tmp_path, monkeypatch):
    monkeypatch.setattr("addition_lab.scoring.logged.ROWS_AT_ONCE", 2)
    (tmp_path / "log").write_bytes(lines([*ROWS, ROWS[0] | {"note": "late"}]))
    table, _ = grade_file(tmp_path / "log", AS_WRITTEN)
    assert table["note"].to_pylist() == [None] * 4 + ["late"]
