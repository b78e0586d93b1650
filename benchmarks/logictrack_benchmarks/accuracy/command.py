"""Compare methods on benchmarks, or on your own questions to a rule set (--rules). With --url those
servers answer; otherwise one is started, and flags that are not listed here go to `logictrack
serve`. Run it again to resume."""

import argparse
import asyncio
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from logictrack_benchmarks.accuracy.arms import DEFAULT_ARMS, Arm
from logictrack_benchmarks.accuracy.records import Key
from logictrack_benchmarks.accuracy.serving import own_server
from logictrack_benchmarks.data import BENCHMARKS, PAPER_BENCHMARKS, Row, load
from logictrack_vllm.cli.flags import (
    ASK_SETTINGS,
    add_settings,
    given_settings,
    positive,
    refuse_server_flags,
    url,
)
from logictrack_vllm.cli.terminal import printable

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
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add("--rules", metavar="FILE", help="a reviewed rule set, to which your own rows are put")
    add("--split", choices=["test", "dev", "train"], default="test")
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
        default=",".join(DEFAULT_ARMS),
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
    parser.set_defaults(vllm_flags=[])
    add_settings(parser, [name for name in ASK_SETTINGS if name != "rules"])


def run(args: argparse.Namespace) -> int:
    # Slow to import, and behind an extra.
    from logictrack_benchmarks.accuracy.evaluation import Plan, evaluate, report
    from logictrack_benchmarks.accuracy.folder import Folder

    settings = given_settings(args)
    serve = [*args.vllm_flags, *(f"--{k.replace('_', '-')}={v}" for k, v in settings.items())]
    if args.report:
        refuse_server_flags(serve)
        folders = [Folder(Path(name)) for name in args.names]
        if len(folders) > 1 and not args.out:
            raise ValueError("a report on several runs needs --out")
        print(report(folders, args.out or folders[0].path))
        return 0

    if args.url:
        refuse_server_flags(args.vllm_flags)
    arms = {arm.name: arm for arm in (Arm.named(name.strip()) for name in args.arms.split(","))}
    plan = Plan(
        _rows(args), list(arms.values()), args.split, args.seed, args.concurrency, args.samples
    )
    folder = Folder(args.out or Path("runs/eval"))
    with folder.writing(), ExitStack() as stack:
        urls, model = args.url, args.model
        if urls:
            plan = replace(plan, settings=settings)
        else:
            serve = [model, *serve] if model else serve
            urls, model = [stack.enter_context(own_server(serve, folder.path / "server.log"))], None
        try:
            failures = asyncio.run(evaluate(plan, folder, urls, model))
        except KeyboardInterrupt:
            print(f"Stopped. The same command goes on from {folder.path}", file=sys.stderr)
            raise
        print(report([folder], folder.path))
    print(f"{folder.path} has traces.jsonl and report.md", file=sys.stderr)
    _explain(failures)
    return 1 if failures else 0


def _rows(args: argparse.Namespace) -> list[Row]:
    rows: dict[str, list[Row]] = {}
    names = [each for given in args.names for each in _GROUPS.get(given, [given])]
    for name in dict.fromkeys(names):
        loaded = load(name, data=args.data, split=args.split, seed=args.seed, rules=args.rules)
        loaded = loaded[: args.limit]
        if rows.setdefault(loaded[0].benchmark, loaded) is not loaded:
            raise ValueError(f"two benchmarks would both be called {loaded[0].benchmark}")
    return [row for loaded in rows.values() for row in loaded]


def _explain(failures: dict[Key, str]) -> None:
    examples = {cause: key for key, cause in failures.items()}
    for cause, count in Counter(failures.values()).most_common():
        key = examples[cause]
        where = f"{key.arm} on row {key.row} of {key.benchmark}"
        message = f"{count} of the requests failed, such as {where}: {cause}"
        print(f"logictrack: {printable(message)}", file=sys.stderr)
    if failures:
        print("logictrack: the same command tries them again", file=sys.stderr)
