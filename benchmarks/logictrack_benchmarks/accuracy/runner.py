"""Spreads a run's requests over its servers."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import openai
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.client import Answerer
from logictrack_benchmarks.accuracy.folder import Folder
from logictrack_benchmarks.accuracy.records import Key, Manifest
from logictrack_benchmarks.accuracy.tasks import Task, unmarked
from logictrack_benchmarks.data import Row
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import ProblemError


class Runner:
    """`failures` has the cause for each request that gave no record. Another run tries it again."""

    def __init__(
        self, folder: Folder, manifest: Manifest, servers: Sequence[Answerer], concurrency: int
    ) -> None:
        self.failures: dict[Key, str] = {}
        self._folder = folder
        self._manifest = manifest
        self._servers = list(servers)
        self._concurrency = concurrency
        self._done = {result.key: (result.digest, unmarked(result)) for result in folder.results()}
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        self._progress = Progress(*columns, console=Console(stderr=True))

    async def run(self, rows: Sequence[Row], arms: Sequence[Arm], samples: int = 1) -> None:
        """One arm at a time, so that no arm's seconds depend on another's load."""
        answers = {
            arm.name: [Task(row, arm, sample) for sample in range(samples) for row in rows]
            for arm in arms
        }
        for task in (task for tasks in answers.values() for task in tasks):
            if task.key in self._done and self._done[task.key][0] != task.digest:
                row = f"row {task.row.id} of {task.row.benchmark}"
                raise ValueError(f"{row} has changed since this run began: give a new --out")
        with SolverPool(threads=1, timeout=10) as pool, self._progress:
            for name, tasks in answers.items():
                await self._stage(name, tasks, pool)
            for arm in (arm for arm in arms if arm.is_scored_afterwards):
                answered = (task for task in answers[arm.name] if task.key in self._done)
                audits = [replace(task, chain=self._done[task.key][1]) for task in answered]
                await self._stage(f"auditing {arm.name}", audits, pool)

    async def _stage(self, name: str, tasks: Sequence[Task], pool: SolverPool) -> None:
        queue = deque(task for task in tasks if task.key not in self._done)
        bar = self._progress.add_task(
            escape(name), total=len(tasks), completed=len(tasks) - len(queue)
        )

        async def work(server: Answerer) -> None:
            while queue and server in self._servers:
                if await self._perform(task := queue.popleft(), server, pool):
                    self._progress.advance(bar)
                else:
                    queue.append(task)

        while queue and self._servers:
            await asyncio.gather(*map(work, self._servers * self._concurrency))
        self.failures |= dict.fromkeys((task.key for task in queue), "no server could be reached")

    async def _perform(self, task: Task, server: Answerer, pool: SolverPool) -> bool:
        """False if the server is gone, and the task is left for another."""
        try:
            result = await task.perform(server, pool, self._manifest)
        except openai.APIConnectionError:
            self._servers = [each for each in self._servers if each is not server]
            return False
        except openai.APIStatusError as error:
            cause = error.body.get("message") if isinstance(error.body, dict) else None
            self.failures[task.key] = cause or error.message
        except (ModelError, ProblemError) as error:
            self.failures[task.key] = str(error)
        except SolverError as error:
            self.failures[task.key] = f"the solver failed: {error}"
        else:
            self._folder.add(result)
            self._done[task.key] = result.digest, unmarked(result)
        return True
