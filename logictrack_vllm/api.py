"""Auditing a finished chain from Python, on a LogicTrack server or in this process."""

import asyncio
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from openai import AsyncOpenAI
from pydantic import ValidationError

from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.chains.report import Audit
from logictrack_vllm.chains.request import ChainRequest, ChainRow, Prose
from logictrack_vllm.client import audits, refuse_fixed, refuse_other_model, require_api
from logictrack_vllm.engines.cast import local_roles, refuse
from logictrack_vllm.engines.remote import connect, failures
from logictrack_vllm.files import explain
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Policy
from logictrack_vllm.reading.translator import OUTAGE
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service, audit_prose
from logictrack_vllm.settings import Settings, read_settings, remote_model


def only_policy(settings: Settings) -> Mapping[str, Policy]:
    policies = load_policies(settings.rules)
    if len(policies) > 1:
        raise ValueError(f"--rules must name one rule set, and {settings.rules} has several")
    return policies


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
    is_named = model or vllm_flags or settings.reasoner_url or settings.translator_url
    async with AsyncExitStack() as stack:
        here = partial(_here, stack.enter_context(closing(Service(settings))), policies)
        start = partial(stack.enter_async_context, local_roles(settings, model, vllm_flags))
        if is_named or Adapter.named_in(settings):
            yield partial(here, await start())
        else:
            yield _Sparing(here, start).audit


class _NeedsModel(Exception):
    pass


class _Absent:
    """Implements `Engine`, for as long as nobody asks it anything."""

    version = "absent"
    training = Training.NONE

    async def identity(self) -> NoReturn:
        raise ModelError("no model has started")

    async def open(self, messages: object, *, temperature: float | None = None) -> NoReturn:
        raise _NeedsModel


class _Sparing:
    """Starts the default model, which takes minutes, only once a chain turns out to need one."""

    def __init__(
        self,
        audit: Callable[[Roles, ChainRequest], Awaitable[Audit]],
        start: Callable[[], Coroutine[None, None, Roles]],
    ) -> None:
        self._audit = audit
        self._start = start
        self._started: asyncio.Task[Roles] | None = None

    async def audit(self, request: ChainRequest) -> Audit:
        try:
            return await self._audit(Roles(_Absent(), _Absent(), _Absent()), request)
        except* _NeedsModel:
            self._started = self._started or asyncio.create_task(self._start())
        assert self._started
        return await self._audit(await self._started, request)


async def _on_server(
    client: AsyncOpenAI, defaults: dict[str, str | None], request: ChainRequest
) -> Audit:
    body = defaults | request.model_dump(mode="json", exclude_none=True)
    with failures("server"):
        reply = await client.post("logictrack/audit", body=body, cast_to=object)
        return Audit.model_validate(reply)


async def _here(
    service: Service, policies: Mapping[str, Policy], roles: Roles, request: ChainRequest
) -> Audit:
    request = request.model_copy(update={"rules": request.rules or next(iter(policies), None)})
    problem = await asyncio.to_thread(request.posed, policies)
    prose = await asyncio.to_thread(Prose.of, request.reasoning)
    job = Job(problem, service.settings.reviewing(reading=request.reading))
    return (await audit_prose(service, job, roles, prose, reflect=request.reflect))[0]


__all__ = ["Audit", "ChainRequest", "Unaudited", "audit_chains", "chain_auditor"]


def audit_chains(
    chains: Iterable[Mapping[str, Any]],
    *,
    url: str | None = None,
    model: str | None = None,
    vllm_flags: Sequence[str] = (),
    concurrency: int = 8,
    **settings: object,
) -> list[Audit | Unaudited]:
    """One result a chain, in order. Each chain has the fields of a `ChainRow`.

    With no `url`, vLLM starts in this process. Raises `ValueError` or `ModelError` only if no audit
    can start. Inside an event loop, use `chain_auditor`.
    """
    if isinstance(chains, str | Mapping):
        raise ValueError("chains must be a list, even of one chain")
    if concurrency < 1:
        raise ValueError("concurrency must be 1 or more")
    flags = {name: str(value) for name, value in settings.items() if value is not None}

    async def audit_all() -> list[Audit | Unaudited]:
        async with chain_auditor(url, model, flags, vllm_flags, concurrency) as audit:
            return await asyncio.gather(*(_audit_row(audit, each) for each in chains))

    return asyncio.run(audit_all())


async def _audit_row(audit: ChainAuditor, fields: Mapping[str, Any]) -> Audit | Unaudited:
    try:
        row = ChainRow.model_validate(fields)
    except ValidationError as error:
        return Unaudited(explain(error))
    return await attempt(audit, row.request)
