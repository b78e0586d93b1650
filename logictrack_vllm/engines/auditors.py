"""Who audits a finished chain: a LogicTrack server, or this process."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from openai import AsyncOpenAI

from logictrack_vllm.audit.chain_request import ChainRequest
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.audit.prose.splitter import split_chain
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.engines.placement import (
    audits,
    only_policy,
    refuse_fixed,
    refuse_other_model,
    require_api,
)
from logictrack_vllm.engines.remote import connect, failures
from logictrack_vllm.engines.standalone import local_roles, refuse
from logictrack_vllm.reading.formulas import OUTAGE
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.search.reflect import audit_prose
from logictrack_vllm.search.service import Job, Roles, Service
from logictrack_vllm.settings import read_settings, remote_model

ChainAuditor = Callable[[ChainRequest], Awaitable[Audit]]


@dataclass(frozen=True)
class Unaudited:
    """Stands for the audit of a chain that could not have one."""

    error: str
    status: Status = Status.NOT_AUDITED


async def attempt(audit: ChainAuditor, request: ChainRequest) -> Audit | Unaudited:
    """One bad chain does not cost the others theirs, and an outage is no verdict on a chain."""
    try:
        done = await audit(request)
    except (ValueError, ModelError) as error:
        return Unaudited(str(error))
    sentences = filter(None, (*done.premises, done.claim, *done.options))
    reasons = [each.reason for each in sentences] + [each.reason for each in done.claims]
    outages = [each for each in reasons if each and each.startswith(OUTAGE)]
    return Unaudited(outages[0]) if outages and not done.is_faulted else done


@asynccontextmanager
async def chain_auditor(
    url: str | None,
    model: str | None,
    flags: dict[str, str],
    vllm_flags: Sequence[str] = (),
    concurrency: int = 8,
) -> AsyncIterator[ChainAuditor]:
    """Chains past `concurrency` wait their turn, before their time budget starts."""
    slots = asyncio.Semaphore(concurrency)

    async def in_turn(request: ChainRequest) -> Audit:
        async with slots:
            return await audit(request)

    async with _opened(url, model, flags, vllm_flags) as audit:
        yield in_turn


@asynccontextmanager
async def _opened(
    url: str | None, model: str | None, flags: dict[str, str], vllm_flags: Sequence[str]
) -> AsyncIterator[ChainAuditor]:
    """A server that does not audit still plays the models' roles, for an audit in this process."""
    if url:
        refuse(vllm_flags)
        remote = flags | remote_model(url, model)
        rules = read_settings(remote).rules
        async with connect(url, remote.get("reasoner_api_key"), timeout=None) as client:
            if await audits(client, url):
                refuse_fixed(flags, {"rules", "reading"})
                await refuse_other_model(client, url, model)
                name = rules.name.removesuffix(".toml") if rules and "rules" in flags else None
                yield partial(_on_server, client, {"rules": name, "reading": flags.get("reading")})
                return
            await require_api(client, url, model)
        flags, model = remote, None
    settings = read_settings(flags)
    policies = only_policy(settings)
    async with local_roles(settings, model, vllm_flags) as roles:
        with closing(Service(settings)) as service:
            yield partial(_here, service, roles, policies)


async def _on_server(
    client: AsyncOpenAI, defaults: dict[str, str | None], request: ChainRequest
) -> Audit:
    body = defaults | request.model_dump(mode="json", exclude_none=True)
    with failures("server"):
        reply = await client.post("logictrack/audit", body=body, cast_to=object)
        return Audit.model_validate(reply)


async def _here(
    service: Service, roles: Roles, policies: Mapping[str, Problem], request: ChainRequest
) -> Audit:
    request = request.model_copy(update={"rules": request.rules or next(iter(policies), None)})
    problem = await asyncio.to_thread(request.posed, policies)
    prose = await asyncio.to_thread(split_chain, request.reasoning, problem)
    job = Job(problem, service.settings.reviewing(reading=request.reading))
    return (await audit_prose(service, job, roles, prose, reflect=request.reflect))[0]
