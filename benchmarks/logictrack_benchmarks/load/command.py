"""Measure speed and accuracy under load, with the arms interleaved. With --url that server
answers; otherwise one is started, and flags that are not listed here go to `logictrack serve`."""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from logictrack_vllm.cli.flags import positive, refuse_server_flags, url
from logictrack_vllm.cli.terminal import printable

_DEFAULT_ARMS = "plain,none,ledger,ledger+cached,paper"
_DEFAULT_CONCURRENCY = [1, 4, 16]

Item = TypeVar("Item")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s BENCHMARK [flags]"
    parser.add_argument("name", metavar="BENCHMARK", help="a name or a file, as for eval")
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add("--rules", metavar="FILE", help="a reviewed rule set, to which your own rows are put")
    add("--split", choices=["test", "dev", "train"], default="test")
    add("--seed", type=int, default=0, help="for the rows, the sampling and the arrivals")
    add(
        "--arms",
        type=_list_of(str),
        default=_DEFAULT_ARMS,
        help="also self-consistency, translate-then-solve, and eval's switches such as "
        "ledger+beam (default: %(default)s)",
    )
    add("--url", type=url, help="a LogicTrack server; its key is read from LOGICTRACK_API_KEY")
    add("--model", help="the model to start or, with --url, to ask for")
    add("--out", type=Path, metavar="FOLDER", help="a new folder (default: runs/bench/DATE-TIME)")
    _add_load(parser)
    parser.set_defaults(vllm_flags=[])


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
    # Slow to import, and behind an extra.
    from logictrack_benchmarks.data import load
    from logictrack_benchmarks.load.arms import contenders
    from logictrack_benchmarks.load.benchmark import benchmark
    from logictrack_benchmarks.load.records import Level, Workload
    from logictrack_benchmarks.load.schedule import Schedule

    if args.url:
        refuse_server_flags(args.vllm_flags)
    arms = contenders(args.arms)
    rows = load(args.name, data=args.data, split=args.split, seed=args.seed, rules=args.rules)
    concurrencies = args.concurrency or ([] if args.rate else _DEFAULT_CONCURRENCY)
    workload = Workload(
        benchmark=rows[0].benchmark,
        rules=rows[0].rules,
        arms=tuple(arms),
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
    out = args.out or Path("runs/bench", f"{datetime.now():%Y%m%d-%H%M%S}")
    serve = [*args.vllm_flags, f"--rules={args.rules}"] if args.rules else args.vllm_flags
    done = benchmark(Schedule(workload, rows), arms, out, args.url, args.model, serve)
    failures = Counter(
        (block.arm, each.failure) for block in done.blocks for each in block.samples if each.failure
    )
    for (arm, cause), count in failures.most_common():
        failed = f"logictrack: {count} of the requests of {arm} failed: {cause}"
        print(printable(failed), file=sys.stderr)
    return 1 if failures else 0


def _list_of(read: Callable[[str], Item]) -> Callable[[str], list[Item]]:
    return lambda text: list(dict.fromkeys(read(part.strip()) for part in text.split(",")))


def _above_zero(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError("expected a number above 0")
    return value
