"""Coroutines that run beside one another, and text that streams up to a marker."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Sequence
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


class Until:
    def __init__(self, markers: Sequence[str]) -> None:
        self.marker: str | None = None
        self._markers = [marker for marker in markers if marker]
        self._held = ""

    @property
    def reached(self) -> bool:
        return self.marker is not None

    def feed(self, text: str) -> str:
        """The text that is now sure to come before any marker."""
        if self.reached:
            return ""
        text = self._held + text
        if found := [(text.index(marker), marker) for marker in self._markers if marker in text]:
            (start, self.marker), self._held = min(found), ""
            return text[:start]
        safe = next(
            (i for i in range(len(text)) if any(m.startswith(text[i:]) for m in self._markers)),
            len(text),
        )
        self._held = text[safe:]
        return text[:safe]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
