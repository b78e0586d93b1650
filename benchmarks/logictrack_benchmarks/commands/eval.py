"""Compare methods on benchmarks, or on your own questions to a rule set (--rules). With --url those
servers answer; otherwise one is started, and flags that are not listed here go to `logictrack
serve`. Run it again to resume."""

import argparse
import asyncio
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from logictrack_benchmarks.commands import add_data, by_name, report_folder, resumable, serve_flags
from logictrack_benchmarks.data import BENCHMARKS, PAPER_BENCHMARKS, Row, load
from logictrack_vllm.cli.flags import (
    ASK_SETTINGS,
    add_settings,
    given_settings,
    positive,
    refuse_server_flags,
    url,
)

_DEFAULT_ARMS = "none,ledger,ledger+bare,solver,none+paper,paper"

_GROUPS = {"paper": PAPER_BENCHMARKS, "all": BENCHMARKS}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s BENCHMARK... [flags]\n       %(prog)s --report FOLDER... [--out FOLDER]"
    )
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="BENCHMARK",
        help=f"{', '.join(BENCHMARKS)}; paper for the first eight, or all; NAME=SOURCE; "
        "or your own .jsonl or .csv",
    )
    add_data(parser, "dev", "train")
    add("--rules", metavar="FILE", help="a reviewed rule set, to which your own rows are put")
    add("--limit", type=positive, metavar="N", help="rows of each benchmark (default: all)")
    add("--seed", type=int, default=0, help="for the order of the rows, and the sampling")
    add(
        "--samples",
        type=positive,
        default=1,
        metavar="K",
        help="answers to each row, for Avg@K and Pass@K (default: %(default)s)",
    )
    add(
        "--arms",
        default=_DEFAULT_ARMS,
        help="methods with switches, such as paper+beam, ledger+mcts or paper+fidelity "
        "(default: %(default)s)",
    )
    add(
        "--url",
        action="append",
        type=url,
        help="a LogicTrack server, or any OpenAI-compatible one; give it again for more of them. "
        "The key is read from LOGICTRACK_API_KEY",
    )
    add("--model", help="the model to start or, with --url, to ask for")
    add(
        "--concurrency",
        type=positive,
        default=16,
        metavar="N",
        help="requests at once for each server (default: %(default)s)",
    )
    add("--out", type=Path, metavar="FOLDER", help="for traces and the report (default: runs/eval)")
    add("--report", action="store_true", help="only report on runs, with one plot for them all")
    add_settings(parser, [name for name in ASK_SETTINGS if name != "rules"])


def run(args: argparse.Namespace) -> int:
    from logictrack_benchmarks.harness import Arm, Folder, own_server
    from logictrack_benchmarks.harness.accuracy import accuracy_reports
    from logictrack_benchmarks.harness.evaluation import Plan, evaluate
    from logictrack_benchmarks.harness.runner import exit_status

    if args.report:
        out = Folder(report_folder(args))
        print(out.publish(*accuracy_reports([Folder(Path(name)) for name in args.names])))
        return 0
    if args.url:
        refuse_server_flags(args.vllm_flags)
    arms = {arm.name: arm for arm in (Arm.named(name.strip()) for name in args.arms.split(","))}
    chosen = args.split, args.seed, args.concurrency, args.samples
    plan = Plan(_rows(args), list(arms.values()), *chosen, given_settings(args) if args.url else {})
    folder = Folder(args.out or Path("runs/eval"))
    with folder.writing(), resumable(folder.path), ExitStack() as stack:
        urls, model = args.url, args.model
        if not urls:
            flags = [*filter(None, [model]), *serve_flags(args)]
            urls, model = [stack.enter_context(own_server(flags, folder.path / "server.log"))], None
        failures = asyncio.run(evaluate(plan, folder, urls, model))
        print(folder.publish(*accuracy_reports([folder])))
    if status := exit_status(failures):
        print("logictrack: the same command tries them again", file=sys.stderr)
    return status


def _rows(args: argparse.Namespace) -> list[Row]:
    names = dict.fromkeys(each for given in args.names for each in _GROUPS.get(given, [given]))
    read = partial(load, data=args.data, split=args.split, seed=args.seed, rules=args.rules)
    sets = by_name((rows[0].benchmark, rows[: args.limit]) for rows in map(read, names))
    return [row for rows in sets.values() for row in rows]
