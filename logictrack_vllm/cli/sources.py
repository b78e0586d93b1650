"""Where `ask` gets its events: a LogicTrack server, or an audit in this process."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import dataclass, replace

import openai
from openai import AsyncOpenAI
from pydantic import TypeAdapter

from logictrack_vllm.audit.reading.reader import read_problem
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.flags import read_settings
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.remote import connect, failures
from logictrack_vllm.search.events import Event, Finished, Progress
from logictrack_vllm.search.service import Job, Service
from logictrack_vllm.settings import ENV_PREFIX, REQUEST_SETTINGS

Events = AsyncGenerator[Event]

_PROGRESS: TypeAdapter[Progress] = TypeAdapter(Progress)
_REQUEST_SETTINGS = {"temperature", *REQUEST_SETTINGS}


@dataclass(frozen=True)
class Question:
    text: str
    model: str | None
    seed: int | None
    settings: dict[str, str]


async def from_url(question: Question, url: str, vllm_flags: Sequence[str]) -> Events:
    """A server that does not audit still makes a reasoner, for an audit in this process."""
    _refuse(vllm_flags)
    key = os.environ.get(f"{ENV_PREFIX}API_KEY")
    reasoner = {"reasoner_url": url, "reasoner_model": question.model, "reasoner_api_key": key}
    settings = question.settings | {name: value for name, value in reasoner.items() if value}
    read_settings(settings)
    async with connect(url, key, timeout=None) as client:
        with failures(f"server at {url}"):
            audits = await _audits(client)
        if audits:
            events = _from_server(question, client)
        else:
            events = from_this_process(replace(question, settings=settings, model=None), [])
        async for event in events:
            yield event


async def from_this_process(question: Question, vllm_flags: Sequence[str]) -> Events:
    settings = read_settings(question.settings)
    problem = read_problem([{"role": "user", "content": question.text}], required=True)
    async with AsyncExitStack() as stack:
        local = None
        if question.model or not settings.reasoner_url:
            os.environ.setdefault("VLLM_LOGGING_LEVEL", "ERROR")
            from logictrack_vllm.engines.launch import embedded  # Only here is vLLM needed.

            flags = [question.model, *vllm_flags] if question.model else vllm_flags
            local = await stack.enter_async_context(embedded(flags, settings.temperature))
        else:
            _refuse(vllm_flags)
        cast = await stack.enter_async_context(aclosing(Cast(settings)))
        service = stack.enter_context(closing(Service(settings)))
        roles = cast.roles(local, {"temperature": settings.temperature})
        run = await service.prepare(Job(problem, settings, seed=question.seed), roles)
        async for _, event in await stack.enter_async_context(run.events()):
            yield event


def _refuse(vllm_flags: Sequence[str]) -> None:
    if vllm_flags:
        raise ValueError(f"unknown arguments: {' '.join(vllm_flags)}")


async def _audits(client: AsyncOpenAI) -> bool:
    try:
        await client.get("logictrack/status", cast_to=object, options={"timeout": 30})
    except openai.APIStatusError:
        return False
    return True


async def _from_server(question: Question, client: AsyncOpenAI) -> Events:
    if fixed := sorted(question.settings.keys() - _REQUEST_SETTINGS):
        flag = fixed[0].replace("_", "-")
        raise ValueError(f"--{flag} is the server's to set: give it to `logictrack serve`")
    settings = read_settings(question.settings)
    given = settings.model_dump(include=set(question.settings))
    with failures("server"):
        chunks = await client.chat.completions.create(
            model=question.model or "",
            messages=[{"role": "user", "content": question.text}],
            seed=question.seed,
            temperature=given.pop("temperature", None),
            stream=True,
            extra_body={"logictrack": {"events": True, **given}},
        )
        async for chunk in chunks:
            extra = chunk.model_extra or {}
            if "logictrack_event" in extra:
                yield _PROGRESS.validate_python(extra["logictrack_event"])
            if "logictrack" in extra:
                yield Finished(Trace.model_validate(extra["logictrack"]))
                return
    raise ValueError("the server ended its reply without a trace")
