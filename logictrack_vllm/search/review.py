"""Auditing a finished chain: every step gets its verdict, and none is rewound."""

import asyncio

from logictrack_vllm.audit.chain import Chain
from logictrack_vllm.audit.seam import Auditor
from logictrack_vllm.audit.trace import Budget, StepStatus, Trace
from logictrack_vllm.search.context import Context
from logictrack_vllm.search.transcript import Transcript


async def review(chain: Chain, auditor: Auditor, transcript: Transcript, deadline: float) -> Trace:
    """A restated line is dropped, as in a search. Steps left when time runs out are `undecided`."""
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
    if chain.answer:
        transcript.offered(chain.answer)
    return await transcript.conclude(auditor, chain.answer, deadline)
