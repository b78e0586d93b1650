"""Auditing a finished chain: every step gets its verdict, and none is rewound."""

import asyncio

from logictrack_vllm.audit.chain import Chain
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.prose.checker import Checker
from logictrack_vllm.audit.prose.claims import Prose
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.steps import as_asked
from logictrack_vllm.audit.trace import Budget, StepStatus, Trace
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.transcript import Transcript


async def review(
    chain: Chain | Prose, auditor: Auditor, transcript: Transcript, deadline: float
) -> Trace:
    """Prose needs method `ledger`, and gives an `Audit`. What time leaves over is `undecided`."""
    if isinstance(chain, Chain):
        return await _review_steps(chain, auditor, transcript, deadline)
    assert isinstance(auditor, LedgerAuditor)
    checker = Checker(auditor, transcript.ledger, chain)
    try:
        async with asyncio.timeout_at(deadline):
            await checker.run()
    except TimeoutError:
        transcript.budget = Budget.TIME
    for step in checker.ledger.steps:
        transcript.keep(step)
    if checker.answer:
        transcript.offered(checker.answer)
    trace = await transcript.conclude(auditor, checker.answer, deadline)
    return Audit.of(trace, chain, checker.findings, checker.proposals)


async def _review_steps(
    chain: Chain, auditor: Auditor, transcript: Transcript, deadline: float
) -> Trace:
    """A restated line is dropped, as in a search."""
    context = Context()
    for draft in chain.drafts:
        resolved = context.resolve(draft)
        try:
            async with asyncio.timeout_at(deadline):
                step = await auditor.step(transcript.ledger, resolved)
        except TimeoutError:
            step = resolved.as_step(transcript.ledger, StepStatus.UNDECIDED)
            transcript.budget = Budget.TIME
        context = context.after((), draft, step)
        if step.status is StepStatus.REDUNDANT:
            transcript.reject_step(step, rewound=False)
        else:
            transcript.keep(step)
    answer = chain.answer and as_asked(chain.answer, transcript.ledger)
    if answer:
        transcript.offered(answer)
    return await transcript.conclude(auditor, answer, deadline)
