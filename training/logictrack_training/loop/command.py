"""Train on a server's trace log, or on traces that are collected on benchmarks, and swap the
adapter in if it does better. With --url that server is used; otherwise one is started, and flags
not listed here go to `logictrack serve`."""

import argparse
import asyncio
import sys
from contextlib import ExitStack
from pathlib import Path

from logictrack_benchmarks.harness import own_server
from logictrack_training.reasoner.commands.data import add_salted
from logictrack_training.reasoner.recipe import RECIPES, ReasonerRecipe
from logictrack_vllm.cli.flags import positive, refuse_server_flags, url


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "names",
        nargs="+",
        metavar="SOURCE",
        help="a trace log, your own file of problems, or a benchmark, whose train split is used",
    )
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add("--url", type=url, help="a server that was started with --adapters, on this machine")
    add("--alias", default="reasoner", help="what the winner is served as (default: %(default)s)")
    add("--recipe", default="qwen", help="as for `train sft` (default: %(default)s)")
    add("--model", help="the model to start, in place of the recipe's")
    origin = parser.add_mutually_exclusive_group().add_argument
    origin("--warm-start", type=positive, metavar="N", help="first train on N proofs by the solver")
    origin("--from", dest="start", type=Path, metavar="ADAPTER", help="train on from these weights")
    add("--traces", type=Path, action="append", metavar="FILE", help="one more trace log")
    add_salted(parser)
    for flag, default, meaning in (
        ("--rounds", 1, "of collecting and training"),
        ("--rows", 1000, "of each benchmark to collect on in a round"),
        ("--validation", 100, "problems of each benchmark, and of the logs, to judge adapters on"),
        ("--concurrency", 32, "requests at once"),
    ):
        meaning += " (default: %(default)s)"
        add(flag, type=positive, default=default, metavar="N", help=meaning)
    add("--seed", type=int, default=0, help="for generated problems, sampling and training")
    add(
        "--out",
        type=Path,
        default=Path("runs/loop"),
        metavar="FOLDER",
        help="it must lie under the server's --adapters folder (default: %(default)s)",
    )
    parser.set_defaults(vllm_flags=[])


def run(args: argparse.Namespace) -> int:
    if args.url:
        refuse_server_flags(args.vllm_flags)
    if args.url and args.model:
        raise ValueError("--model cannot go with --url: the loop trains that server's model")
    # Slow to import, and behind an extra.
    from logictrack_training.loop.plan import Plan
    from logictrack_training.loop.rows import Rows
    from logictrack_vllm.files import locked

    recipe = ReasonerRecipe.read(args.recipe, RECIPES, model=args.model)
    plan = Plan.of(args, recipe)
    rows = Rows.load(plan.names, args.data, args.validation)
    from logictrack_training.loop.rounds import run_loop  # Slowest of all, so after the checks.

    with locked(plan.out), ExitStack() as stack:
        plan.claim_folder()
        serve = [recipe.model, "--adapters", str(plan.out), *args.vllm_flags]
        address = args.url or stack.enter_context(own_server(serve, plan.out / "server.log"))
        try:
            best = asyncio.run(run_loop(plan, rows, address))
        except KeyboardInterrupt:
            print(f"Stopped. The same command goes on from {plan.out}", file=sys.stderr)
            raise
    print(f"The best adapter is {best}" if best else "No adapter did better than what was served")
    return 0
