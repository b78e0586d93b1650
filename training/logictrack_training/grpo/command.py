"""Reinforce a reasoner: each step gets credit for its own checks, and for the answer it serves."""

import argparse
import shlex
from functools import partial
from pathlib import Path

from logictrack_training.grpo.recipe import RECIPES, GrpoRecipe
from logictrack_training.lora import flags
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.cli.flags import url


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", metavar="BENCHMARK", help="as for eval; only train splits are used")
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    add(
        "--from",
        dest="start",
        type=Path,
        required=True,
        metavar="ADAPTER",
        help="a reasoner that writes steps already, such as `train sft` makes",
    )
    add("--recipe", default="gpu", metavar="gpu|cpu|FILE.toml", help="(default: %(default)s)")
    add("--url", type=url, help="a LogicTrack server to translate, for rows with no formulas")
    flags.add_reading(parser)
    flags.add_run_arguments(parser, "runs/grpo")


def run(args: argparse.Namespace) -> int:
    from logictrack_training.grpo.problems import exercises
    from logictrack_training.lora.saved import finished_adapter

    recipe = _recipe(args, finished_adapter(args.start, "reasoner"))
    problems = exercises(args.names, args.data, recipe.examples, args.seed, served=bool(args.url))
    if len(problems) < (needed := recipe.batch // recipe.rollouts):
        raise ValueError(f"one update takes {needed} problems, and there are {len(problems)}")

    from logictrack_training.grpo.trainer import ProofTrainer
    from logictrack_training.lora.run import train_with
    from logictrack_training.reasoner.sft import continuing
    from logictrack_vllm.rewards import LogicReward

    make = partial(ProofTrainer, recipe=recipe, reward=LogicReward(args.url, reading=args.reading))
    if train_with(make, recipe, problems, args.out, args.seed, continuing(args.start)):
        print(f"To use it: logictrack serve --reasoner-adapter {shlex.quote(str(args.out))}")
    return 0


def _recipe(args: argparse.Namespace, start: Manifest) -> GrpoRecipe:
    """Training goes on from an adapter, so that settles its model and its shape."""
    shape = {name: start.recipe.get(name) for name in ("rank", "alpha")}
    model = {"model": args.model or start.base_model}
    return GrpoRecipe.read(args.recipe, RECIPES, **flags.overrides(args) | shape | model)
