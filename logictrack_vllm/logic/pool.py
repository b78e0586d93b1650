"""Z3 on a few threads of this process, awaited from any event loop.

Most checks take milliseconds, and a few take the whole time limit, so there are three lanes.
Every check starts in the quickest. If it outlasts its slice there, it carries on in the next. When
that is full and others are waiting, it is stopped, and later starts afresh in the next lane.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

from logictrack_vllm.logic.check import (
    Outcome,
    Satisfiable,
    SolverError,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.solver import CpuClock, Solver, gave_up

__all__ = ["Outcome", "Satisfiable", "SolverError", "SolverPool", "Undecided", "Unsatisfiable"]

DEFAULT_TIMEOUT = 5.0
_SLICE_SECONDS = 0.05, 0.5, math.inf
_PATROL_SECONDS = 0.025
_INTERRUPT_AFTER_SECONDS = 0.5
_RETIRE_AFTER_SECONDS = 1.5

asker = ContextVar[object]("asker", default=None)
"""Stands for the request that a task works for. Askers take turns, however many checks each has."""


@dataclass(frozen=True, eq=False, slots=True)
class _Queued:
    lines: Mapping[str, Formula]
    scenario: bool
    asker: object = field(default_factory=asker.get)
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

    def repeats(self, other: "_Queued") -> bool:
        return self.scenario == other.scenario and [*self.lines.items()] == [*other.lines.items()]


class _Running:
    """It is made on the thread that runs the check."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.started = time.monotonic()
        self.evicted = False
        self.clock = CpuClock()


class _Lane:
    def __init__(self, width: int, seconds: float) -> None:
        self.seconds = seconds
        self.running: dict[_Queued, _Running] = {}
        self.queues: dict[object, deque[_Queued]] = {}
        """By asker, in the order of their turns. None is empty."""
        self._width = width

    def __iter__(self) -> Iterator[_Queued]:
        yield from self.running
        for queue in self.queues.values():
            yield from queue

    @property
    def has_room(self) -> bool:
        return len(self.running) < self._width

    def add(self, job: _Queued) -> None:
        self.queues.setdefault(job.asker, deque()).append(job)

    def start_next(self, solver: Solver) -> _Queued | None:
        if not (self.queues and self.has_room):
            return None
        queue = self.queues.pop(next(iter(self.queues)))
        job = queue.popleft()
        if queue:
            self.queues[job.asker] = queue
        self.running[job] = _Running(solver)
        return job

    def withdraw(self, job: _Queued) -> None:
        if job in self.running:
            self.running[job].solver.interrupt()
        elif job in (queue := self.queues.get(job.asker, deque())):
            queue.remove(job)
            if not queue:
                del self.queues[job.asker]


class PoolWatcher:
    """Hears from the pool's threads. This one does nothing."""

    def solver_busy(self, checks: int) -> None:
        """So many are queued or running."""

    def solved(self, waited: float, took: float) -> None:
        """A check has ended, after so many seconds in the queue and in Z3."""


class SolverPool:
    """Each lane runs `threads` checks at a time, each for at most `timeout` seconds.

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
        self._lanes = [_Lane(threads, seconds) for seconds in _SLICE_SECONDS]
        for _ in range(threads * len(self._lanes)):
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
            return len(self._jobs())

    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        """Whether the lines can all be true. Cancelling the caller stops or drops the check.

        Raises `SortError` if the lines do not fit together, and `SolverError` if Z3 fails.
        """
        job = _Queued(dict(lines), scenario)
        with self._changed:
            if self._closed:
                raise SolverError("the solver pool is closed")
            self._lanes[0].add(job)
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
            for job in self._jobs():
                job.settle(SolverError("the solver pool is closed"))
                self._withdraw(job)
            self._changed.notify_all()

    def _jobs(self) -> list[_Queued]:
        return [job for lane in self._lanes for job in lane]

    def _withdraw(self, job: _Queued) -> None:
        with self._changed:
            for lane in self._lanes:
                lane.withdraw(job)

    def _start_worker(self) -> None:
        threading.Thread(target=self._work, name="z3-worker", daemon=True).start()

    def _work(self) -> None:
        solver = Solver(self._timeout)
        while job := self._take(solver):
            result: Outcome | Exception
            try:
                result = solver.check(job.lines, job.scenario)
            except Exception as error:
                result = error
            if not self._finish(job, result):
                break
        solver.close()

    def _take(self, solver: Solver) -> _Queued | None:
        with self._changed:
            while not self._closed:
                for lane in self._lanes:
                    if job := lane.start_next(solver):
                        return job
                self._changed.wait()
        return None

    def _finish(self, job: _Queued, result: Outcome | Exception) -> bool:
        """False if the worker has been retired meanwhile."""
        with self._changed:
            at = next((n for n, lane in enumerate(self._lanes) if job in lane.running), None)
            if at is None:
                return False
            run, was_slow = self._lanes[at].running.pop(job), at > 0
            is_unfinished = run.evicted and run.solver.interrupted and not job.future.done()
            if was_slow or is_unfinished:
                self._changed.notify()  # This worker may go to another lane next.
            if is_unfinished:
                self._lanes[at + 1].add(job)
                return True
            # The choices of one request often ask the very same thing.
            shares = was_slow and not (job.future.done() or isinstance(result, Exception))
            others = self._jobs() if shares else []
        self._watcher.solved(run.started - job.queued_at, time.monotonic() - run.started)
        for other in others:
            if other.asker is job.asker and other.repeats(job):
                other.settle(result)
                self._withdraw(other)
        job.settle(result)
        return True

    def _patrol(self) -> None:
        while not self._closed or self.busy:
            time.sleep(_PATROL_SECONDS)
            self._watcher.solver_busy(self.busy)
            with self._changed:
                for lane in self._lanes:
                    self._enforce_limit(lane)
                for lane, slower in pairwise(self._lanes):
                    self._move_on(lane, slower)

    def _enforce_limit(self, lane: _Lane) -> None:
        """Z3 can miss both a short time-out and an early interrupt, so someone has to look."""
        for job, run in list(lane.running.items()):
            overdue = time.monotonic() - run.started - self._timeout
            if run.evicted or job.future.done() or overdue > _INTERRUPT_AFTER_SECONDS:
                run.solver.interrupt()
            if overdue > _RETIRE_AFTER_SECONDS:
                # A thread cannot be killed. It is replaced, and ends if Z3 ever lets go of it.
                del lane.running[job]
                job.settle(gave_up(self._timeout))
                self._start_worker()

    def _move_on(self, lane: _Lane, slower: _Lane) -> None:
        for job, run in list(lane.running.items()):
            if run.evicted or run.clock.seconds <= lane.seconds:
                continue
            if slower.has_room:
                slower.running[job] = lane.running.pop(job)
                self._changed.notify()
            elif lane.queues:
                run.evicted = True
                run.solver.interrupt()
