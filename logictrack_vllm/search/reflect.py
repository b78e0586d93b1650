"""Auditing a free-form chain and, if asked, the one that the reasoner writes to mend it."""

import asyncio
from dataclasses import astuple, replace

from logictrack_vllm.audit.trace import Status
from logictrack_vllm.chains.reflection import rewritten
from logictrack_vllm.chains.report import Audit
from logictrack_vllm.chains.text import Prose
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.search.replies import Replies
from logictrack_vllm.search.service import Job, Roles, Service, Usage


async def audit_prose(
    service: Service, job: Job, roles: Roles, prose: Prose, *, reflect: bool = False
) -> tuple[Audit, Usage]:
    """The status is always that of the chain that was given, whatever its reflection gets."""
    audit, usage = await _audit(service, job, roles, prose)
    if not reflect or audit.status in (Status.VERIFIED, Status.INCONSISTENT):
        return audit, usage
    reasoner = Replies(roles.reasoner)
    try:
        async with asyncio.timeout(job.settings.time_budget):
            reasoning = await rewritten(reasoner, job.problem, audit)
        prose = await asyncio.to_thread(Prose.of, reasoning)
    except (ModelError, ProblemError, TimeoutError) as error:
        failed = audit.model_copy(update={"reflection_error": str(error) or "time ran out"})
        return failed, replace(usage, discarded=reasoner.tokens)
    second, more = await _audit(service, job, roles, prose)
    usage = Usage(*map(sum, zip(astuple(usage), astuple(more), strict=True)))
    return audit.model_copy(update={"reflection": second}), replace(usage, kept=reasoner.tokens)


async def _audit(service: Service, job: Job, roles: Roles, prose: Prose) -> tuple[Audit, Usage]:
    job = replace(job, settings=job.settings.reviewing())
    audit, usage = await service.review(job, roles, prose)
    assert isinstance(audit, Audit)
    return audit, usage
