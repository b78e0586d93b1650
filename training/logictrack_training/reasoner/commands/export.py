"""Merge an adapter into its base, as a model that plain Transformers or vLLM can run."""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("adapter", type=Path, metavar="ADAPTER", help="what `train sft` wrote, or a checkpoint")
    add("--out", type=Path, required=True, metavar="FOLDER", help="a new folder for the model")
    add(
        "--translator-adapter",
        type=Path,
        metavar="FOLDER",
        help="a translator for the same base, which is then fitted to the merged model too",
    )


def run(args: argparse.Namespace) -> int:
    from logictrack_training.lora.export import export

    manifest = export(args.adapter, args.out, args.translator_adapter)
    if manifest.backtrack_token is not None:
        print(f"<backtrack> is token {manifest.backtrack_token}")
    flags = ["--translator-adapter", args.out / "translator"] if args.translator_adapter else []
    print(f"To use it: logictrack serve {shlex.join(map(str, [args.out, *flags]))}")
    return 0
