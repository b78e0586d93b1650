"""Which data-parallel rank answers a request.

Each rank has a KV cache of its own, and vLLM balances each submission anew. So a rewind finds its
prefix only if the request names one rank from start to end.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat

from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.engines.shared import Shared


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
