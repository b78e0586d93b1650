"""Check saved traces again, with no model. Exits with 1 if a status does not hold."""

import argparse
import asyncio

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.cli.saved import Saved, saved
from logictrack_vllm.logic.pool import SolverError, SolverPool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="traces or whole chat replies, as JSON; - reads stdin"
    )


def run(args: argparse.Namespace) -> int:
    with SolverPool(threads=1, timeout=10) as pool:
        return asyncio.run(_replay_file(pool, args.file))


async def _replay_file(pool: SolverPool, path: str) -> int:
    total = failed = 0
    for each in saved(path):
        faults = await _faults(pool, each)
        total += 1
        failed += bool(faults)
        for fault in faults:
            print(f"line {each.line}: {fault}")
    if not total:
        raise ValueError(f"{path} holds no trace")
    print(f"{total - failed} of {total} traces hold")
    return 1 if failed else 0


async def _faults(pool: SolverPool, each: Saved) -> list[str]:
    try:
        return await replay(pool, each.trace())
    except (ValueError, SolverError) as error:
        return [str(error)]
