"""Audit published chains that other models wrote, and report pass rate, precision and VCAR. With
no --url, flags that are not listed here go to vLLM."""

import argparse
import asyncio
from pathlib import Path

from logictrack_benchmarks.chains.sets import SETS, load
from logictrack_vllm.cli.flags import add_auditor, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", choices=SETS, metavar="SET", help=", ".join(SETS))
    add("--data", type=Path, required=True, metavar="FOLDER", help="the publishers' files")
    add("--split", choices=["test", "dev"], default="test")
    add("--problems", type=positive, metavar="N", help="of each set (default: all)")
    add("--samples", type=positive, default=1, metavar="N", help="chains a problem (default: 1)")
    add(
        "--out",
        type=Path,
        default=Path("runs/eval-audit"),
        metavar="FOLDER",
        help="for each set's audits, as JSON lines (default: %(default)s)",
    )
    add_auditor(parser)


def run(args: argparse.Namespace) -> int:
    from logictrack_benchmarks.chains.evaluation import evaluate  # `--help` does not need it.

    chosen = args.data, args.split, args.problems, args.samples
    sets = {name: load(name, *chosen) for name in args.names}
    args.out.mkdir(parents=True, exist_ok=True)
    print(asyncio.run(evaluate(args, sets)))
    return 0
