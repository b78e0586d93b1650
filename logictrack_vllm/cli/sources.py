"""Where `ask` gets its events: a LogicTrack server, or an audit in this process."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, replace

from openai import AsyncOpenAI
from pydantic import TypeAdapter

from logictrack_vllm.api import only_policy
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.client import audits, refuse_fixed
from logictrack_vllm.engines.cast import local_roles, refuse
from logictrack_vllm.engines.remote import connect, failures
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.search.events import Event, Finished, Progress
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import REQUEST_SETTINGS, read_settings, remote_model

Events = AsyncGenerator[Event]

_PROGRESS: TypeAdapter[Progress] = TypeAdapter(Progress)
_REQUEST_SETTINGS = {"temperature", "rules", *REQUEST_SETTINGS}


@dataclass(frozen=True)
class Question:
    text: str
    model: str | None
    seed: int | None
    settings: dict[str, str]


async def from_url(question: Question, url: str, vllm_flags: Sequence[str]) -> Events:
    """A server that does not audit still makes a reasoner, for an audit in this process."""
    refuse(vllm_flags)
    settings = question.settings | remote_model(url, question.model)
    read_settings(settings)
    async with connect(url, settings.get("reasoner_api_key"), timeout=None) as client:
        if await audits(client, url):
            events = _from_server(question, client)
        else:
            events = from_this_process(replace(question, settings=settings, model=None), [])
        async for event in events:
            yield event


async def from_this_process(question: Question, vllm_flags: Sequence[str]) -> Events:
    settings = read_settings(question.settings)
    policies = only_policy(settings).values()
    messages = [{"role": "user", "content": question.text}]
    problem = read_problem(messages, policy=next(iter(policies), None), required=True)
    async with AsyncExitStack() as stack:
        roles = await stack.enter_async_context(local_roles(settings, question.model, vllm_flags))
        service = stack.enter_context(closing(Service(settings)))
        run = await service.prepare(Job(problem, settings, seed=question.seed), roles)
        async for _, event in await stack.enter_async_context(run.events()):
            yield event


async def _from_server(question: Question, client: AsyncOpenAI) -> Events:
    refuse_fixed(question.settings, _REQUEST_SETTINGS)
    settings = read_settings(question.settings)
    given = settings.model_dump(include=set(question.settings))
    if settings.rules and "rules" in given:
        given["rules"] = settings.rules.name.removesuffix(".toml")
    trace = None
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
                trace = Trace.model_validate(extra["logictrack"])
    # The stream is read to its end first, or it would be closed twice as the loop shuts down.
    if trace is None:
        raise ValueError("the server ended its reply without a trace")
    yield Finished(trace)
