"""An evaluation's requests, audited in this process around a model that is served elsewhere."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from importlib.metadata import version
from typing import Self, cast

from logictrack_benchmarks.accuracy.client import Reply
from logictrack_benchmarks.accuracy.records import Setup
from logictrack_benchmarks.data import Row
from logictrack_vllm.audit.methods.base import read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.calibrate import model_failure
from logictrack_vllm.engines.cast import local_roles
from logictrack_vllm.reading.messages import system_prompt
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translator import OUTAGE
from logictrack_vllm.search.events import Finished, Text
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.server.options import Options
from logictrack_vllm.service import Job, Service, Usage
from logictrack_vllm.settings import FormatName, Settings


class InProcess:
    """Implements `Answerer`. It raises `ModelError` if the model is down."""

    def __init__(self, service: Service, roles: Roles, model: str) -> None:
        self.setup = _setup(model, service.settings)
        self._service = service
        self._roles = roles
        self._settings = service.settings

    @classmethod
    @asynccontextmanager
    async def of(cls, settings: Settings) -> AsyncIterator[Self]:
        """The settings name a remote reasoner."""
        with closing(Service(settings)) as service:
            async with local_roles(settings, None, []) as roles:
                yield cls(service, roles, (await roles.reasoner.identity()).model)

    async def answer(self, row: Row, fields: Mapping[str, object], seed: int, salt: str) -> Reply:
        start = time.perf_counter()
        options = Options.read({**row.given, **fields})
        problem, settings = await _posed(row, options), options.settings(self._settings)
        job = Job(problem, settings, system_prompt(row.messages), seed=seed, cache_salt=salt)
        run = await self._service.prepare(job, self._roles)
        async with run.events() as stream:
            events = [event async for _, event in stream]
        (trace,) = (each.trace for each in events if isinstance(each, Finished))
        texts = (each.text for each in events if isinstance(each, Text) and each.field == "content")
        return _reply(trace, "".join(texts), run.usage, start)

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> Reply:
        start = time.perf_counter()
        options = Options.read(row.given)
        problem = await _posed(row, options)
        settings = self._settings.reviewing(cast(FormatName, method), options.reading)
        chain = read_chain(reasoning, problem, format_for(settings), settings.step_budget)
        job = Job(problem, settings, cache_salt=salt)
        trace, usage = await self._service.review(job, self._roles, chain)
        return _reply(trace, reasoning, usage, start)


async def _posed(row: Row, options: Options) -> Problem:
    policies = {row.policy.rules.name: row.policy} if row.policy else {}
    return await asyncio.to_thread(options.problem, row.messages, policies, required=True)


def _reply(trace: Trace, content: str, usage: Usage, start: float) -> Reply:
    """A provider's outage or rate limit says nothing of the model, so it must leave no record."""
    if (failure := model_failure(trace)) and failure.startswith(OUTAGE):
        raise ModelError(failure)
    tokens = usage.kept + usage.discarded + usage.translation + usage.judge
    return Reply(trace, content, tokens, time.perf_counter() - start)


def _setup(model: str, settings: Settings) -> Setup:
    """A run's folder gets passed around, so it holds no key, URL or path."""
    plain = {name: each for name, each in settings if isinstance(each, str | int | float | None)}
    return Setup(
        model=model,
        dtype="unknown precision",
        device="remote",
        versions={name: version(name) for name in ("logictrack-vllm", "z3-solver")},
        settings=plain | {"reasoner_model": model},
    )
