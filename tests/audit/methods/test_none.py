"""Method `none`, and auditing its chain afterwards."""

from contextlib import closing

import pytest

from logictrack_vllm.audit.methods.base import read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.audit.methods.test_paper import COOK, TRUE, WORKER, Judge, WholeSteps
from tests.scripted import HANG, Scripted, audit, problem, roles

CHAIN = (
    "S1. From P3: Mara is a pilot.\nS2. From S1, P1: Mara is a worker.\n"
    "S3. From P2: Mara is a cook.\nAnswer: False"
)


async def reviewed(reasoning, translator=None, judge=None, **settings):
    with closing(Service(Settings(reading="literal", **settings))) as service:
        chain = read_chain(reasoning, problem(), format_for(service.settings), 5)
        job = Job(problem(), service.settings)
        trace, _ = await service.review(job, roles(None, translator, judge), chain)
        return trace


@pytest.mark.parametrize(("format", "text"), [("ledger", CHAIN), ("paper", COOK + TRUE)])
async def test_it_gives_the_models_own_text_and_calls_no_other_model(format, text):
    scripts = [text] if format == "ledger" else [text, TRUE]
    reasoner, helper, audited = Scripted(*scripts), Scripted(), Scripted()
    outcome = await audit(reasoner, translator=helper, judge=helper, method="none", format=format)
    assert (outcome.content, helper.submissions) == (text, [])
    trace = outcome.trace
    assert {trace.status, trace.answer_status, *(s.status for s in trace.steps)} == {"not_audited"}
    await audit(audited, method=format)
    assert reasoner.messages == audited.messages


async def test_a_finished_chain_gets_the_verdicts_of_a_search_and_no_rewind():
    trace = await reviewed(CHAIN)
    assert [(step.status, step.cited) for step in trace.steps] == [
        ("verified", ("P3", "P1")),
        ("unsupported", ("P2",)),
    ]
    assert [(each.status, each.rewound) for each in trace.rejected] == [("redundant", False)]
    assert (trace.answer, trace.status) == ("False", "refuted")


async def test_a_finished_chain_in_the_papers_format():
    trace = await reviewed(WORKER + COOK + TRUE, WholeSteps(), Judge(), method="paper")
    assert [step.status for step in trace.steps] == ["verified", "unsupported"]


async def test_steps_that_time_leaves_unchecked_still_count():
    trace = await reviewed(WORKER + COOK + TRUE, Scripted([HANG]), method="paper", time_budget=0.1)
    assert ([step.status for step in trace.steps], trace.budget) == (["undecided"] * 2, "time")


@pytest.mark.parametrize(
    ("method", "reasoning", "cause"),
    [
        ("ledger", "S1. From P1: A.\nPigs fly.", "line 2 of reasoning is neither"),
        ("ledger", "Answer: True\n\nS1. From P1: A.", "line 3 of reasoning comes after"),
        ("ledger", "S1. From P1: " + "a" * 10_000, "over 10,000 characters"),
        ("ledger", "S1. From P1: A.\n" * 6, "more steps than the budget of 5"),
        ("ledger", "Answer: True, as pigs fly", "line 1 of reasoning has more than an answer"),
        ("ledger", "S1. From " + "assuming " * 1000, "neither"),
        ("paper", WORKER.replace("1:", "1: Pigs fly."), '"Pigs", at or before line 6'),
        ("paper", "Premises:\n" + "- A.\n" * 100, "over 100 lines"),
        ("paper", "Step 1:\nPremises:\n- A.", "unfinished"),
        ("paper", f"Step 1:\nPremises:\n- A.\n{TRUE}", "would go unchecked"),
    ],
)
async def test_text_that_would_go_unchecked_is_refused(method, reasoning, cause):
    with pytest.raises(ProblemError, match=cause):
        await reviewed(reasoning, method=method)
