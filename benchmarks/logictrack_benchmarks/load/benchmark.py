"""A whole run: connect, warm up, run every heat, and report."""

import asyncio
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from logictrack_benchmarks.accuracy.client import Server
from logictrack_benchmarks.accuracy.serving import own_server
from logictrack_benchmarks.load.arms import Contender
from logictrack_benchmarks.load.folder import Folder
from logictrack_benchmarks.load.machine import this_machine, without_secrets
from logictrack_benchmarks.load.records import Block, Run
from logictrack_benchmarks.load.runner import Runner
from logictrack_benchmarks.load.schedule import Schedule
from logictrack_vllm.engines.remote import connect_to_server


def benchmark(
    schedule: Schedule,
    arms: Mapping[str, Contender],
    out: Path,
    url: str | None,
    model: str | None,
    flags: Sequence[str],
) -> Run:
    """With no `url`, it starts a server with `model` and `flags`."""
    folder, recorded = Folder(out), None
    with folder.writing(), ExitStack() as stack:
        if not url:
            serve = [model, *flags] if model else flags
            url, model = stack.enter_context(own_server(serve, out / "server.log")), None
            recorded = tuple(without_secrets(serve))
        return asyncio.run(_connected(schedule, arms, folder, url, model, recorded))


async def _connected(
    schedule: Schedule,
    arms: Mapping[str, Contender],
    folder: Folder,
    url: str,
    model: str | None,
    flags: tuple[str, ...] | None,
) -> Run:
    async with connect_to_server(url, timeout=None) as client:
        # A silent retry would hide a failure and add to the load. With none, a kept connection
        # that the server closes just as we reuse it would fail a request.
        once = client.with_options(max_retries=0, default_headers={"Connection": "close"})
        server = await Server.at(once, model, schedule.workload.rules)
        runner = Runner(server, schedule.workload, arms)
        _warn_of_small_cache(runner, schedule.largest_block)
        run = Run(
            started=datetime.now(UTC),
            workload=schedule.workload,
            setup=server.setup,
            serve_flags=flags,
            machine=this_machine(),
        )
        if schedule.workload.warm_up:
            await _warm_up(runner, schedule)
        return await _measure(runner, schedule, run, folder)


def _warn_of_small_cache(runner: Runner, needed: int) -> None:
    room = runner.server.setup.settings["premise_cache"]
    if needed > room and any(arm.cached for arm in runner.arms.values()):
        # Only a warning, since a problem that the grammar reads takes no room.
        print(
            f"The server keeps {room} readings by a model, and a cached block may need {needed}. "
            "If premise hits fall short, raise its --premise-cache, or lower --requests",
            file=sys.stderr,
        )


async def _warm_up(runner: Runner, schedule: Schedule) -> None:
    heat = schedule.warm_up()
    for arm in heat.arms:
        print(f"Warming up {arm}", file=sys.stderr)
        block = await runner.block(arm, heat)
        if all(sample.failure for sample in block.samples):
            raise ValueError(f"every warm-up request of {arm} failed: {block.samples[0].failure}")


async def _measure(runner: Runner, schedule: Schedule, run: Run, folder: Folder) -> Run:
    """Only whole heats are kept, so a run that is stopped still compares like with like."""
    try:
        for heat in schedule.heats():
            blocks = [_announced(await runner.block(arm, heat)) for arm in heat.arms]
            run = run.model_copy(update={"blocks": (*run.blocks, *blocks)})
            folder.save(run)
    finally:
        if run.blocks:
            print(folder.report(run))
            print(f"{folder.path} has results.json, report.md and the plots", file=sys.stderr)
    return run


def _announced(block: Block) -> Block:
    """A line after each block, as a live display would take CPU time from it."""
    took = f"{len(block.samples)} requests in {block.seconds:.1f} s"
    print(f"Round {block.round}, {block.level}, {block.arm}: {took}", file=sys.stderr)
    return block
