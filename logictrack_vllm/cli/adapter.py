"""Swap LoRA adapters in a running server that was started with --adapters DIR. The key of its
adapter routes is read from LOGICTRACK_ADMIN_API_KEY."""

import argparse
import asyncio
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from logictrack_vllm.cli.flags import url
from logictrack_vllm.cli.terminal import printable

if TYPE_CHECKING:
    from logictrack_vllm.client import AliasState

_ACTIONS = {
    "load": "point ALIAS at a copy of the adapter in PATH",
    "list": "show each alias and its versions",
    "rollback": "point ALIAS at the version that it had before",
    "unload": "remove ALIAS and its versions",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, summary in _ACTIONS.items():
        add = actions.add_parser(name, help=summary, description=summary).add_argument
        if name != "list":
            add("alias", metavar="ALIAS", help="a model name for requests, or translator")
        if name == "load":
            add("path", metavar="PATH", help="a folder in the server's DIR, relative to DIR")
        add("--url", type=url, default="http://127.0.0.1:8000", help="default: %(default)s")
        add("--json", action="store_true", help="print a JSON line for each alias")


def run(args: argparse.Namespace) -> int:
    for state in asyncio.run(_act(args)):
        if args.json:
            print(json.dumps(state.model_dump(mode="json")))
        else:
            print(printable(_line(state, args.action)))
    return 0


async def _act(args: argparse.Namespace) -> Sequence["AliasState"]:
    # Slow to import, and `--help` does not need them.
    from logictrack_vllm.client import AdapterClient
    from logictrack_vllm.engines.remote import connect_to_server

    async with connect_to_server(args.url, timeout=600) as server:
        client = AdapterClient(server)
        match args.action:
            case "load":
                return [await client.load(args.alias, args.path)]
            case "rollback":
                return [await client.rollback(args.alias)]
            case "unload":
                return [await client.unload(args.alias)]
        return await client.aliases()


def _line(state: "AliasState", action: str) -> str:
    if action == "unload":
        return f"{state.alias} is unloaded"
    notes = ["backtracks"] if state.training == "backtracks" else []
    notes += [f"previous: {state.previous}"] if state.previous else []
    return f"{state.alias} is {state.version}" + "".join(f" ({note})" for note in notes)
