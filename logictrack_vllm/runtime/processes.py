"""What the API processes of one server share, and which data-parallel rank takes a request.

Each rank has a KV cache of its own, and vLLM balances each submission anew. So a rewind finds its
prefix only if the request names one rank from start to end.
"""

import asyncio
import os
import weakref
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from hashlib import sha256
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Request
from filelock import lock_descriptor
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime import internals

_POLL_SECONDS = 0.02


class Shared:
    """`index` is this process's place among the server's `processes`."""

    def __init__(self, processes: int = 1, index: int = 0) -> None:
        self.processes = processes
        self.index = index
        if processes == 1:
            self._own = TemporaryDirectory(prefix="logictrack-")
            self.folder = Path(self._own.name)
        else:
            self.folder = _folder_of_this_server()
            self.folder.mkdir(mode=0o700, exist_ok=True)
        # systemd's cleaning of old temporary files spares a folder that is locked.
        guard = os.open(self.folder, os.O_RDONLY)
        weakref.finalize(self, os.close, guard)
        lock_descriptor(guard, blocking=False)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """Of all the tasks in all the processes, one at a time has the turn of this name."""
        with (self.folder / f"{name}.lock").open("a") as file:
            # Another process frees it, so there is no event to wait for.
            while not lock_descriptor(file.fileno(), blocking=False):  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            yield


def _folder_of_this_server() -> Path:
    """vLLM kills its API processes outright, so this lies in a folder that their parent removes.

    An operator may give that folder, and keep it between runs. The name tells the runs apart: the
    parent draws it at random, and its children inherit it.
    """
    run = sha256(current_process().authkey).hexdigest()[:8]
    return Path(os.environ["PROMETHEUS_MULTIPROC_DIR"], f"logictrack-{run}").absolute()


class Ranks:
    """A rank is counted among those that this server feeds, as vLLM's header counts it."""

    def __init__(self, chat: OpenAIServingChat, shared: Shared) -> None:
        self._chat = chat
        self._processes = shared.processes
        self._pinned = Counter[int]()
        self._first = shared.index

    @contextmanager
    def pinning(self, http: Request) -> Iterator[int]:
        """The rank in the client's header, or else the least busy."""
        queues = internals.queues(self._chat)
        rank = internals.asked_rank(self._chat, http)
        if rank is None:
            rank = self._least_busy(queues)
        elif rank not in range(len(queues)):
            last = len(queues) - 1
            raise EngineError(f"X-data-parallel-rank is {rank}, and must be 0 to {last}", 400)
        self._pinned[rank] += 1
        try:
            yield rank
        finally:
            self._pinned[rank] -= 1

    def _least_busy(self, queues: list[float]) -> int:
        """A queue is 100 ms old, and lacks answers that are between two submissions.

        So this process's own answers count too, and stand for as many in each other process.
        """
        self._first += 1  # Ties go round.
        ranks = ((self._first + offset) % len(queues) for offset in range(len(queues)))
        return min(ranks, key=lambda rank: queues[rank] + self._processes * self._pinned[rank])
