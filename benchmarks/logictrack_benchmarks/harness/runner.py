"""Does a run's work: so many items at once, each on its arrival, or those that have no record."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, TypeVar

import openai
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from logictrack_benchmarks.harness.folder import Journal, Stored
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.search.streams import together

Item = TypeVar("Item")
Found = TypeVar("Found")
Failures = dict[Any, str]
"""The cause for each request that gave no record, by its key, which prints as its name."""


async def run_all(
    work: Callable[[Item], Awaitable[Found]],
    items: Sequence[Item],
    concurrency: int,
    title: str | None = None,
) -> list[Found]:
    """The results in order. The first exception stops the rest.

    With a `title` it shows progress: a bar on a terminal, and in a log a line for each tenth.
    """
    found: dict[int, Found] = {}
    queue, tenth, console = enumerate(items), max(1, len(items) // 10), Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    progress = Progress(*columns, console=console, disable=not (title and console.is_terminal))
    bar = progress.add_task(escape(title or ""), total=len(items))

    async def worker() -> None:
        for at, item in queue:
            found[at] = await work(item)
            progress.advance(bar)
            if title and progress.disable and (len(items) - len(found)) % tenth == 0:
                console.out(f"{title}: {len(found)}/{len(items)}")
            await asyncio.sleep(0)  # Work that never waits would keep Ctrl-C out.

    with nullcontext() if progress.disable else progress:
        await together(worker() for _ in range(concurrency))
    return [found[at] for at in range(len(items))]


async def run_on_arrival(
    work: Callable[[Item, float], Awaitable[Found]],
    items: Sequence[Item],
    arrivals: Sequence[float],
) -> list[Found]:
    """An open loop. `work` also gets the `time.perf_counter()` at which its item was due.

    A request that leaves late is to be timed from then, or overload would be hidden.
    """
    start = time.perf_counter()

    async def on_arrival(item: Item, arrival: float) -> Found:
        await asyncio.sleep(start + arrival - time.perf_counter())
        return await work(item, start + arrival)

    return await together(map(on_arrival, items, arrivals))


async def run_missing(
    work: Callable[[Item], Awaitable[Stored]],
    items: Mapping[Any, Item],
    journal: Journal[Stored],
    concurrency: int,
    title: str,
) -> Failures:
    """Adds a record for each item whose key has none. A failure leaves none, for the next run."""
    failures: Failures = {}

    async def record(key: object) -> None:
        try:
            journal.add(await work(items[key]))
        except openai.APIStatusError as error:
            cause = error.body.get("message") if isinstance(error.body, dict) else None
            failures[key] = cause or error.message
        except (ModelError, ProblemError) as error:
            failures[key] = str(error)
        except SolverError as error:
            failures[key] = f"the solver failed: {error}"

    missing = [key for key in items if key not in journal.keys]
    await run_all(record, missing, concurrency, title)
    return failures


def exit_status(failures: Failures) -> int:
    """Names each cause once, with one of its requests."""
    examples = {cause: name for name, cause in failures.items()}
    for cause, count in Counter(failures.values()).most_common():
        message = f"{count} of the requests failed, such as {examples[cause]}: {cause}"
        print(f"logictrack: {printable(message)}", file=sys.stderr)
    return int(bool(failures))
