"""Fine-tune a LoRA adapter. Run the same command again to resume."""

import argparse
import os

from logictrack_training.grpo import command as grpo
from logictrack_training.loop import command as loop
from logictrack_training.preference.commands import dpo, pairs
from logictrack_training.reasoner.commands import data, export, sft
from logictrack_training.translator import command as translator

_ACTIONS = {
    "translator": translator,
    "data": data,
    "sft": sft,
    "pairs": pairs,
    "dpo": dpo,
    "grpo": grpo,
    "export": export,
    "loop": loop,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for name, action in _ACTIONS.items():
        summary = action.__doc__
        action.add_arguments(
            actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        )


def run(args: argparse.Namespace) -> int:
    # Left to spin for milliseconds, OpenMP's threads starve each other on a busy machine.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    return int(_ACTIONS[args.action].run(args))
