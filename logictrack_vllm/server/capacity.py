"""How many audited requests one API process takes on, and letting them end before it stops."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server import metrics

_POLL_SECONDS = 0.05


class Capacity:
    """A choice has its place for `seconds` at most, so a client that stops reading loses it."""

    def __init__(self, places: int, seconds: float) -> None:
        self._places = places
        self._seconds = seconds
        self._holders: dict[object, tuple[int, float]] = {}
        self._closed = False

    @contextmanager
    def place(self, choices: int = 1) -> Iterator[None]:
        if self._closed:
            raise EngineError("the server is shutting down", 503)
        now = time.monotonic()
        if sum(held for held, expiry in self._holders.values() if expiry > now) >= self._places:
            metrics.TURNED_AWAY.inc()
            raise EngineError(f"{self._places} audits are in progress already. Try again", 429)
        self._holders[ticket := object()] = choices, now + self._seconds
        try:
            with metrics.REQUESTS.track_inprogress():
                yield
        finally:
            del self._holders[ticket]

    def drain(self, stop_engine: Callable[..., None], timeout: float | None = None) -> None:
        """Goes before vLLM's own drain, which would refuse an answer's next rewind or translation.

        On a signal, vLLM calls this from another thread. The main one runs the requests.
        """
        self._closed = True
        if timeout and threading.current_thread() is not threading.main_thread():
            deadline = time.monotonic() + timeout
            while self._holders and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        stop_engine(timeout=timeout)
