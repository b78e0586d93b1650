"""Audit one problem, and watch its steps, verdicts and rewinds. With --url a server answers;
otherwise vLLM starts in this process, and flags that are not listed here go to it."""

import argparse
import asyncio
import json
import os
from collections.abc import AsyncIterable
from typing import TextIO

from logictrack_vllm.cli.flags import ASK_SETTINGS, add_settings, given_settings, url
from logictrack_vllm.cli.terminal import take_stdout
from logictrack_vllm.cli.view import View
from logictrack_vllm.files import read_text
from logictrack_vllm.search.events import Event, Finished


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


def run(args: argparse.Namespace) -> int:
    from logictrack_vllm.cli import sources  # Slow to import, and `--help` does not need it.

    if args.vllm_flags and args.text != "-" and len(args.text.split()) == 1:
        raise ValueError("put TEXT in quotes, and before any of vLLM's flags")
    if os.path.isfile(args.text):  # noqa: PTH113 - `Path` raises at a text too long for a name.
        raise ValueError(f"TEXT is the problem itself. To read a file: ask - < {args.text}")
    text = read_text("-") if args.text == "-" else args.text
    question = sources.Question(text, args.model, args.seed, given_settings(args))
    if args.url:
        events = sources.from_url(question, args.url, args.vllm_flags)
    else:
        events = sources.from_this_process(question, args.vllm_flags)
    with take_stdout() as out:
        asyncio.run(_print_trace(events, out) if args.json else View(out).follow(events))
    return 0


async def _print_trace(events: AsyncIterable[Event], out: TextIO) -> None:
    async for event in events:
        if isinstance(event, Finished):
            print(json.dumps(event.trace.model_dump(mode="json")), file=out)
