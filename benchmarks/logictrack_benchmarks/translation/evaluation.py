"""A whole evaluation, stage by stage. The folder has the results so far after each."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from itertools import chain
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.translation import damage, measures
from logictrack_benchmarks.translation.examiner import Examiner
from logictrack_benchmarks.translation.folder import Folder
from logictrack_benchmarks.translation.plan import SETTINGS, Plan
from logictrack_benchmarks.translation.product import Product
from logictrack_benchmarks.translation.recording import Recording
from logictrack_benchmarks.translation.records import Checked
from logictrack_benchmarks.translation.report import Line, Report
from logictrack_benchmarks.translation.steps import check_steps
from logictrack_benchmarks.translation.thresholds import threshold_trials
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import Model
from logictrack_vllm.search.streams import together
from logictrack_vllm.settings import Settings

Item = TypeVar("Item")
Found = TypeVar("Found")


async def evaluate(
    plan: Plan, folder: Folder, settings: Settings, model: Model, *, trained: bool
) -> Report:
    async with aclosing(Recording(model, folder.replies, plan.concurrency)) as recording:
        with SolverPool(settings.solver_threads, settings.solver_timeout) as pool:
            product = Product.of(recording, trained, pool, settings)
            return await _Evaluation(plan, folder, product, recording).run()


class _Evaluation:
    def __init__(self, plan: Plan, folder: Folder, product: Product, recording: Recording) -> None:
        self._plan = plan
        self._folder = folder
        self._product = product
        self._recording = recording
        self._pool = product.tools.pool
        self._tables: dict[str, list[Line]] = {}

    async def run(self) -> Report:
        rows = await self._each("rows", Examiner(self._product).examine, self._plan.items)
        self._folder.drop_details()
        self._folder.write_details("rows", rows)
        self._add("Sentences", measures.sentences(rows, self._plan.familiar))
        self._add("Decisions", measures.decisions(rows))
        self._add("Verifiable decisions", measures.verifiable(rows))
        await self._damage_steps()
        return self._report

    async def _damage_steps(self) -> None:
        async def of_row(row: Row) -> list[Checked]:
            return await check_steps(self._product, await damage.trials(self._pool, row, seed))

        async def of_threshold(number: int) -> list[Checked]:
            trials = threshold_trials(number, seed)
            sound = [trial for trial in trials if await damage.is_as_meant(self._pool, trial)]
            return await check_steps(self._product, sound)

        seed, items = self._plan.seed, self._plan.items
        rows = [r for r in items if isinstance(r, Row) and r.benchmark in damage.BENCHMARKS]
        if not rows:
            return
        found = await self._each("steps", of_row, rows)
        found += await self._each("thresholds", of_threshold, range(self._plan.thresholds))
        self._folder.write_details("steps", checked := list(chain(*found)))
        self._add("Steps verified", measures.steps(checked))

    async def _each(
        self, stage: str, work: Callable[[Item], Awaitable[Found]], items: Sequence[Item]
    ) -> list[Found]:
        """The results in order. A log file cannot show a bar, so it gets a line for each tenth."""
        found: dict[int, Found] = {}
        queue, tenth = enumerate(items), max(1, len(items) // 10)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(stderr=True)
        progress = Progress(
            *columns,
            TextColumn("{task.fields[new]} new replies"),
            console=console,
            disable=not console.is_terminal,
        )
        bar = progress.add_task(stage, total=len(items), new=self._recording.new)

        async def worker() -> None:
            for at, item in queue:
                found[at] = await work(item)
                progress.update(bar, advance=1, new=self._recording.new)
                if progress.disable and (len(items) - len(found)) % tenth == 0:
                    done = f"{len(found)}/{len(items)}"
                    console.out(f"{stage}: {done}, {self._recording.new} new replies")
                await asyncio.sleep(0)

        with progress:
            await together(worker() for _ in range(self._plan.concurrency))
        return [found[at] for at in range(len(items))]

    def _add(self, title: str, lines: Iterable[Line]) -> None:
        if listed := list(lines):
            self._tables[title] = listed
            self._folder.write_report(self._report)

    @property
    def _report(self) -> Report:
        return Report(
            translator=self._recording.version,
            split=self._plan.split,
            seed=self._plan.seed,
            settings={name: getattr(self._product.tools.settings, name) for name in SETTINGS},
            tables=self._tables,
        )
