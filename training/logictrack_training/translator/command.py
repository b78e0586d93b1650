"""Teach a model to read: whole texts from your own sources, or with none, single sentences."""

import argparse
import shlex
import sys
from pathlib import Path

from logictrack_training.lora import flags
from logictrack_training.lora.exchange import TooLong
from logictrack_training.lora.recipe import Recipe
from logictrack_training.reasoner.commands.data import add_salted
from logictrack_training.reasoner.commands.sft import sample
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.calibration import READER

RECIPES = Path(__file__).with_name("recipes")
READER_RECIPES = RECIPES / "reader"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="SOURCE",
        help="a reviewed rule set, a trace log, saved traces, an eval folder or labelled rows",
    )
    add("--recipe", metavar="cpu|gpu|FILE.toml", help="default: gpu if there is one, or else cpu")
    add("--data", type=Path, metavar="FOLDER", help="with no SOURCE: the publishers' files")
    add_salted(parser)
    add("--dry-run", action="store_true", help="say what each SOURCE gives, and train nothing")
    flags.add_run_arguments(parser, "runs/translator")


def run(args: argparse.Namespace) -> int:
    if args.sources and args.data:
        raise ValueError("--data is for training with no SOURCE. Leave out one or the other")
    if args.dry_run and not args.sources:
        raise ValueError("--dry-run needs a SOURCE")
    shipped = READER_RECIPES if args.sources else RECIPES
    recipe = Recipe.read(args.recipe or _default_recipe(), shipped, **flags.overrides(args))
    if (_train_reader if args.sources else _train_shorthand)(args, recipe):
        adapter = f"--translator-adapter {shlex.quote(str(args.out))}"
        if args.sources:
            print(f"Its answers are conditional until it passes: logictrack calibrate {adapter}")
        print(f"To use it: logictrack serve {adapter}")
    return 0


def _train_reader(args: argparse.Namespace, recipe: Recipe) -> bool:
    from logictrack_training.translator.sources import harvest  # Slow to import.

    found = harvest(args.sources, salted=args.salted)
    print(*map(printable, found.summary()), sep="\n", flush=True)
    if not found.examples:
        raise ValueError("nothing was kept, so there is nothing to train on")
    if args.dry_run:
        return False
    from logictrack_training.lora.run import Course, train

    chosen = sample(list(found.examples.values()), recipe.examples, args.seed)
    course = Course("translator", reader=READER, texts=tuple(sorted({e.text for e in chosen})))
    try:
        return train(recipe, [each.exchange for each in chosen], args.out, args.seed, course)
    except TooLong as error:
        raise ValueError(f"{chosen[error.index].place}: {error}") from None


def _train_shorthand(args: argparse.Namespace, recipe: Recipe) -> bool:
    if recipe.examples is None:
        raise ValueError(f"recipe {args.recipe} does not say how many examples. Give --examples")
    if args.data and not args.data.is_dir():
        raise ValueError(f"the data folder {args.data} is not a folder")
    # Slow to import, and behind an extra.
    from logictrack_training.lora.run import Course, train
    from logictrack_training.translator.examples import examples

    print(f"Preparing {recipe.examples:,} examples", file=sys.stderr)
    chosen = examples(args.data, recipe.examples, args.seed)
    return train(recipe, chosen, args.out, args.seed, Course("translator", shorthand.VERSION))


def _default_recipe() -> str:
    import torch

    return "gpu" if torch.cuda.is_available() else "cpu"
