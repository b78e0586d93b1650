"""Audit one problem, and watch its steps, verdicts and rewinds. With --url a server answers;
otherwise vLLM starts in this process, and flags that are not listed here go to it."""

import argparse
import asyncio
import json
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TextIO

from pydantic import TypeAdapter

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.flags import ASK_SETTINGS, add_settings, given_settings, url
from logictrack_vllm.cli.terminal import take_stdout
from logictrack_vllm.cli.view import LiveView
from logictrack_vllm.files import read_text
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.search.events import Event, Finished, Progress
from logictrack_vllm.settings import REQUEST_SETTINGS, read_settings, remote_model

# The OpenAI client and the solver are imported where they are used, so that `--help` is quick.
if TYPE_CHECKING:
    from openai import AsyncOpenAI

Events = AsyncIterator[Event]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="premises and a question; - reads stdin")
    parser.add_argument(
        "--url",
        type=url,
        help="a LogicTrack server, or any OpenAI-compatible one, such as http://127.0.0.1:8000/v1;"
        " its key is read from LOGICTRACK_API_KEY",
    )
    parser.add_argument("--model", help="the model to start or, with --url, to ask for")
    parser.add_argument("--seed", type=int, help="makes the answer repeatable")
    parser.add_argument("--json", action="store_true", help="print only the trace, on one line")
    parser.set_defaults(vllm_flags=[])
    add_settings(parser, ASK_SETTINGS)


@dataclass(frozen=True)
class _Arguments:
    text: str
    model: str | None
    seed: int | None
    settings: dict[str, str]
    vllm_flags: Sequence[str]


def run(args: argparse.Namespace) -> int:
    if args.vllm_flags and args.text != "-" and len(args.text.split()) == 1:
        raise ValueError("put TEXT in quotes, and before any of vLLM's flags")
    if os.path.isfile(args.text):  # noqa: PTH113 - `Path` raises at a text too long for a name.
        raise ValueError(f"TEXT is the problem itself. To read a file: ask - < {args.text}")
    text = read_text("-") if args.text == "-" else args.text
    asked = _Arguments(text, args.model, args.seed, given_settings(args), args.vllm_flags)
    with take_stdout() as out:
        asyncio.run(_show(asked, args.url, out, as_json=args.json))
    return 0


async def _show(asked: _Arguments, url: str | None, out: TextIO, *, as_json: bool) -> None:
    async with AsyncExitStack() as stack:
        events = await (_at_url(asked, url, stack) if url else _in_this_process(asked, stack))
        if not as_json:
            await LiveView(out).follow(events)
            return
        async for event in events:
            if isinstance(event, Finished):
                print(json.dumps(event.trace.model_dump(mode="json")), file=out)


async def _at_url(asked: _Arguments, url: str, stack: AsyncExitStack) -> Events:
    """A server that does not audit still makes a reasoner, for an audit in this process."""
    from logictrack_vllm.client import audits, refuse_fixed
    from logictrack_vllm.engines.cast import refuse
    from logictrack_vllm.engines.remote import connect

    refuse(asked.vllm_flags)
    settings = asked.settings | remote_model(url, asked.model)
    read_settings(settings)
    client = connect(url, settings.get("reasoner_api_key"), timeout=None)
    if not await audits(await stack.enter_async_context(client), url):
        return await _in_this_process(replace(asked, settings=settings, model=None), stack)
    refuse_fixed(asked.settings, {"temperature", "rules", *REQUEST_SETTINGS})
    return _from_server(asked, client)


async def _in_this_process(asked: _Arguments, stack: AsyncExitStack) -> Events:
    from logictrack_vllm.api import only_policy
    from logictrack_vllm.engines.cast import local_roles
    from logictrack_vllm.service import Job, Service

    settings = read_settings(asked.settings)
    policy = next(iter(only_policy(settings).values()), None)
    problem = read_problem([{"role": "user", "content": asked.text}], policy=policy, required=True)
    roles = await stack.enter_async_context(local_roles(settings, asked.model, asked.vllm_flags))
    service = stack.enter_context(closing(Service(settings)))
    run = await service.prepare(Job(problem, settings, seed=asked.seed), roles)
    return (event async for _, event in await stack.enter_async_context(run.events()))


async def _from_server(asked: _Arguments, client: "AsyncOpenAI") -> Events:
    from logictrack_vllm.engines.remote import failures

    settings = read_settings(asked.settings)
    given = settings.model_dump(include=set(asked.settings))
    if settings.rules and "rules" in given:
        given["rules"] = settings.rules.name.removesuffix(".toml")
    progress: TypeAdapter[Progress] = TypeAdapter(Progress)
    trace = None
    with failures("server"):
        chunks = await client.chat.completions.create(
            model=asked.model or "",
            messages=[{"role": "user", "content": asked.text}],
            seed=asked.seed,
            temperature=given.pop("temperature", None),
            stream=True,
            extra_body={"logictrack": {"events": True, **given}},
        )
        async for chunk in chunks:
            extra = chunk.model_extra or {}
            if "logictrack_event" in extra:
                yield progress.validate_python(extra["logictrack_event"])
            if "logictrack" in extra:
                trace = Trace.model_validate(extra["logictrack"])
    # The stream is read to its end first, or it would be closed twice as the loop shuts down.
    if trace is None:
        raise ValueError("the server ended its reply without a trace")
    yield Finished(trace)
