"""A cache whose entries take a model a while to make."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class Memo(Generic[T]):
    """Keeps the last `size` values. Callers who want one at the same time wait for the first.

    Each caller brings its own way to make the value, so that one request's failure or departure
    is never another's.
    """

    def __init__(self, size: int, on_lookup: Callable[[bool], None] = lambda hit: None) -> None:
        self._values: LRUCache[Hashable, T] = LRUCache(size)
        self._making: dict[Hashable, asyncio.Event] = {}
        self._on_lookup = on_lookup

    async def get(
        self,
        key: Hashable,
        make: Callable[[], Awaitable[T]],
        keep: Callable[[T], bool] = lambda _: True,
    ) -> T:
        # Only once: after a failure, callers must not queue up to wait out a dead model in turn.
        if other := self._making.get(key):
            await other.wait()
        self._on_lookup(key in self._values)
        if key in self._values:
            return self._values[key]
        done = self._making[key] = asyncio.Event()
        try:
            value = await make()
            if self._values.maxsize and keep(value):
                self._values[key] = value
            return value
        finally:
            done.set()
            if self._making.get(key) is done:
                del self._making[key]
