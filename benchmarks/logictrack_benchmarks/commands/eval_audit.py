"""Audit published chains that other models wrote, and report pass rate, precision and VCAR. With
no --url, flags that are not listed here go to vLLM."""

import argparse
import asyncio
from pathlib import Path

from logictrack_benchmarks.commands import add_data
from logictrack_benchmarks.data import CHAIN_SETS, load_chains
from logictrack_vllm.cli.flags import add_auditor, given_settings, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", choices=CHAIN_SETS, metavar="SET", help=", ".join(CHAIN_SETS))
    add_data(parser, "dev")
    add("--problems", type=positive, metavar="N", help="of each set (default: all)")
    add("--samples", type=positive, default=1, metavar="N", help="chains a problem (default: 1)")
    add(
        "--out",
        type=Path,
        default=Path("runs/eval-audit"),
        metavar="FOLDER",
        help="for each set's audits, as JSON lines, and the report (default: %(default)s)",
    )
    add_auditor(parser)


def run(args: argparse.Namespace) -> int:
    print(asyncio.run(_evaluate(args)))
    return 0


async def _evaluate(args: argparse.Namespace) -> str:
    from logictrack_benchmarks.harness import Folder
    from logictrack_benchmarks.harness.chains import audit_sets, chain_request
    from logictrack_vllm.api import attempt, chain_auditor

    chosen = args.data, args.split, args.problems, args.samples
    sets, folder = {name: load_chains(name, *chosen) for name in args.names}, Folder(args.out)
    where = args.url, args.model, given_settings(args), args.vllm_flags
    with folder.writing("eval-audit"):
        async with chain_auditor(*where, args.concurrency) as auditor:
            report = await audit_sets(
                lambda chain: attempt(auditor, chain_request(chain, args.reflect, args.reading)),
                sets,
                args.split,
                folder,
                args.concurrency,
            )
        return folder.publish(report)
