"""Z3 on a few threads of this process, awaited from any event loop."""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from logictrack_vllm.logic.check import (
    Outcome,
    Satisfiable,
    SolverError,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.solver import Solver, gave_up

__all__ = ["Outcome", "Satisfiable", "SolverError", "SolverPool", "Undecided", "Unsatisfiable"]

DEFAULT_TIMEOUT = 5.0
_PATROL_SECONDS = 0.05
_INTERRUPT_AFTER_SECONDS = 0.5
_RETIRE_AFTER_SECONDS = 1.5


@dataclass(frozen=True, eq=False, slots=True)
class _Job:
    lines: Mapping[str, Formula]
    scenario: bool
    # Never marked as running, so that a cancel succeeds at any point.
    future: Future[Outcome] = field(default_factory=Future)
    queued_at: float = field(default_factory=time.monotonic)

    def settle(self, result: Outcome | Exception) -> None:
        """The first of the worker, the watchdog and a cancel wins."""
        with suppress(InvalidStateError):
            if isinstance(result, Exception):
                self.future.set_exception(result)
            else:
                self.future.set_result(result)


@dataclass(frozen=True, slots=True)
class _Run:
    solver: Solver
    deadline: float


class PoolWatcher:
    """Hears from the pool's threads. This one does nothing."""

    def solver_busy(self, checks: int) -> None:
        """So many are queued or running."""

    def solved(self, waited: float, took: float) -> None:
        """A check has ended, after so many seconds in the queue and in Z3."""


class SolverPool:
    """Checks run in the order they arrive, each for at most `timeout` seconds once it starts.

    Its threads are daemons, unlike an executor's, so one stuck in Z3 cannot hold up exit.
    """

    def __init__(
        self, threads: int = 2, timeout: float = DEFAULT_TIMEOUT, watcher: PoolWatcher | None = None
    ) -> None:
        if threads < 1:
            raise ValueError(f"the solver needs at least one thread, not {threads}")
        if not 0 < timeout < math.inf:
            raise ValueError(f"the time-out must be a positive number of seconds, not {timeout:g}")
        self._watcher = watcher or PoolWatcher()
        self._timeout = timeout
        self._changed = threading.Condition()
        self._closed = False
        self._queued: deque[_Job] = deque()
        self._running: dict[_Job, _Run] = {}
        for _ in range(threads):
            self._start_worker()
        threading.Thread(target=self._patrol, name="z3-watchdog", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def busy(self) -> int:
        """How many checks are queued or running. A cancelled one counts until Z3 has stopped."""
        with self._changed:
            return len(self._queued) + len(self._running)

    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        """Whether the lines can all be true. Cancelling the caller stops or drops the check.

        Raises `SortError` if the lines do not fit together, and `SolverError` if Z3 fails.
        """
        job = _Job(dict(lines), scenario)
        with self._changed:
            if self._closed:
                raise SolverError("the solver pool is closed")
            self._queued.append(job)
            self._changed.notify()
        try:
            return await asyncio.wrap_future(job.future)
        except asyncio.CancelledError:
            self._withdraw(job)
            raise

    def close(self) -> None:
        """Fail the checks in hand with `SolverError`, and let the threads end. Does not block."""
        with self._changed:
            self._closed = True
            for job in [*self._queued, *self._running]:
                job.settle(SolverError("the solver pool is closed"))
                self._withdraw(job)
            self._changed.notify_all()

    def _withdraw(self, job: _Job) -> None:
        with self._changed:
            if job in self._running:
                self._running[job].solver.interrupt()
            elif job in self._queued:
                self._queued.remove(job)

    def _start_worker(self) -> None:
        threading.Thread(target=self._work, name="z3-worker", daemon=True).start()

    def _work(self) -> None:
        solver = Solver(self._timeout)
        retired = False
        while not retired and (job := self._take(solver)):
            started = time.monotonic()
            result: Outcome | Exception
            try:
                result = solver.check(job.lines, job.scenario)
            except Exception as error:
                result = error
            self._watcher.solved(started - job.queued_at, time.monotonic() - started)
            with self._changed:
                retired = self._running.pop(job, None) is None
            job.settle(result)
        solver.close()

    def _take(self, solver: Solver) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queued or self._closed)
            if self._closed:
                return None
            job = self._queued.popleft()
            self._running[job] = _Run(solver, time.monotonic() + self._timeout)
            return job

    def _patrol(self) -> None:
        """Z3 can miss both a short time-out and an early interrupt, so someone has to look."""
        while not self._closed or self.busy:
            time.sleep(_PATROL_SECONDS)
            self._watcher.solver_busy(self.busy)
            with self._changed:
                for job, run in list(self._running.items()):
                    overdue = time.monotonic() - run.deadline
                    if job.future.done() or overdue > _INTERRUPT_AFTER_SECONDS:
                        run.solver.interrupt()
                    if overdue > _RETIRE_AFTER_SECONDS:
                        self._retire(job)

    def _retire(self, job: _Job) -> None:
        """A thread cannot be killed. It is replaced, and ends if Z3 ever lets go of it."""
        del self._running[job]
        job.settle(gave_up(self._timeout))
        self._start_worker()
