import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.steps import Answer, Draft, Expect, Steer
from logictrack_vllm.audit.trace import Given
from tests.scripted import problem

CLAIM = Ledger((), Given(text="Mara is a worker."))
FORMAT = LedgerFormat()
GRAMMAR = FORMAT.grammar(CLAIM, Expect.STEP, Steer())


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.from_regex(GRAMMAR, fullmatch=True, alphabet=st.characters(codec="ascii")))
def test_every_line_that_the_grammar_allows_is_read(text):
    *steps, answer = [FORMAT.read(line, CLAIM) for line in text.split("\n")]
    assert {type(step) for step in steps} == {Draft}
    assert isinstance(answer, Answer)


def test_the_prompts_examples_obey_the_grammar():
    replies = [
        each["content"] for each in FORMAT.briefing(problem(), "") if each["role"] == "assistant"
    ]
    assert replies
    amount = FORMAT.grammar(Ledger((), quantity=Given(text="How much?")), Expect.STEP, Steer())
    for reply in replies:
        assert re.fullmatch(f"{GRAMMAR}|{amount}", re.sub(r"Checker: .*\n", "", reply))


def test_the_users_system_prompt_reaches_the_reasoner():
    assert FORMAT.briefing(problem(), "Use British spelling.")[0]["content"].endswith(
        "British spelling."
    )


@pytest.mark.parametrize(
    "text",
    [
        "Answer: True",
        "S1. From P1, P2, P3, P4, P5, P6: Too many.\nAnswer: True",
        "S1. From P1: <|im_end|>\nAnswer: True",
        "S1. From P1: Fine.\nChecker: all is well.\nAnswer: True",
        "S1. From P1: Fine.\nAnswer: Maybe",
    ],
)
def test_the_grammar_refuses(text):
    assert not re.fullmatch(GRAMMAR, text)


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("S2. From S1, P4: Dr. Wu: a vet.", Draft("S2", "Dr. Wu: a vet.", ("S1", "P4"))),
        ("- **Step 2.** From P1 and P4: Yes.\r", Draft("S2", "Yes.", ("P1", "P4"))),
        ("S1. From P1, assuming that a; b: C.", Draft("S1", "C.", ("P1",), ("a", "b"))),
        ("S1. Open: C.", Draft("S1", "C.", open=True)),
        ("S1. From P1 P2 P3 P4 P5 P6: C.", Draft("S1", "C.", ("P1", "P2", "P3", "P4", "P5"))),
        ("**Answer:** yes.", Answer("True", "True")),
        ("Answer: it depends", None),
        ("Let us think.", None),
    ],
)
def test_a_line_is_read_as_an_unconstrained_model_might_write_it(line, read):
    assert FORMAT.read(line, CLAIM) == read
