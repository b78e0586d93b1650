"""Amounts and dates, from a typed question to the checks that a second solver repeats."""

from dataclasses import replace

import pytest

from logictrack_vllm.audit.checks import checks_of
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.cvc5_solver import satisfiable
from logictrack_vllm.logic.pool import SolverPool
from tests.audit.test_checks import answers
from tests.chains.auditing import ChainReader, audited
from tests.scripted import calibrated, typed
from tests.stories import AMOUNT, DATE, Story

WHOLE = Story(
    "Vans seat 8. There are 20 of us. How many vans do we need?",
    "S1. From P1: More than 2 vans are needed.\nAnswer: 3",
    "1,2 | The vans just hold 20, at 8 each. | "
    "vans is whole and 8 * vans >= 20 and 8 * (vans - 1) < 20\n"
    "ASK 3 | How many vans are needed? | vans = ?",
    {"More than 2 vans are needed.": "vans > 2"},
    "3 vans",
)


@pytest.mark.parametrize(
    ("story", "answer", "other"),
    [(AMOUNT, "1255", "1250"), (DATE, "2027-03-17", "2027-03-18"), (WHOLE, "3", "4")],
)
async def test_the_only_value_is_verified_and_every_solver_agrees(story, answer, other, tmp_path):
    trace = (await story.audit(**calibrated(tmp_path))).trace
    assert (trace.answer, trace.status, trace.claim) == (answer, "verified", None)
    with SolverPool() as pool:
        checks = await checks_of(pool, trace)
        assert await replay(pool, trace.model_copy(update={"answer": other}))
    assert checks[-1].shows == "the answer follows from the premises"
    for check in checks:
        assert satisfiable(check.formulas, 10) is check.satisfiable
        assert answers(check.as_smtlib("a test")) == ["sat" if check.satisfiable else "unsat"] * 2


@pytest.mark.parametrize("story", [AMOUNT, DATE])
async def test_the_step_that_states_the_value_closes_the_proof(story):
    assert (await story.audit()).trace.closure == ("P1", "P2", "S1")


async def test_a_wrong_sum_is_rewound_in_a_step_and_in_the_answer(tmp_path):
    slips = "S1. From P1, P2: The user pays $1,250.\n", AMOUNT.proof.replace("1255", "1250")
    trace = (await AMOUNT.audit(*slips, "Answer: $1,255", **calibrated(tmp_path))).trace
    assert [(each.kind, each.status) for each in trace.rejected] == [
        ("step", "contradicted"),
        ("answer", "contradicted"),
    ]
    assert (trace.answer, trace.status) == ("1255", "verified")


@pytest.mark.parametrize("formula", ["total = 1255", "total > 0"])
async def test_a_wrong_sum_cannot_be_read_as_the_right_one_or_as_none(formula):
    model = AMOUNT.reader(formulas={"The user pays $1,250.": formula})
    trace = (await AMOUNT.audit("S1. From P1, P2: The user pays $1,250.\n", reader=model)).trace
    assert [each.status for each in trace.rejected] == ["untranslatable"]


async def test_a_value_that_is_not_the_only_one_is_not_verified(tmp_path):
    model = AMOUNT.reader(AMOUNT.reading.replace("total = 100", "total >= 100"))
    trace = (await AMOUNT.audit("Answer: 1255", reader=model, **calibrated(tmp_path))).trace
    assert (trace.answer, trace.solver_answer, trace.status) == ("1255", "Unknown", "unverified")


async def test_a_date_in_a_year_that_was_guessed_is_conditional(tmp_path):
    story = replace(DATE, text=DATE.text.replace(" 2027", ""))
    trace = (await story.audit(**calibrated(tmp_path))).trace
    assert (trace.status, "no year" in trace.reason) == ("conditional", True)


@pytest.mark.parametrize(("answer", "status"), [("$1,255", "verified"), ("$1,250", "refuted")])
async def test_a_finished_chain_has_its_amount_checked(answer, status, tmp_path):
    lines = {"The user pays $1,255.": ["says | total = 1255"]}
    model = ChainReader(AMOUNT.reading, lines=lines, says="$1,255")
    chain = f"The user pays $1,255. The answer is {answer}."
    audit = await audited(
        chain, typed(AMOUNT.text), model=model, reading="auto", **calibrated(tmp_path)
    )
    assert audit.status == status
