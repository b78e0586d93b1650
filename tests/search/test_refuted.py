"""What the search asks of the logits hook."""

from functools import partial

import pytest

from logictrack_vllm.audit.steps import Training
from logictrack_vllm.search.feedback import MAX_ATTEMPTS
from tests import scripted
from tests.scripted import Scripted

audit = partial(scripted.audit, hints=False)

COOK = "S1. From P3: Mara is a cook.\n"
COOK_AGAIN = "S2. From P1, P3: Mara is aCook\n"
RICH = "S1. From P3: Mara is rich.\n"
PROOF = "S1. From P1, P3: Mara is a worker.\nS2. From P2, S1: Mara is insured.\nAnswer: True"


def avoided(reasoner):
    return [
        each.avoid and ["".join(piece.text for piece in attempt) for attempt in each.avoid]
        for each in reasoner.submissions
    ]


async def test_a_retry_in_place_avoids_each_refuted_step():
    reasoner = Scripted(COOK, RICH, PROOF, training=Training.STEPS, hooked=True)
    await audit(reasoner)
    assert avoided(reasoner) == [[], [COOK], [COOK, RICH]]


async def test_the_same_conclusion_in_other_tokens_is_drawn_again_at_no_retry():
    reasoner = Scripted(COOK, COOK_AGAIN, PROOF, training=Training.STEPS, hooked=True)
    outcome = await audit(reasoner, retries=1, step_budget=3)
    assert avoided(reasoner)[-1] == [COOK, COOK_AGAIN]
    assert (outcome.content, len(outcome.trace.rejected)) == (PROOF, 1)
    assert outcome.usage.discarded >= len((COOK + COOK_AGAIN).split())


@pytest.mark.parametrize("training", [Training.NONE, Training.BACKTRACKS])
async def test_odds_from_before_the_feedback_are_never_used(training):
    reasoner = Scripted(COOK, COOK, PROOF, training=training, hooked=True)
    outcome = await audit(reasoner)
    assert avoided(reasoner) == [None, [], [COOK]]
    assert reasoner.submissions[1].reply == reasoner.submissions[2].reply != ()
    assert len(outcome.trace.rejected) == 1


async def test_a_conclusion_that_does_not_follow_may_still_be_called_open():
    reasoner = Scripted(COOK, "S1. Open: Mara is a cook.\n" + PROOF, hooked=True)
    outcome = await audit(reasoner, lead=9)
    assert outcome.trace.steps[0].open


async def test_a_leap_may_come_back_with_the_lines_that_it_needs():
    leap = "S1. From P3: Mara is a worker.\n"
    reasoner = Scripted(leap, PROOF, training=Training.STEPS, hooked=True)
    outcome = await audit(reasoner, citation_repair=False)
    assert (outcome.trace.rejected[0].status, outcome.content) == ("leap", PROOF)


async def test_a_retry_that_is_held_to_steps_which_follow_asks_for_no_odds():
    reasoner = Scripted(COOK, PROOF, training=Training.STEPS, hooked=True)
    await audit(reasoner, hints=True)
    assert avoided(reasoner) == [None, None]


async def test_a_method_that_never_rewinds_asks_for_no_odds():
    reasoner = Scripted(PROOF, training=Training.STEPS, hooked=True)
    await audit(reasoner, method="none")
    assert avoided(reasoner) == [None]


async def test_without_the_hook_a_repeat_spends_a_retry():
    outcome = await audit(Scripted(COOK, COOK, PROOF, training=Training.STEPS))
    assert [each.text for each in outcome.trace.rejected] == ["Mara is a cook."] * 2


async def test_a_model_that_will_say_nothing_else_is_not_asked_for_ever():
    variants = [f"S{n}. From P3: Mara is a cook.\n" for n in range(1, 99)]
    reasoner = Scripted(*variants, training=Training.STEPS, hooked=True)
    outcome = await audit(reasoner, retries=1, step_budget=2)
    assert max(len(each.avoid) for each in reasoner.submissions) == MAX_ATTEMPTS
    assert outcome.trace.steps[0].forced
