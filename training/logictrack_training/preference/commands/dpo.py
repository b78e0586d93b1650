"""Teach a model to prefer its sound chains, by direct preference optimisation."""

import argparse
import sys
from pathlib import Path

from logictrack_training.lora import flags
from logictrack_training.lora.exchange import TooLong
from logictrack_training.preference.recipe import RECIPES, DpoRecipe
from logictrack_training.reasoner.commands.sft import next_step, sample


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="pairs, as `train pairs` writes them")
    add("--recipe", default="qwen", metavar="qwen|cpu|FILE.toml", help="(default: %(default)s)")
    add(
        "--from",
        dest="start",
        type=Path,
        metavar="ADAPTER",
        help="begin with its weights, and take it for the reference",
    )
    flags.add_run_arguments(parser, "runs/dpo")


def run(args: argparse.Namespace) -> int:
    from logictrack_training.preference.pairs import located_pairs

    recipe = DpoRecipe.read(args.recipe, RECIPES, **flags.overrides(args))
    rows = [row for path in args.files for row in located_pairs(path)]
    places, pairs = zip(*sample(rows, recipe.examples, args.seed), strict=True)
    print(f"Training {recipe.model}, with recipe {args.recipe}", file=sys.stderr)
    from logictrack_training.preference.dpo import prefer

    try:
        saved = prefer(recipe, pairs, args.out, args.seed, args.start)
    except TooLong as error:
        raise ValueError(f"{places[error.index]}: {error}") from None
    if saved:
        print(next_step(args.out))
    return 0
