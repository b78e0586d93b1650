"""Auditing a finished chain: every step gets its verdict, and none is rewound."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from logictrack_vllm.audit.answer_reader import as_asked
from logictrack_vllm.audit.methods.base import Auditor, Chain
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.trace import Budget, StepStatus, Trace
from logictrack_vllm.chains.checker import ChainChecker
from logictrack_vllm.chains.report import Audit
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.chains.splitter import Splitter
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.search.decoder import Context
from logictrack_vllm.search.transcript import Transcript


async def review(
    chain: Chain | Prose,
    problem: Problem,
    auditor: Auditor,
    transcript: Transcript,
    deadline: float,
) -> Trace:
    """Prose needs method `ledger`, and gives an `Audit`. What time leaves over is `undecided`."""
    if isinstance(chain, Chain):
        return await _review_steps(chain, auditor, transcript, deadline)
    assert isinstance(auditor, LedgerAuditor)
    splitter = await asyncio.to_thread(Splitter, chain, transcript.ledger, auditor.translator)
    async with _until(deadline, transcript):
        await splitter.by_model(auditor.tools)
    checker = await asyncio.to_thread(
        lambda: ChainChecker(auditor, transcript.ledger, problem, splitter.argument)
    )
    async with _until(deadline, transcript):
        await checker.run()
    for step in checker.ledger.steps:
        transcript.keep(step)
    if checker.answer:
        transcript.offered(checker.answer)
    trace = await transcript.conclude(auditor, checker.answer, deadline)
    return Audit.of(trace, chain.reasoning, checker.argument, checker.findings, checker.proposals)


@asynccontextmanager
async def _until(deadline: float, transcript: Transcript) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        transcript.budget = Budget.TIME


async def _review_steps(
    chain: Chain, auditor: Auditor, transcript: Transcript, deadline: float
) -> Trace:
    """A restated line is dropped, as in a search."""
    context = Context()
    for draft in chain.drafts:
        resolved = context.resolve(draft)
        step = resolved.as_step(transcript.ledger, StepStatus.UNDECIDED)
        async with _until(deadline, transcript):
            step = await auditor.step(transcript.ledger, resolved)
        context = context.after((), draft, step)
        if step.status is StepStatus.REDUNDANT:
            transcript.reject_step(step, rewound=False)
        else:
            transcript.keep(step)
    answer = chain.answer and as_asked(chain.answer, transcript.ledger)
    if answer:
        transcript.offered(answer)
    return await transcript.conclude(auditor, answer, deadline)
