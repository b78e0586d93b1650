"""Counts that each API process keeps for itself, added up over all of them."""

import asyncio
import json
from collections.abc import Callable
from contextlib import closing

from logictrack_vllm.engines.shared import Shared

Counts = dict[str, float]


class Census:
    """Each process tells its counts when it is asked, so they are exact and cost no request."""

    def __init__(self, shared: Shared, count: Callable[[], Counts]) -> None:
        self._count = count
        self._others = [shared.folder / str(index) for index in range(shared.processes)]
        self._own = self._others.pop(shared.index)

    async def join(self) -> None:
        if self._others:
            self._server = await asyncio.start_unix_server(self._tell, str(self._own))

    async def total(self) -> Counts:
        theirs = await asyncio.gather(*(_ask(str(path)) for path in self._others))
        return {
            name: own + sum(counts.get(name, 0) for counts in theirs)
            for name, own in self._count().items()
        }

    def _tell(self, _: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            writer.write(json.dumps(self._count()).encode())


async def _ask(path: str) -> Counts:
    try:
        reader, writer = await asyncio.open_unix_connection(path)
    except (FileNotFoundError, ConnectionRefusedError):
        return {}  # It is still starting, and has had no request.
    with closing(writer):
        counts: Counts = json.loads(await reader.read())
        return counts
