"""Sends a block's requests, in a closed loop or an open one."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from logictrack_benchmarks.data import Row

Outcome = TypeVar("Outcome")
Send = Callable[[Row, float], Awaitable[Outcome]]
"""Gets a row, and the `time.perf_counter()` at which its request was due."""


async def closed_loop(send: Send[Outcome], rows: Sequence[Row], concurrency: int) -> list[Outcome]:
    slots = asyncio.Semaphore(concurrency)

    async def in_turn(row: Row) -> Outcome:
        async with slots:
            return await send(row, time.perf_counter())

    return await asyncio.gather(*map(in_turn, rows))


async def open_loop(
    send: Send[Outcome], rows: Sequence[Row], arrivals: Sequence[float]
) -> list[Outcome]:
    """A request that leaves late is still timed from its arrival, or overload would be hidden."""
    start = time.perf_counter()

    async def on_arrival(row: Row, arrival: float) -> Outcome:
        await asyncio.sleep(start + arrival - time.perf_counter())
        return await send(row, start + arrival)

    return await asyncio.gather(*map(on_arrival, rows, arrivals))
