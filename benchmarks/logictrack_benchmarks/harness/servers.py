"""Who answers a run: a LogicTrack server, one started for the run, or an audit in this process."""

import asyncio
import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, Self, cast

import openai
from openai import AsyncOpenAI, RequestOptions

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.records import Setup
from logictrack_vllm.audit.methods.base import read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.audit.trace import Frozen, Trace
from logictrack_vllm.calibrate import model_failure
from logictrack_vllm.engines.cast import local_roles
from logictrack_vllm.engines.remote import failures, models, require_rules
from logictrack_vllm.reading.messages import system_prompt
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem, RuleSetId
from logictrack_vllm.reading.translator import OUTAGE
from logictrack_vllm.search.events import Finished, Text
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.server.options import Options
from logictrack_vllm.service import Job, Service, Usage
from logictrack_vllm.settings import ENV_PREFIX, FormatName, Settings

Json = dict[str, Any]


_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class ServerReply:
    trace: Trace
    content: str
    tokens: int
    seconds: float


class _Loaded(Frozen):
    rules: tuple[RuleSetId, ...] = ()


class Answerer(Protocol):
    """A LogicTrack server, or an audit in this process. `salt` names the caches to use."""

    @property
    def setup(self) -> Setup: ...

    async def answer(
        self, row: Row, fields: Mapping[str, object], seed: int, salt: str
    ) -> ServerReply:
        """`fields` are those of a request's `logictrack` object."""

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> ServerReply:
        """`reasoning` is a finished chain in that method's steps."""


@dataclass(frozen=True)
class Server:
    """Implements `Answerer`. `model` is the name to ask for, which may be an adapter's."""

    client: AsyncOpenAI
    setup: Setup
    model: str | None
    rule_sets: tuple[RuleSetId, ...] = ()

    @classmethod
    async def at(
        cls, client: AsyncOpenAI, model: str | None, rules: RuleSetId | None = None
    ) -> "Server":
        host = client.base_url.netloc.decode()
        options: RequestOptions = {"timeout": 30, "params": {"model": model} if model else {}}
        with failures(f"server at {host}"):
            try:
                about = await client.get("logictrack/about", cast_to=object, options=options)
            except openai.NotFoundError:
                about = None
        if about is None:
            raise ValueError(
                f"{host} is not a LogicTrack server: start one with `logictrack serve`"
            )
        if rules:
            await require_rules(client, rules)
        model = model and await _pinned(client, model)
        setup = Setup.model_validate(about)
        setup = setup.model_copy(update={"model": model or setup.model})
        return cls(client, setup, model, _Loaded.model_validate(about).rules)

    async def answer(
        self, row: Row, fields: Mapping[str, object], seed: int, salt: str
    ) -> ServerReply:
        options = {**row.given, **fields, "evaluation": True}
        body = {"model": self.model, "seed": seed, "logictrack": options}
        reply, seconds = await self._post("chat/completions", row, salt, body)
        content = reply["choices"][0]["message"]["content"]
        return ServerReply(
            Trace.model_validate(reply["logictrack"]), content, _tokens(reply), seconds
        )

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> ServerReply:
        body = {**row.given, "reasoning": reasoning, "method": method}
        reply, seconds = await self._post("logictrack/audit", row, salt, body)
        return ServerReply(Trace.model_validate(reply), reasoning, _tokens(reply), seconds)

    async def _post(self, path: str, row: Row, salt: str, body: Json) -> tuple[Json, float]:
        start = time.perf_counter()
        body = body | {"messages": row.messages, "cache_salt": salt}
        reply = await self.client.post(path, body=body, cast_to=object)
        return cast(Json, reply), time.perf_counter() - start


async def _pinned(client: AsyncOpenAI, model: str) -> str:
    """For an alias, its version: a swap must not change the model halfway through a run."""
    with failures("server"):
        roots = {each.id: str(each.to_dict().get("root")) for each in await models(client)}
    if model not in roots:
        raise ValueError(f"the server has no model {model}, only {', '.join(roots)}")
    return roots[model] if roots[model].startswith(f"{model}@") else model


def _tokens(reply: Json) -> int:
    usage = reply["usage"]
    return int(usage["completion_tokens"] + sum(usage["completion_tokens_details"].values()))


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

    async def answer(
        self, row: Row, fields: Mapping[str, object], seed: int, salt: str
    ) -> ServerReply:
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

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> ServerReply:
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


def _reply(trace: Trace, content: str, usage: Usage, start: float) -> ServerReply:
    """A provider's outage or rate limit says nothing of the model, so it must leave no record."""
    if (failure := model_failure(trace)) and failure.startswith(OUTAGE):
        raise ModelError(failure)
    tokens = usage.kept + usage.discarded + usage.translation + usage.judge
    return ServerReply(trace, content, tokens, time.perf_counter() - start)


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


@contextmanager
def own_server(flags: Sequence[str], log: Path) -> Iterator[str]:
    """Gives the URL of `logictrack serve` with these flags, once it listens."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host, port = probe.getsockname()
    command = [sys.executable, "-m", "logictrack_vllm", "serve", *flags, f"--port={port}"]
    # Calibrating in the background would add to the load, and change verdicts halfway through.
    env = {f"{ENV_PREFIX}AUTO_CALIBRATE": "false", **os.environ}
    print(f"Starting a server. Its log is {log}", file=sys.stderr)
    with (
        log.open("w") as out,
        subprocess.Popen(
            command, stdout=out, stderr=out, env=env, preexec_fn=end_with_parent
        ) as server,
    ):
        try:
            while not _listens(host, port):
                if server.poll() is not None:
                    cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise ValueError(f"the server did not start ({cause}); see {log}")
                time.sleep(0.5)
            yield f"http://{host}:{port}/v1"
        finally:
            server.terminate()


def end_with_parent() -> None:
    """A killed run must not leave a child holding the GPU, where its resumption needs it."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _listens(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
