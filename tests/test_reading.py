import pytest

from addition_dataset.reading import read_lines, read_problem


@pytest.mark.parametrize(
    ("text", "operands"),
    [
        ("27+34", ("27", "34")),
        (" 27 + 34 = \r\n", ("27", "34")),
        ("27+34=61", ("27", "34")),
        ("27+34 = ?", ("27", "34")),
        ("２７\u3000＋３４＝６１", ("27", "34")),
        ("007+00", ("7", "0")),
        ("1,250+8,750=10,000", ("1250", "8750")),
        ("9" * 5000 + "+1", ("9" * 5000, "1")),
    ],
)
def test_problems_as_people_type_them(text, operands):
    assert read_problem(text) == operands


@pytest.mark.parametrize(
    "text", ["", "27", "27-3", "-2+3", "1+2+3", "1.250+3", "1,25+3", "2 7+3", "3²+1", "1e3+1"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="not an addition"):
        read_problem(text)


def test_a_wrong_sum_is_refused_with_its_line():
    with pytest.raises(ValueError, match=r"sums, line 3: '27\+43=61' states a wrong sum.*70"):
        read_lines(["1+1", "", "27+43=61"], "sums")


def test_huge_input_is_refused_with_the_limit():
    with pytest.raises(ValueError, match="1,000,000 characters"):
        read_problem("1" * 1_000_000 + "+1")
