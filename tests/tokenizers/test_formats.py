import random

import pytest
from transformers import AutoTokenizer, GenerationConfig, pipeline

import addition_lab
from addition_dataset.problems import Problem
from addition_lab.config.settings import Settings
from addition_lab.training.model import fresh_adder
from addition_tokenizers import FORMATS, Format, GroupTokenizer, Scratchpad


@pytest.mark.parametrize(
    ("name", "equations"),
    [
        ("plain", ["653+49=702", "7+93=100", "0+0=0"]),
        ("reversed", ["653+49=207", "7+93=001", "0+0=0"]),
        ("padded", ["653+049=0702", "07+93=100", "0+0=00"]),
        ("short-scratchpad", ["653+49=A2C1A0C1A7C0=702", "7+93=A0C1A0C1=100", "0+0=A0C0=0"]),
        (
            "detailed-scratchpad",
            [
                "653+49=[653,49]3+9+0:12A2C1[65,4]5+4+1:10A02C1[6,]6+0+1:07A702C0=702",
                "7+93=[7,93]7+3+0:10A0C1[,9]0+9+1:10A00C1=100",
                "0+0=[0,0]0+0+0:00A0C0=0",
            ],
        ),
        (
            "pairwise-scratchpad",
            [
                "653+049=;39:12;20:02;54:09;91:10;60:06;61:07=0702",
                "07+93=;73:10;00:00;09:09;91:10=100",
                "0+0=;00:00;00:00=00",
            ],
        ),
        ("padded-reversed", ["653+049=2070", "07+93=001", "0+0=00"]),
        ("fully-reversed", ["356+94=207", "7+39=001", "0+0=0"]),
        ("padded-fully-reversed", ["356+940=2070", "70+39=001", "0+0=00"]),
    ],
)
def test_the_spelling(name, equations):
    sums = [("653", "49", "702"), ("7", "93", "100"), ("0", "0", "0")]
    assert [FORMATS[name].equation(*each) for each in sums] == equations


@pytest.mark.parametrize(
    ("name", "output", "answer"),
    [
        ("padded-reversed", "780", "87"),
        ("padded-reversed", "000", "0"),
        ("padded-reversed", "78", None),
        ("padded-reversed", "7800", None),
        ("padded-reversed", "7801", None),
        ("padded-reversed", "7+0", None),
        ("fully-reversed", "78", "87"),
        ("fully-reversed", "780", None),
        ("fully-reversed", "", None),
        ("short-scratchpad", "A9C9=A=87", "87"),
        ("short-scratchpad", "A7C0A8C0=087", None),
        ("short-scratchpad", "87", None),
    ],
)
def test_an_answer_counts_only_in_the_formats_own_spelling(name, output, answer):
    assert FORMATS[name].answer("63", "24", output) == answer


TOKENIZERS = {
    "digit": {},
    "number": {"tokenizer": "number", "limit": 2000},
    "right": {"tokenizer": "group"},
    "left": {"tokenizer": "group", "group_size": 2, "group_from": "left"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in FORMATS if name != "partial-products"])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_each_pair_of_format_and_tokenizer_round_trips_or_is_refused(name, tokenizer, tmp_path):
    settings = Settings(format=name, n_positions=256, n_embd=4, **TOKENIZERS[tokenizer])
    if tokenizer == "number" and name != "plain":
        with pytest.raises(ValueError, match=f"{name} needs a token per digit"):
            fresh_adder(settings)
        return
    adder, draw = fresh_adder(settings), random.Random(0)
    adder.tokenizer.save_pretrained(tmp_path)
    copies = [kind.from_pretrained(tmp_path) for kind in (type(adder.tokenizer), AutoTokenizer)]
    for _ in range(100):
        longest = 3 if tokenizer == "number" else 6
        a, b = (draw.randrange(10 ** draw.randint(0, longest)) for _ in "ab")
        problem, text = Problem(str(a), str(b)), adder.format.equation(str(a), str(b), str(a + b))
        ids, prompt = adder.tokenizer.encode(text), adder.prompt_ids(problem)
        for copy in copies:
            assert (copy.encode(text), copy.decode(ids)) == (ids, f"{text}<eos>")
            assert copy.encode(adder.format.prompt(*problem)) == prompt == ids[: len(prompt)]
        assert len(ids) - len(prompt) < adder.format.output_budget(problem.digits, len(prompt))
        assert adder.read(problem, ids[len(prompt) :]).answer == str(a + b)


def test_groups():
    right, left = GroupTokenizer(), GroupTokenizer(from_right=False)
    assert right.tokenize("1234567+1007=") == ["1", "234", "567", "+", "1", "007", "="]
    assert left.tokenize("1234567+1007=") == ["123", "456", "7", "+", "100", "7", "="]
    assert right.encode("7+1007=") == [7, 1002, 1, 1021, 1003]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tokenizer": "group", "format": "reversed", "positions": "coupled"}, "a token per digit"),
        ({"tokenizer": "group", "number_line": True}, "plain values"),
        ({"group_size": 2}, "need the group tokenizer"),
        ({"format": "short-scratchpad", "positions": "coupled"}, "a reversed answer"),
        ({"format": "detailed-scratchpad"}, "needs 48 positions"),
    ],
)
def test_other_combinations_are_refused_with_the_reason(settings, message):
    with pytest.raises(ValueError, match=message):
        fresh_adder(Settings(**settings))


@pytest.mark.slow
def test_a_scratchpad_is_learned_and_a_pipeline_has_room_for_it(tmp_path):
    budget = {"max_steps": 200, "learning_rate": 1e-2, "n_embd": 32, "n_layer": 1}
    settings = {"format": "detailed-scratchpad", "limit": 10, "train_bound": 2, "n_positions": 25}
    addition_lab.train(**settings, **budget, output_dir=tmp_path)
    assert addition_lab.predict(tmp_path, "1+2") == ["3"]
    assert GenerationConfig.from_pretrained(tmp_path).do_sample is False
    [output] = pipeline("text-generation", model=str(tmp_path))("1+2=", do_sample=False)
    assert output["generated_text"] == "1+2=[1,2]1+2+0:03A3C0=3"


class Marked(Format):
    """It overrides one pair method, and builds on the original."""

    def prompt(self, a, b):
        return "#" + super().prompt(a, b)


class Wide(Format):
    def width(self, a, b):
        return super().width(a, b) + 1


class Echo(Scratchpad):
    def steps(self, a, b):
        yield a


@pytest.mark.parametrize(
    ("format_", "prompt", "output"),
    [
        (Marked(answer_reversed=True), "#7+84=", "19"),
        (Wide(padded=True), "007+084=", "0091"),
        (Echo(), "7+84=", "7=91"),
    ],
)
def test_a_pair_method_of_a_subclass_reaches_every_other_method(format_, prompt, output):
    problem = Problem("7", "84")
    assert format_.prompt("7", "84") == format_.prompt_for(problem) == prompt
    assert (
        format_.equation("7", "84", "91") == format_.equation_for(problem, "91") == prompt + output
    )
    assert format_.answer("7", "84", output) == format_.answer_for(problem, output) == "91"
    assert format_.budget_for(problem, len(prompt)) >= len(output) + 2
    assert (format_.objection("+", 2), format_.objection("-", 2)) == (None, "it writes only a + b")


def test_only_a_problem_that_does_not_fit_goes_unasked(monkeypatch):
    adder = fresh_adder(Settings(tokenizer="number", n_embd=4))
    assert adder.predict([Problem("500", "1")])[0].stop == "not asked"
    monkeypatch.setattr(Format, "prompt_for", lambda format_, problem: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        adder.predict([Problem("5", "1")])
