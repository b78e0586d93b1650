"""Measure speed and accuracy under load, with the arms interleaved. With --url that server
answers; otherwise one is started, and flags that are not listed here go to `logictrack serve`."""

import argparse
import asyncio
import json
import math
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from logictrack_benchmarks.commands import add_data, by_name, report_folder, serve_flags
from logictrack_vllm.cli.flags import (
    add_settings,
    given_settings,
    positive,
    refuse_server_flags,
    url,
)
from logictrack_vllm.files import write_whole
from logictrack_vllm.settings import read_settings

if TYPE_CHECKING:
    from logictrack_benchmarks.data import Row
    from logictrack_benchmarks.harness.records import Workload


_DEFAULT_ARMS = "plain,none,ledger,ledger+cached,paper"
_DEFAULT_CONCURRENCY = [1, 4, 16]


Parsed = TypeVar("Parsed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s BENCHMARK... [flags]\n       %(prog)s --report FOLDER... [--out FOLDER]"
    )
    add = parser.add_argument
    add("names", nargs="+", metavar="BENCHMARK", help="names or files, as for eval; one at a time")
    add_data(parser, "dev", "train")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--rules", metavar="FILE", help="a reviewed rule set, to which your own rows are put")
    more = "after the benchmarks, put these questions to this rule set"
    either("--policy", nargs=2, metavar=("RULES", "QUESTIONS"), help=more)
    add("--seed", type=int, default=0, help="for the rows, the sampling and the arrivals")
    add(
        "--arms",
        type=_list_of(str),
        default=_DEFAULT_ARMS,
        help="also switches such as ledger+beam, self-consistency, and translate-then-solve, "
        "which runs the model's text as a Z3 program that can write files (default: %(default)s)",
    )
    add("--url", type=url, help="a LogicTrack server; its key is read from LOGICTRACK_API_KEY")
    add("--model", help="the model to start or, with --url, to ask for")
    add("--out", type=Path, metavar="FOLDER", help="a new folder (default: runs/bench/DATE-TIME)")
    add(
        "--calibrate",
        nargs="?",
        const="",
        metavar="FILE",
        help="first run `logictrack calibrate [FILE]`. The run goes on whatever comes of it",
    )
    add("--report", action="store_true", help="only write one report on earlier runs")
    add(
        "--prompts",
        type=Path,
        metavar="FILE",
        help='only write the problems there, as the {"prompt": ...} lines of `vllm bench serve`',
    )
    _add_load(parser)
    add_settings(parser, ["calibrations"])


def _add_load(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("load").add_argument
    add(
        "--concurrency",
        type=_list_of(positive),
        default=[],
        metavar="N,...",
        help="requests kept in flight (default: 1,4,16, unless --rate is given)",
    )
    add(
        "--rate",
        type=_list_of(_above_zero),
        default=[],
        metavar="R,...",
        help="requests a second, which arrive at random and wait for no reply",
    )
    add(
        "--requests",
        type=positive,
        metavar="N",
        help="in a block (default: 4 times the concurrency, or 30 seconds' worth; 16 at least)",
    )
    add(
        "--warm-up",
        type=lambda text: 0 if text == "0" else positive(text),
        default=4,
        metavar="N",
        help="unmeasured requests for each arm, at the start (4)",
    )
    for flag, default, meaning in [
        ("--rounds", 3, "blocks for each arm and level"),
        ("--max-tokens", 1024, "the limit of each chat request"),
        ("--timeout", 600, "seconds after which a request has failed"),
    ]:
        add(flag, type=positive, default=default, metavar="N", help=f"{meaning} ({default})")


def run(args: argparse.Namespace) -> int:
    from logictrack_benchmarks.harness import Folder, own_server
    from logictrack_benchmarks.harness.contenders import contenders, written_out
    from logictrack_benchmarks.harness.load import calibrate, race_all
    from logictrack_benchmarks.harness.speed import has_results, speed_reports

    if args.report:
        out = Folder(report_folder(args))
        print(out.publish(*speed_reports([Folder(Path(name)) for name in args.names])))
        return 0
    if args.url or args.prompts:
        refuse_server_flags(args.vllm_flags)
    arms, sets = contenders(args.arms), _rows(args)
    if args.prompts:
        texts = (r.message if r.rules else written_out(r) for rows in sets.values() for r in rows)
        write_whole(args.prompts, "".join(f"{json.dumps({'prompt': each})}\n" for each in texts))
        return 0
    workloads = [(_workload(args, rows[0], tuple(arms)), rows) for rows in sets.values()]
    folder = Folder(args.out or Path("runs/bench", f"{datetime.now():%Y%m%d-%H%M%S}"))
    with folder.writing("bench"), ExitStack() as stack:
        if has_results(folder):  # Timings cannot be resumed.
            raise ValueError(f"{folder.path} holds an earlier run: give a new --out")
        address, model, flags = args.url, args.model, None
        if not address:
            flags = serve_flags(args) + ([f"--rules={args.policy[0]}"] if args.policy else [])
            started = own_server([*filter(None, [model]), *flags], folder.path / "server.log")
            address, model = stack.enter_context(started), None
        calibrating = None
        if args.calibrate is not None:
            records = read_settings(given_settings(args)).records
            calibrating = calibrate(address, args.calibrate, records, workloads[0][0])
        return asyncio.run(race_all(workloads, arms, folder, address, model, flags, calibrating))


def _rows(args: argparse.Namespace) -> "dict[str, list[Row]]":
    from logictrack_benchmarks.data import load

    read = partial(load, data=args.data, split=args.split, seed=args.seed)
    loaded = [read(name, rules=args.rules) for name in dict.fromkeys(args.names)]
    loaded += [read(args.policy[1], rules=args.policy[0])] if args.policy else []
    return by_name((rows[0].benchmark, rows) for rows in loaded)


def _workload(args: argparse.Namespace, row: "Row", arms: tuple[str, ...]) -> "Workload":
    from logictrack_benchmarks.harness.records import Level, Workload

    concurrencies = args.concurrency or ([] if args.rate else _DEFAULT_CONCURRENCY)
    return Workload(
        benchmark=row.benchmark,
        rules=row.rules,
        arms=arms,
        levels=(
            *(Level.of("concurrency", each, args.requests) for each in concurrencies),
            *(Level.of("rate", each, args.requests) for each in args.rate),
        ),
        split=args.split,
        seed=args.seed,
        rounds=args.rounds,
        warm_up=args.warm_up,
        max_tokens=args.max_tokens,
        timeout=args.timeout,
    )


def _list_of(read: Callable[[str], Parsed]) -> Callable[[str], list[Parsed]]:
    return lambda text: list(dict.fromkeys(read(part.strip()) for part in text.split(",")))


def _above_zero(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError("expected a number above 0")
    return value
