"""Markdown, LaTeX and thinking as input, and the sums in them."""

import pytest

from logictrack_vllm.chains.arithmetic import sums
from logictrack_vllm.chains.request import Prose


def said(text):
    return [tuple(each) for each in Prose.of(text).sentences]


def faults(text):
    return [bool(each.fault) for _, sentence in said(text) for each in sums(sentence)]


def test_markup_goes_and_lines_keep_their_numbers():
    chain = "<think>\r\n### Step 1: **Bo is red.** So is `Al`.\r\n---\r\n</think>\n- 2. Done ✅"
    assert said(chain) == [(2, "Bo is red."), (2, "So is Al."), (5, "Done")]


def test_latex_becomes_plain_signs():
    chain = "\\[\n\\text{cost} = \\frac{1}{2} \\times 8 \\le 5\n\\]\n$$\\boxed{4}$$"
    assert said(chain) == [(2, "cost = (1/2) × 8 ≤ 5"), (4, "Answer: 4")]


def test_a_very_long_sentence_is_not_lost():
    assert len(said("word " * 9_000)) == 1


@pytest.mark.parametrize(
    "template",
    [
        "57 + 18 = {}",
        "57+18={}.",
        "(a) That is a total of 57 + 18 = {} in 2 days.",
        "She sold 57 + 18 = {} muffins in all.",
        "**Total:** $57 + $18 = **${}**",
        "$57 + 18 = {}$",
        "total = 50 + 25 = 70 + 5 = {}",
        "{} = 100 − 25",
        "3 * (20 + 5) = {}",
        "15 x 5 = {}",
        r"\(\frac{{150}}{{2}} = {}\)",
        r"$1{{,}}500 \div 20 = {}$",
        "300 × 25% = {}",
        "25% of $300 = ${}",
        "3 × 5^2 = {}",
        "That is all of them (57 + 18 = {}).",
        "3/4 = {}%",
        "0.75 × 100 = {}%",
        "74.9 + 0.2 ≈ {}",
        "1 + 1 = 2 and 57 + 18 = {}",
        "{} ≥ 70",
    ],
)
def test_a_written_sum_is_checked(template):
    assert (faults(template.format(75))[-1], faults(template.format(65))[-1]) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        "10 / 3 = 3.33",
        "2 / 3 = 67%",
        "x + 2 = 5",
        "$100 - 20% = $80",
        "2x + 3 = 7",
        "3 boxes × 4 + 1 = 13",
        "50% of 80 + 1 = 41",
        "half of 10 + 2 = 7",
        "7 ÷ 2 = 3 remainder 1",
        "7 + 8 = 3 (mod 12)",
        "7 / 2 = 3 1/2",
        "9:30 + 1 = 10:30",
        "2 × 500,000 = 1 million",
        "Day 1 = 5",
        "2027-03-01 + 3 = 2027-03-04",
        "√9 + 1 = 4",
        "1 + 2 = 3!/2",
        "5 / 0 = 1",
        "4 + 5 = 3²",
    ],
)
def test_what_only_looks_like_a_wrong_sum_is_no_fault(text):
    assert not any(faults(text))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("0.02 + 0.02 = 0.0", [True]),
        ("1/4 = 0.3", [True]),
        ("1/7 = 0.14", [False]),
        ("$19.99 × 1.08 = $21.59", [False]),
        ("$5 + €5 = $10", []),
        ("0,500 + 0,500 = 1000", []),
    ],
)
def test_a_result_may_be_rounded_only_a_little_and_has_one_currency(text, found):
    assert faults(text) == found


@pytest.mark.parametrize(
    ("side", "right", "wrong"),
    [
        ("10 ÷ 1/2", "20", "5"),
        ("3/4 ÷ 1/2", "3/2", "3/8"),
        ("3/4 / 1/2", "3/2", "3/8"),
        ("100 ÷ 50% of 10", "20", "2000"),
        ("12 / 2 / 3", "2", "18"),
        ("12/2/3", "2", "18"),
    ],
)
def test_a_fraction_is_one_divisor(side, right, wrong):
    assert (faults(f"{side} = {right}"), faults(f"{side} = {wrong}")) == ([False], [True])
