"""The requests that an evaluation makes of a LogicTrack server."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, cast

import openai
from openai import AsyncOpenAI, RequestOptions

from logictrack_benchmarks.accuracy.records import Setup
from logictrack_benchmarks.data import Row
from logictrack_vllm.audit.trace import Record, Trace
from logictrack_vllm.engines.remote import failures, models, require_rules
from logictrack_vllm.reading.problem import RuleSetId

Json = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    trace: Trace
    content: str
    tokens: int
    seconds: float


class _Loaded(Record):
    rules: tuple[RuleSetId, ...] = ()


class Answerer(Protocol):
    """A LogicTrack server, or an audit in this process. `salt` names the caches to use."""

    @property
    def setup(self) -> Setup: ...

    async def answer(self, row: Row, fields: Mapping[str, object], seed: int, salt: str) -> Reply:
        """`fields` are those of a request's `logictrack` object."""

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> Reply:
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

    async def answer(self, row: Row, fields: Mapping[str, object], seed: int, salt: str) -> Reply:
        options = {**row.given, **fields, "evaluation": True}
        body = {"model": self.model, "seed": seed, "logictrack": options}
        reply, seconds = await self._post("chat/completions", row, salt, body)
        content = reply["choices"][0]["message"]["content"]
        return Reply(Trace.model_validate(reply["logictrack"]), content, _tokens(reply), seconds)

    async def audit(self, row: Row, reasoning: str, method: str, salt: str) -> Reply:
        body = {**row.given, "reasoning": reasoning, "method": method}
        reply, seconds = await self._post("logictrack/audit", row, salt, body)
        return Reply(Trace.model_validate(reply), reasoning, _tokens(reply), seconds)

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
