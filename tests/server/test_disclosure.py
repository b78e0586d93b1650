import pytest

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.search.engine import Thinking
from logictrack_vllm.search.events import Finished, Text, Translated
from logictrack_vllm.server.disclosure import Disclosure
from tests import scripted
from tests.scripted import LOOSE_PREMISES, Reader, Scripted, audit, audit_typed, typed
from tests.server.shown import Rerun, released, unchanged
from tests.stories import LOOSE, PLAIN

PROOF = "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"
GUESS = "S1. From P1: Mara is a cook.\nAnswer: False"


async def test_of_two_choices_the_verified_one_goes_out_whole_and_the_other_not_at_all():
    outcome = await audit(Scripted(PROOF, GUESS, "Answer: False"), retries=0, job={"n": 2})
    *sent, end = await released(outcome)
    assert sent == [event for choice, event in outcome.events if choice == 0][:-1]
    assert (end.trace.answer, end.trace.status) == ("True", "verified")
    problem, notice, end = await released(outcome, 1)
    assert isinstance(problem, Translated)
    assert notice == Text("content", "[withheld: the answer is unverified]")
    assert isinstance(end, Finished) and end.finish_reason == "content_filter"
    assert [word for word in ("cook", "False", "True") if word in end.trace.model_dump_json()] == []


async def test_a_verified_answer_comes_without_what_was_rewound():
    outcome = await audit(Scripted(GUESS, "Answer: False", PROOF))
    assert (outcome.trace.status, outcome.trace.first_answer) == ("verified", "False")
    sent = str(await released(outcome))
    assert "Answer: True" in sent and "cook" not in sent and "'False'" not in sent


async def test_the_translator_is_not_quoted():
    model = Reader("3 | Sack her. | ?\nASK 4 | Is Mara insured? | insured(mara)")
    outcome = await audit(Scripted(PROOF), scripted.problem(LOOSE_PREMISES), translator=model)
    assert "Sack" in outcome.trace.premises[-1].reason
    assert "Sack" not in str(await released(outcome))


async def test_a_withheld_trace_is_not_mistaken_for_a_forged_one():
    outcome = await audit(Scripted(GUESS, "Answer: False"), retries=0)
    with SolverPool() as pool:
        (fault,) = await replay(pool, (await released(outcome))[-1].trace)
    assert "withheld" in fault


async def test_thinking_can_be_left_out():
    outcome = await audit(Scripted("A secret.</think>", PROOF, thinking=Thinking.STARTED))
    for reasoning in (True, False):
        events = Disclosure(Rerun(outcome), unchanged, reasoning=reasoning).events()
        assert ("secret" in str([each async for each in events])) is reasoning
    assert "secret" not in str(await released(outcome))


async def test_a_stop_string_cuts_a_verified_answer_once_it_is_released():
    *sent, end = await released(await audit(Scripted(PROOF)), stop=["\nAnswer"])
    text = "".join(each.text for each in sent if isinstance(each, Text))
    assert (text, end.stop) == (PROOF.partition("\n")[0], "\nAnswer")
    assert end.trace.status == "verified"


@pytest.mark.parametrize(
    ("text", "asking"),
    [
        (LOOSE.text, "ASK 4 | Zap? | zap(mara)"),
        (LOOSE.text, "ASK 4 | Zap? | zap = ?"),
        (LOOSE.text, "ASK 4 | Zap? | zap("),
        (LOOSE.text, "ASK 4 | Zap? | ?"),
        (LOOSE.text, "- | Zap. | not pilot(mara)\nASK 4 | Zap? | zap(mara)"),
        (f"{PLAIN.text} Or is she?", "ASK 4 | Zap? | zap(mara)"),
        (f"Hi! {PLAIN.text}", "ASK 5 | Zap? | insured(mara)"),
        (f"{LOOSE.text}\nA) So.\nB) Not so.", "Option A | Zap. | zap(mara)\nOption B | Zap. | ?"),
    ],
)
@pytest.mark.parametrize("premises", [None, [Statement("Be kind.")]])
async def test_nothing_that_the_reader_wrote_goes_out_with_a_withheld_answer(
    text, asking, premises
):
    lines = [
        "1 | Zap is vague. | ?",
        "1 | Zap is wrong. | zap(x)",
        "2 | Zap. | forall x. pilot(x) -> zap(x)",
        "3 | Zap flies. | pilot(mara)",
        "- | Zap is assumed. | zap(zap_too)",
    ]
    model = Reader("\n".join([*lines, asking]), says="No")
    outcome = await audit_typed(typed(text, premises=premises), model, "Answer: True")
    assert "zap" in outcome.trace.model_dump_json()
    problem, notice, end = await released(outcome)
    sent = problem.model_dump_json() + notice.text + end.trace.model_dump_json()
    assert [word for word in ("zap", "False") if word in sent or word.title() in sent] == []
