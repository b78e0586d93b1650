from logictrack_vllm.search.engine import Thinking
from tests.scripted import Scripted, audit

PROOF = "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"


async def test_a_block_that_the_template_opened_is_free_text_and_the_steps_follow():
    reasoner = Scripted("Mara is a cook.</think>ignored", PROOF, thinking=Thinking.STARTED)
    outcome = await audit(reasoner)
    assert (outcome.text("reasoning"), outcome.content) == ("Mara is a cook.", PROOF)
    assert outcome.trace.status == "verified"
    free, steps = reasoner.submissions
    assert (free.grammar, steps.context) == (None, "Mara is a cook.</think>\n\n")


async def test_a_model_may_open_the_block_itself():
    reasoner = Scripted(["<think>", "Hm.", "</think>"], PROOF, thinking=Thinking.MAYBE)
    outcome = await audit(reasoner)
    assert (outcome.text("reasoning"), outcome.content) == ("Hm.", PROOF)
    assert reasoner.submissions[1].context == "<think>Hm.</think>\n\n"


async def test_a_model_that_could_think_but_does_not_starts_with_its_steps():
    reasoner = Scripted("Mara is a cook.", PROOF, thinking=Thinking.MAYBE)
    outcome = await audit(reasoner)
    assert (outcome.text("reasoning"), outcome.content) == ("", PROOF)
    assert reasoner.submissions[1].context == ""


async def test_endless_thinking_is_closed_with_half_the_tokens_left_for_steps():
    reasoner = Scripted(" hm" * 999, PROOF, thinking=Thinking.STARTED)
    outcome = await audit(reasoner, job={"max_tokens": 60})
    assert (outcome.text("reasoning"), outcome.content) == (" hm" * 30, PROOF)
    assert reasoner.submissions[1].context.endswith("\n</think>\n\n")
