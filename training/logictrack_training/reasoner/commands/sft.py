"""Teach a model to write steps, and to take back the wrong ones."""

import argparse
import random
import shlex
import sys
from pathlib import Path
from typing import TypeVar

from logictrack_training.lora import flags
from logictrack_training.lora.exchange import TooLong
from logictrack_training.reasoner.recipe import RECIPES, ReasonerRecipe

Row = TypeVar("Row")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="examples, as `train data` writes them")
    add(
        "--recipe",
        default="qwen",
        metavar="qwen|mistral|llama|cpu|FILE.toml",
        help="all but cpu have the LogicTrack paper's settings (default: %(default)s)",
    )
    add("--from", dest="start", type=Path, metavar="ADAPTER", help="begin with its weights")
    add(
        "--mask-wrong-steps",
        action=argparse.BooleanOptionalAction,
        help="leave them out of the loss (default: the recipe's choice)",
    )
    add("--add-token", action="store_true", help="add <backtrack>, even if there is a spare token")
    flags.add_run_arguments(parser, "runs/reasoner")


def run(args: argparse.Namespace) -> int:
    from logictrack_training.reasoner.dataset import located_examples

    recipe = ReasonerRecipe.read(
        args.recipe, RECIPES, mask_wrong_steps=args.mask_wrong_steps, **flags.overrides(args)
    )
    rows = [row for path in args.files for row in located_examples(path)]
    places, examples = zip(*sample(rows, recipe.examples, args.seed), strict=True)
    print(f"Training {recipe.model}, with recipe {args.recipe}", file=sys.stderr)
    from logictrack_training.reasoner.sft import fine_tune

    try:
        saved = fine_tune(
            recipe, examples, args.out, args.seed, start=args.start, add_token=args.add_token
        )
    except TooLong as error:
        raise ValueError(f"{places[error.index]}: {error}") from None
    if saved:
        print(next_step(args.out))
    return 0


def sample(rows: list[Row], count: int | None, seed: int) -> list[Row]:
    """It depends on the number of lines alone, so a set and its control give the same problems."""
    if count is not None and count < len(rows):
        return random.Random(seed).sample(rows, count)
    if count is not None and count > len(rows):
        print(f"There are only {len(rows):,} examples, so all are used", file=sys.stderr)
    return rows


def next_step(out: Path) -> str:
    from logictrack_vllm.adapters.manifest import Manifest

    folder = shlex.quote(str(out))
    if not Manifest.read(out).token_added:
        return (
            f"To use it: logictrack serve --reasoner-adapter {folder}\n"
            f"To swap it in: logictrack adapter load ALIAS {shlex.quote(str(out.resolve()))}"
        )
    return (
        "<backtrack> was added to the vocabulary, so vLLM cannot load this adapter as it is.\n"
        f"To use it, export it first: logictrack train export {folder} --out FOLDER"
    )
