"""Premises that are proposed for a step that does not follow."""

import pytest

from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.proposals import Proposer
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.settings import Settings
from tests.scripted import PREMISES, Phrasebook, Scripted, problem

ADULTS = "Every pilot is an adult."


async def supported(text, reply, *rulings, posed=None, stated=()):
    posed = posed or problem()
    asked = f"Text: {' '.join(each.text for each in posed.premises)}\nStep: {text}"
    translator, judge = Phrasebook({asked: reply}), Scripted(*rulings)
    with SolverPool() as pool:
        literal = Settings(reading="literal")
        tools = Tools(pool, Replies(translator), Replies(judge), literal, Caches())
        auditor = LedgerAuditor(tools)
        ledger = await auditor.open(posed)
        step = await auditor.step(ledger, Draft("S1", text))
        return await Proposer(tools, auditor, posed).support(ledger, step, stated)


def outcomes(result):
    return [(each.source, each.outcome) for each in result.proposals]


async def test_an_accepted_premise_makes_the_step_conditional_and_never_verified():
    result = await supported("Mara is an adult.", f"Common sense: {ADULTS}", "Yes")
    assert result.step.status == "conditional"
    assert [(each.id, each.text) for each in result.step.assumptions] == [("S1.1", ADULTS)]
    assert outcomes(result) == [("common_sense", "used")]
    assert result.proposals[0].id == "S1.1"


@pytest.mark.parametrize(
    ("reply", "rulings", "outcome"),
    [
        (f"Common sense: {ADULTS}", ["No"], "refused"),
        (f"Text: {ADULTS}", ["No"], "refused"),
        (f"Common sense: {ADULTS}", [[ModelError("down")]], "error"),
        ("Text: Mara is an adult.", ["Yes"], "inadmissible"),
        ("Text: Mara is insured.", ["Yes"], "inadmissible"),
        ("Text: Mara is not a pilot.", ["Yes"], "inadmissible"),
        ("Text: Most pilots vote.", ["Yes"], "untranslatable"),
        ("Text: Mara is rich.", ["Yes"], "unused"),
    ],
)
async def test_a_bad_premise_leaves_the_step_unsupported(reply, rulings, outcome):
    result = await supported("Mara is an adult.", reply, *rulings)
    assert (result.step.status, result.step.assumptions) == ("unsupported", ())
    assert [each.outcome for each in result.proposals] == [outcome]


async def test_a_bad_premise_does_not_take_a_good_one_with_it():
    reply = f"Text: Mara is not a pilot.\nText: Every pilot is a cook.\nCommon sense: {ADULTS}"
    result = await supported("Mara is an adult.", reply, "Yes")
    assert result.step.status == "conditional"
    assert [each.outcome for each in result.proposals] == ["inadmissible", "unused", "used"]


async def test_the_writers_own_reason_is_tried_before_the_proposer_is_asked():
    result = await supported("Mara is an adult.", [ModelError("down")], "Yes", stated=[ADULTS])
    assert (result.step.status, result.fault) == ("conditional", None)


async def test_a_proposer_that_is_down_is_told_apart():
    result = await supported("Mara is an adult.", [ModelError("down")])
    assert (result.step.status, result.fault) == ("unsupported", "the proposer failed: down")


async def test_a_premise_that_was_not_translated_can_be_restated():
    posed = problem([*PREMISES, "Pilots, naturally, are all grown up."])
    result = await supported("Mara is an adult.", f"Text: {ADULTS}", "Yes", posed=posed)
    assert (result.step.status, outcomes(result)) == ("conditional", [("text", "used")])


@pytest.mark.parametrize("text", ["Mara is a worker.", "Mara is not a worker."])
async def test_nothing_is_proposed_for_what_the_premises_settle(text):
    assert (await supported(text, f"Common sense: {ADULTS}", "Yes")).proposals == ()
