"""The length split and its stream."""

import pytest

import addition_dataset
import addition_lab
from addition_dataset.splits import split_rule


def texts(rows):
    return rows["text"][:]


def test_rows_are_right_distinct_and_of_the_asked_lengths():
    splits = addition_dataset.load("lengths", test_digits=[40, 5], test_size=300, train_size=900)
    assert set(splits["train"]["digits"][:]) == {1, 2, 3}
    assert splits["test"]["digits"][:] == [5] * 300 + [40] * 300
    assert (len(splits["train"]), len(set(texts(splits["test"])))) == (900, 600)
    for row in [*splits["train"], *splits["test"]]:
        a, b = int(row["a"]), int(row["b"])
        assert row["text"] == f"{a}+{b}={a + b}"


def test_a_test_length_has_unequal_operands_and_long_carry_chains():
    rows = addition_dataset.load("lengths", test_digits=60)["test"].to_list()
    assert [(row["a"], row["b"]) for row in rows[:2]] == [("9" * 60, "1"), ("1", "9" * 60)]
    assert sum(len(row["a"]) < 50 for row in rows) > 10
    assert sum(len(row["b"]) < 50 for row in rows) > 10
    assert sum(row["carries"] == 60 for row in rows) > 10


@pytest.mark.parametrize("swapped", [True, False])
def test_a_length_within_training_is_held_out_of_the_whole_stream(swapped):
    options = {"test_digits": [1, 2], "test_size": 10, "hold_out_swapped": swapped}
    rule = split_rule("lengths", train_digits=2, **options)
    held_out = set(rule.problems("test"))
    streamed = set(map(rule.training_problem, range(20_000)))
    assert (len(held_out), held_out & streamed) == (20, set())
    barred = held_out | {(b, a) for a, b in held_out if swapped}
    short = {(a, b) for a in "0123456789" for b in "0123456789"}
    assert short & streamed == short - barred


@pytest.mark.slow
def test_the_seed_alone_decides_the_rows_and_seeds_are_not_shifts_of_each_other():
    def rows(split, **options):
        return list(split_rule("lengths", train_digits=30, **options).problems(split))[:100]

    assert rows("train") == rows("train", train_size=100, test_digits=[77])
    assert rows("test") == rows("test", test_digits=[31, 50])
    long_rows = [{p for p in rows("train", split_seed=seed) if p.digits > 8} for seed in (0, 1)]
    assert not long_rows[0] & long_rows[1]
    assert len(set(rows("test")) & set(rows("test", split_seed=1))) == 2


def test_other_options_never_read_each_others_cache():
    first, second = (addition_dataset.load("lengths", train_size=5, split_seed=s) for s in (0, 1))
    assert texts(first["train"]) != texts(second["train"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("lengths", {"test_digits": [1]}, "only 100 problems have length 1.*at most 10, not 200"),
        ("lengths", {"test_digits": []}, "at least one length"),
        ("lengths", {"test_digits": [100_001]}, "from 1 to 100,000"),
        ("lengths", {"test_digits": "10"}, "whole number"),
        ("lengths", {"test_digits": 100_000, "test_size": 5000}, "over the limit of 100,000,000"),
        ("lengths", {"train_digits": 0}, "train_digits must be"),
        ("lengths", {"limit": 80}, "lengths has no limit"),
        ("two_digit", {"test_digits": [5]}, "two_digit has no test_digits"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        addition_dataset.load(name, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("stream", "trained_rows"), [(False, 10), (True, 3 * 2 * 8)])
def test_evaluate_counts_the_rows_that_training_really_saw(tmp_path, stream, trained_rows):
    options = {"train_digits": 1, "train_size": 10, "test_size": 4}
    run = addition_lab.train(
        dataset="lengths",
        **options,
        stream=stream,
        max_steps=3,
        gradient_accumulation_steps=2,
        per_device_train_batch_size=8,
        output_dir=tmp_path,
    )
    assert [*run.results["test_by_digits"]] == ["2", "3", "4"]
    rows = addition_dataset.load("lengths", **options | {"train_size": trained_rows})["train"]
    asked = texts(addition_dataset.load(limit=10, train_bound=7)["train"])
    result = addition_lab.evaluate(tmp_path, "two_digit", "train", limit=10, train_bound=7)
    assert result["seen_in_training"] == len(set(asked) & set(texts(rows))) > 0
