"""Running coroutines beside one another, so that none outlives its caller."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from typing import TypeVar

T = TypeVar("T")


async def together(work: Iterable[Coroutine[None, None, T]]) -> list[T]:
    """Their results, in order. The first failure cancels the others, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
    return [task.result() for task in tasks]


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
