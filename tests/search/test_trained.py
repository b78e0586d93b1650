"""A reasoner that was trained on the ledger's steps, with `<backtrack>` or without."""

import re

import pytest

from logictrack_vllm.audit.steps import BACKTRACK, Training
from logictrack_vllm.search.engine import Piece, Thinking
from tests.scripted import HANG, Phrasebook, Scripted, audit, problem

WORKER = "S1. From P1, P3: Mara is a worker.\n"
COOK = "S1. From P3: Mara is a cook.\n"
RICH = "S1. From P3: Mara is rich.\n"
REST = "S2. From P2, S1: Mara is insured.\nAnswer: True"
PROOF = WORKER + REST
WRONG = "S1. From P3: Mara is not a worker.\n"
"""Unlike `COOK`, it is in the problem's words, and so a grammar may allow it."""


def backtracking(*scripts):
    return Scripted(*scripts, training=Training.BACKTRACKS)


def allows(submission, text):
    return bool(re.fullmatch(submission.grammar, text))


async def test_it_is_sent_the_problem_with_no_examples():
    reasoner = backtracking(PROOF)
    await audit(reasoner, job={"system": "Be brief."})
    system, user = (message["content"] for message in reasoner.messages)
    assert system == "Write steps.\n\nBe brief."
    assert user.endswith("P3. Mara is a pilot.\nClaim: Mara is insured.")


@pytest.mark.parametrize("method", ["ledger", "none"])
async def test_a_retracted_step_never_reaches_the_client_and_costs_no_submission(method):
    reasoner = backtracking(COOK + BACKTRACK + PROOF)
    outcome = await audit(reasoner, method=method)
    assert outcome.content == PROOF
    (rejected,) = outcome.trace.rejected
    assert (rejected.text, rejected.cited) == ("Mara is a cook.", ("P3",))
    assert (rejected.status, rejected.position, rejected.rewound) == ("retracted", 1, False)
    assert len(reasoner.submissions) == 1
    assert outcome.usage.discarded == len(re.findall(r" ?\w+|\W", COOK)) + 1


async def test_a_true_step_that_is_retracted_proves_nothing():
    stated = "S1. From P1, P2, P3: Mara is insured.\n"
    outcome = await audit(backtracking(stated + BACKTRACK + "Answer: True"), retries=0)
    assert outcome.trace.steps == ()
    assert outcome.trace.status == "unverified"


async def test_a_retracted_step_is_not_translated():
    translator = Phrasebook({})
    premises = [("Mara is a pilot.", "pilot(mara)")]
    posed = problem(premises, premises[0])
    loose = "S1. From P1: A cook is what Mara is.\n"
    await audit(backtracking(loose + BACKTRACK + "Answer: True"), posed, translator=translator)
    assert translator.submissions == []


async def test_a_step_is_held_until_it_can_no_longer_be_retracted():
    outcome = await audit(backtracking([WORKER, HANG]), time_budget=0.3)
    assert outcome.trace.steps == ()


async def test_the_solver_answers_a_bad_step_with_the_token():
    reasoner = backtracking(COOK + REST, PROOF)
    outcome = await audit(reasoner)
    retry = reasoner.submissions[1]
    assert retry.context == COOK + BACKTRACK
    assert retry.reply[-1] == Piece(BACKTRACK)
    assert (outcome.content, outcome.trace.status) == (PROOF, "verified")


async def test_without_the_token_a_bad_step_just_goes():
    reasoner = Scripted(COOK + REST, PROOF, training=Training.STEPS)
    outcome = await audit(reasoner)
    assert reasoner.submissions[1].context == ""
    assert not allows(reasoner.submissions[0], WRONG + BACKTRACK + PROOF)
    assert outcome.trace.status == "verified"


async def test_the_token_in_the_middle_of_a_sentence_takes_the_line_with_it():
    reasoner = backtracking(WORKER + "S2. From P3: Mara is" + BACKTRACK + ".\n", "Answer: True")
    outcome = await audit(reasoner, method="none")
    assert outcome.content == WORKER + "Answer: True"


async def test_it_gets_no_think_block_as_it_had_none_in_training():
    reasoner = Scripted(PROOF, thinking=Thinking.STARTED, training=Training.BACKTRACKS)
    outcome = await audit(reasoner)
    assert (outcome.content, outcome.text("reasoning")) == (PROOF, "")


async def test_the_token_can_only_follow_a_step():
    reasoner = backtracking(PROOF)
    await audit(reasoner)
    (first,) = reasoner.submissions
    assert allows(first, WRONG + BACKTRACK + PROOF)
    assert not allows(first, BACKTRACK + PROOF)
    assert not allows(first, WRONG + BACKTRACK * 2 + PROOF)
    assert not allows(first, PROOF + BACKTRACK)


@pytest.mark.parametrize("second", [RICH, "S1. From P3: Mara is a pilot.\n"])
async def test_the_last_retry_has_its_citations_dictated(second):
    reasoner = backtracking(COOK + REST, second + REST, PROOF)
    outcome = await audit(reasoner)
    last = reasoner.submissions[2]
    assert last.context == COOK + BACKTRACK + second + BACKTRACK
    assert allows(last, PROOF)
    assert not allows(last, WRONG + REST)
    assert [step.hinted for step in outcome.trace.steps] == [True, False]


async def test_with_hints_off_nothing_is_dictated():
    reasoner = backtracking(COOK + REST, RICH + REST, PROOF)
    outcome = await audit(reasoner, hints=False)
    assert allows(reasoner.submissions[2], WRONG + REST)
    assert not any(step.hinted for step in outcome.trace.steps)


async def test_a_refuted_answer_cannot_be_given_again():
    reasoner = backtracking(PROOF.replace("True", "False"), "Answer: True")
    outcome = await audit(reasoner)
    retry = reasoner.submissions[1]
    assert retry.context == PROOF.removesuffix("Answer: True")
    assert allows(retry, "Answer: Unknown")
    assert not allows(retry, "Answer: False")
    assert (outcome.trace.first_answer, outcome.trace.answer) == ("False", "True")


async def test_an_answer_with_no_proof_is_led_to_the_missing_step():
    reasoner = backtracking(WORKER + "Answer: True", REST)
    outcome = await audit(reasoner)
    assert allows(reasoner.submissions[1], REST)
    assert not allows(reasoner.submissions[1], REST.replace("P2", "P1"))
    assert outcome.trace.status == "verified"


async def test_endless_retractions_end_with_the_step_budget():
    reasoner = backtracking((COOK + BACKTRACK) * 9, "Answer: True")
    outcome = await audit(reasoner, step_budget=3, lead=9)
    assert [each.status for each in outcome.trace.rejected] == ["retracted"] * 3
    assert outcome.trace.budget == "steps"


@pytest.mark.parametrize("search", ["beam", "mcts"])
async def test_a_tree_search_drops_a_retracted_step_too(search):
    reasoner = backtracking(COOK + BACKTRACK, PROOF, REST, "Answer: True")
    outcome = await audit(reasoner, search=search, branches=1, beam_width=1)
    assert (outcome.content, outcome.trace.status) == (PROOF, "verified")
    assert [each.status for each in outcome.trace.rejected] == ["retracted"]
    assert reasoner.submissions[1].context == COOK + BACKTRACK
