"""What the API processes of one server share, and which data-parallel rank takes a request.

Each rank has a KV cache of its own, and vLLM balances each submission anew. So a rewind finds its
prefix only if the request names one rank from start to end.
"""

import asyncio
import fcntl
import os
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from hashlib import sha256
from multiprocessing import current_process
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Request
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.reading.model import EngineError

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

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """Of all the tasks in all the processes, one at a time has the turn of this name."""
        with (self.folder / f"{name}.lock").open("a") as file:
            while not try_lock(file.fileno()):  # noqa: ASYNC110 - another process frees it.
                await asyncio.sleep(_POLL_SECONDS)
            yield


def _folder_of_this_server() -> Path:
    """vLLM kills its API processes outright, so this lies in a folder that their parent removes.

    An operator may give that folder, and keep it between runs. The name tells the runs apart: the
    parent draws it at random, and its children inherit it.
    """
    run = sha256(current_process().authkey).hexdigest()[:8]
    return Path(os.environ["PROMETHEUS_MULTIPROC_DIR"], f"logictrack-{run}").absolute()


def try_lock(descriptor: int) -> bool:
    """Whether nobody else had a lock. If so, the caller has it until it closes the descriptor."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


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
        queues = self._queues()
        rank: int | None = self._chat._get_data_parallel_rank(http)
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

    def _queues(self) -> list[float]:
        """The submissions on each rank, from any process. Only a data-parallel client has them."""
        client = self._chat.engine_client.engine_core  # type: ignore[attr-defined]
        counts = getattr(client, "lb_engines", [(0, 0, 0)])
        return [waiting + running for waiting, running, _ in counts]
