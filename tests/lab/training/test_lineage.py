"""A fine-tuned run answers for all that its ancestors were given and trained on."""

import hashlib
import json
import shutil

import pytest
from support import STREAMED, TINY

import addition_dataset
import addition_lab

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("brief_records")]

BRIEF = {"limit": 15, "max_steps": 1, "format": "padded-reversed"}


def problems(split, name="two_digit", **options):
    return set(addition_dataset.load(name, **options)[split]["text"])


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    aids = {"format": "padded-reversed", "positions": "window", "roles": True}
    return addition_lab.train(**TINY, **aids, output_dir=tmp_path_factory.mktemp("parent"))


def child_of(model, folder, bound, **settings):
    return addition_lab.train(
        pretrained=model, **BRIEF | settings, train_bound=bound, output_dir=folder
    )


LEAKED = 61 - 25  # the parent has operands up to 8, and a child with bound 5 tests the rest


@pytest.mark.parametrize("part", ["", "checkpoint-15"])
def test_a_run_or_its_checkpoint_as_parent(parent, tmp_path, part):
    source = parent.output_dir / part
    child = child_of(source, tmp_path, 5)
    assert child.results["test_rows_in_pretraining"] == LEAKED
    assert child.given == "pretraining, padded-reversed format, positions: window, roles"
    assert "window, roles" in (tmp_path / "README.md").read_text().partition("## Recipe")[0]
    files = b"".join((source / name).read_bytes() for name in ("model.safetensors", "config.json"))
    [recorded] = json.loads((tmp_path / "lineage.json").read_text())
    assert recorded["sha256"] == hashlib.sha256(files).hexdigest()


@pytest.mark.parametrize("lost", ["grandparent", "lineage.json", "both"])
def test_a_grandparent_counts_and_where_it_cannot_the_summary_says_so(parent, tmp_path, lost):
    first = shutil.copytree(parent.output_dir, tmp_path / "first")
    second = child_of(first, tmp_path / "second", 3).output_dir
    if lost != "grandparent":  # as version 1 left a run
        (second / "lineage.json").unlink()
    if lost != "lineage.json":
        shutil.rmtree(first)
    third = child_of(second, tmp_path / "third", 5)
    expected = None if lost == "both" else LEAKED
    assert third.results["test_rows_in_pretraining"] == expected
    assert ("is unknown, and may include test rows" in str(third)) == (lost == "both")
    assert "positions: window, roles" in str(third)
    result = addition_lab.evaluate(third.output_dir, "two_digit", limit=15, train_bound=5)
    assert result["seen_in_training"] == expected


def test_a_checkpoint_of_a_stream_counts_the_rows_read_by_then(tmp_path):
    addition_lab.train(**STREAMED, output_dir=tmp_path / "parent")
    child = child_of(tmp_path / "parent/checkpoint-15", tmp_path / "child", 10, limit=60)
    streamed = problems("train", "lengths", train_size=15 * 2 * 8, test_size=3)
    leaked = streamed & problems("test", limit=60, train_bound=10)
    assert child.results["test_rows_in_pretraining"] == len(leaked) > 0


def test_a_parent_on_a_users_file_that_is_gone(tmp_path):
    (train := tmp_path / "train.txt").write_text("1+1\n7+2\n9+3\n")
    (test := tmp_path / "test.txt").write_text("8+1\n")
    files = {"data": train, "test_data": test, "format": "padded-reversed"}
    addition_lab.train(**files, max_steps=1, output_dir=tmp_path / "parent")
    train.unlink()
    child = child_of(tmp_path / "parent", tmp_path / "child", 5)
    assert child.results["test_rows_in_pretraining"] == 2
