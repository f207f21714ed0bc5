import shutil

import pytest
from datasets import load_dataset
from support import ROOT, python

import addition_dataset
from addition_dataset.builder import AdditionBuilder
from addition_dataset.problems import Problem


def pairs(rows):
    return [(int(a), int(b)) for a, b in zip(rows["a"][:], rows["b"][:], strict=True)]


def digit_sum(number):
    return sum(map(int, str(number)))


@pytest.mark.parametrize(
    ("name", "sizes"), [("two_digit", (2499, 2352)), ("three_digit", (249_999, 248_502))]
)
@pytest.mark.slow
def test_shipped_files_are_what_the_builder_makes(name, sizes, monkeypatch):
    monkeypatch.chdir(ROOT)
    shipped, built = load_dataset("addition_dataset", name), addition_dataset.load(name)
    assert shipped.num_rows == dict(zip(("train", "test"), sizes, strict=True))
    for split in shipped:
        assert shipped[split].features == built[split].features
        assert shipped[split].data.table.equals(built[split].data.table), "run `make data`"


@pytest.mark.slow
def test_shipped_card_is_what_the_builder_writes(tmp_path):
    for name in ("two_digit", "three_digit"):
        AdditionBuilder(name).write(tmp_path)
    shipped = ROOT / "addition_dataset"
    assert (tmp_path / "README.md").read_text() == (shipped / "README.md").read_text()
    assert sum(path.stat().st_size for path in shipped.rglob("*.parquet")) < 5_000_000


@pytest.mark.parametrize(
    ("options", "limit", "bound"),
    [
        ({}, 100, 50),
        ({"train_bound": 40}, 100, 40),
        ({"limit": 81}, 81, 40),
        ({"limit": 30, "train_bound": 27}, 30, 27),
        ({"limit": 5}, 5, 2),
    ],
)
def test_splits_follow_the_rule_whatever_was_cached_before(options, limit, bound):
    splits = addition_dataset.load("two_digit", **options)
    everything = [(a, b) for a in range(1, limit) for b in range(1, limit) if a + b < limit]
    assert pairs(splits["train"]) == [(a, b) for a, b in everything if a <= bound and b <= bound]
    assert pairs(splits["test"]) == [(a, b) for a, b in everything if a > bound or b > bound]


def test_every_column_is_right():
    splits = addition_dataset.load("three_digit", limit=130)
    for row in [*splits["train"], *splits["test"]]:
        a, b = int(row["a"]), int(row["b"])
        assert row == {
            "a": str(a),
            "b": str(b),
            "sum": str(a + b),
            "text": f"{a}+{b}={a + b}",
            "digits": len(str(max(a, b))),
            # Each carry trades ten for one.
            "carries": (digit_sum(a) + digit_sum(b) - digit_sum(a + b)) // 9,
        }


@pytest.mark.slow
@pytest.mark.parametrize("digits", [18, 19, 700])
def test_carries_equal_those_of_adding_by_hand(digits):
    for row in addition_dataset.load("lengths", test_digits=digits, train_size=1)["test"]:
        a, b = int(row["a"]), int(row["b"])
        carry = carries = 0
        for place in range(digits):
            carry = (a // 10**place % 10 + b // 10**place % 10 + carry) // 10
            carries += carry
        assert (row["text"], row["digits"], row["carries"]) == (f"{a}+{b}={a + b}", digits, carries)


def test_sums_outgrow_pythons_limit_on_digits():
    assert Problem("9" * 5000, "1").solve() == ("1" + "0" * 5000, 5000)


@pytest.mark.slow
def test_an_edited_generator_returns_new_rows_and_needs_no_torch(tmp_path):
    copy = tmp_path / "addition_dataset"
    shutil.copytree(ROOT / "addition_dataset", copy, ignore=shutil.ignore_patterns("__pycache__"))
    show = """
import sys, addition_dataset, datasets
from addition_dataset.builder import AdditionBuilder
AdditionBuilder().write("addition_dataset")
for splits in addition_dataset.load(), datasets.load_dataset("addition_dataset", "two_digit"):
    print(splits["train"][0]["text"])
print("torch" in sys.modules)
"""
    assert python(show, cwd=tmp_path).split() == ["1+1=2", "1+1=2", "False"]
    source = copy / "writing/arrow.py"
    source.write_text(source.read_text().replace('b, "=", total', 'b, "->", total'))
    assert python(show, cwd=tmp_path).split() == ["1+1->2", "1+1->2", "False"]


def test_the_builder_streams():
    row = next(iter(AdditionBuilder("three_digit").as_streaming_dataset("test")))
    assert row["text"] == "1+501=502"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "four_digit"}, "unknown dataset 'four_digit'"),
        ({"limit": 4}, "limit must be a whole number from 5"),
        ({"limit": 10**12}, "to 10,000"),
        ({"limit": 50.5}, "not 50.5"),
        ({"train_bound": 0}, "train_bound must be"),
        ({"train_bound": 98}, "from 1 to 97"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        addition_dataset.load(**options)


def test_exports_share_a_folder(command, tmp_path):
    command("data", "--output_dir", tmp_path)
    status, out, _ = command("data", "--limit", 10, "--output_dir", tmp_path)
    assert status == 0
    assert "train: 24 rows, from 1+1=2 to 5+4=9" in out
    assert "'limit_10_bound_5'" in out
    assert load_dataset(str(tmp_path), "limit_10_bound_5").num_rows == {"train": 24, "test": 12}
    assert load_dataset(str(tmp_path), "two_digit").num_rows == {"train": 2499, "test": 2352}


def test_an_export_spares_someone_elses_readme(command, tmp_path):
    (tmp_path / "README.md").write_text("My notes")
    status, _, err = command("data", "--output_dir", tmp_path)
    assert status == 2
    assert "README.md is not a card" in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["My notes"]


def test_an_export_goes_through_each_split_once(command, tmp_path, monkeypatch):
    kind, read = type(addition_dataset.DATASETS["two_digit"]), []
    problems = kind.problems
    monkeypatch.setattr(kind, "problems", lambda *a: (read.append(p) or p for p in problems(*a)))
    command("data", "--limit", 10, "--output_dir", tmp_path)
    assert len(read) == 24 + 12 + 2  # the check looks at the first row of each
