"""What auditing costs when the reasoner makes no mistake, on a running server.

One pass finds the rows that need no rewind. Methods `none` and `ledger` then answer those in
turns, with the same seeds and a cold cache.
"""

import argparse
import asyncio
import time
from pathlib import Path
from typing import Any
from uuid import uuid4

from openai import AsyncOpenAI

from logictrack_benchmarks.data import Row, load
from logictrack_benchmarks.harness.runner import run_all
from logictrack_vllm.cli.flags import url
from logictrack_vllm.engines.remote import connect_to_server

CONCURRENCY = 16


async def block(client: AsyncOpenAI, rows: dict[int, Row], method: str) -> tuple[float, list[int]]:
    """How long it took, and the seeds of the rows that needed no rewind."""
    salt = uuid4().hex

    async def is_clean(seed: int) -> bool:
        row = rows[seed]
        audit = row.given | {"method": method}
        body = {"messages": row.messages, "seed": seed, "cache_salt": salt, "logictrack": audit}
        reply: Any = await client.post("chat/completions", body=body, cast_to=object)
        return not reply["logictrack"]["rejected"]

    start = time.perf_counter()
    clean = await run_all(is_clean, list(rows), CONCURRENCY)
    return time.perf_counter() - start, [seed for seed, ok in zip(rows, clean, strict=True) if ok]


async def main(args: argparse.Namespace) -> None:
    rows = dict(enumerate(load(args.benchmark, data=args.data)[: args.limit]))
    async with connect_to_server(args.url, None) as client:
        rows = {seed: rows[seed] for seed in (await block(client, rows, "ledger"))[1]}
        print(f"{len(rows)} rows needed no rewind")
        for turn in range(args.rounds):
            order = ("none", "ledger")[:: -1 if turn % 2 else 1]
            timed = {method: await block(client, rows, method) for method in order}
            (none, _), (ledger, clean) = timed["none"], timed["ledger"]
            print(f"ledger ÷ none: {none / ledger:.2f}, with {len(rows) - len(clean)} rewound")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark")
    parser.add_argument("url", type=url)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--limit", type=int, default=64, help="rows in the first pass")
    parser.add_argument("--rounds", type=int, default=2)
    asyncio.run(main(parser.parse_args()))
