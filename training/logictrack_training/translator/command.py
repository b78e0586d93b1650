"""Teach a model to translate the sentences that the grammar leaves."""

import argparse
import shlex
import sys
from pathlib import Path

from logictrack_training.lora import flags
from logictrack_training.lora.recipe import Recipe
from logictrack_vllm.reading import shorthand

RECIPES = Path(__file__).with_name("recipes")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", metavar="cpu|gpu|FILE.toml", help="default: gpu if there is one, or else cpu")
    add("--data", type=Path, metavar="FOLDER", help="where the publishers' files are")
    flags.add_run_arguments(parser, "runs/translator")


def run(args: argparse.Namespace) -> int:
    recipe = Recipe.read(args.recipe or _default_recipe(), RECIPES, **flags.overrides(args))
    if recipe.examples is None:
        raise ValueError(f"recipe {args.recipe} does not say how many examples. Give --examples")
    if args.data and not args.data.is_dir():
        raise ValueError(f"the data folder {args.data} is not a folder")
    # Slow to import, and behind an extra.
    from logictrack_training.lora.run import Course, train
    from logictrack_training.translator.examples import examples

    print(f"Preparing {recipe.examples:,} examples", file=sys.stderr)
    chosen = examples(args.data, recipe.examples, args.seed)
    if train(recipe, chosen, args.out, args.seed, Course("translator", shorthand.VERSION)):
        print(f"To use it: logictrack serve --translator-adapter {shlex.quote(str(args.out))}")
    return 0


def _default_recipe() -> str:
    import torch

    return "gpu" if torch.cuda.is_available() else "cpu"
