"""Runs a producer ahead of whoever reads what it makes."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import TypeVar

T = TypeVar("T")


async def relay(
    produce: Callable[[Callable[[T], None]], Coroutine[None, None, None]],
) -> AsyncGenerator[T]:
    """Yields what `produce` emits, then raises what it raised. Closing this cancels it."""
    items: asyncio.Queue[T | None] = asyncio.Queue()
    producer = asyncio.create_task(produce(items.put_nowait))
    producer.add_done_callback(lambda _: items.put_nowait(None))
    try:
        while (item := await items.get()) is not None:
            yield item
        await producer
    finally:
        producer.cancel()
        # Unlike `await producer`, this lets it clean up even if we are cancelled again.
        await asyncio.shield(asyncio.gather(producer, return_exceptions=True))
