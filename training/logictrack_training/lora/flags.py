"""The flags of every command that trains an adapter."""

import argparse
from pathlib import Path
from typing import get_args

from logictrack_vllm.settings import ReadingMode


def add_run_arguments(parser: argparse.ArgumentParser, out: str) -> None:
    add = parser.add_argument
    add("--model", help="the base model, in place of the recipe's")
    add("--examples", type=int, metavar="N", help="how many to train on, in place of the recipe's")
    add("--seed", type=int, default=0, help="for the examples, their order and the first weights")
    add(
        "--out",
        type=Path,
        default=Path(out),
        metavar="FOLDER",
        help="for the adapter and its checkpoints (default: %(default)s)",
    )


def add_reading(parser: argparse.ArgumentParser) -> None:
    """For a command that scores chains."""
    parser.add_argument(
        "--reading",
        choices=get_args(ReadingMode),
        default="literal",
        help="literal for logic puzzles, or auto for ordinary English (default: %(default)s)",
    )


def overrides(args: argparse.Namespace) -> dict[str, object]:
    """What these flags change in a recipe."""
    return {"model": args.model, "examples": args.examples}
