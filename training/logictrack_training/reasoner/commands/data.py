"""Turn traces into examples for `train sft`: one set with backtracks, and one without."""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sources",
        nargs="*",
        type=Path,
        metavar="SOURCE",
        help="an eval folder, a server's trace log, or saved replies or traces; - reads stdin",
    )
    add_salted(parser)
    add("--generated", type=int, default=0, metavar="N", help="add N proofs by the solver")
    add("--seed", type=int, default=0, help="for the generated problems")
    add("--out", type=Path, required=True, metavar="FOLDER", help="for the two sets")
    add("--overwrite", action="store_true", help="replace the sets that are in --out")


def add_salted(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--salted",
        action="store_true",
        help="also learn from logged requests that had a cache_salt. "
        "An adapter may repeat one client's text to another",
    )


def run(args: argparse.Namespace) -> int:
    if args.generated < 0:
        raise ValueError("--generated cannot be negative")
    if not args.sources and not args.generated:
        raise ValueError("give a source of traces, or --generated N")
    import asyncio

    from logictrack_training.reasoner import dataset
    from logictrack_training.reasoner.harvest import harvest
    from logictrack_training.reasoner.sources import is_private
    from logictrack_training.reasoner.summary import summary
    from logictrack_training.reasoner.warm.proofs import solved

    backtrack, control = args.out / dataset.WITH_BACKTRACKS, args.out / dataset.CONTROL
    _spare(args.sources, [backtrack, control], overwrite=args.overwrite)
    found = harvest(args.sources, salted=args.salted)
    trajectories = found.trajectories + asyncio.run(solved(args.generated, args.seed))
    print(summary(trajectories, found))
    if not trajectories:
        raise ValueError("nothing was kept, so nothing was written. --generated N needs no traces")
    dataset.write(trajectories, args.out, private=any(map(is_private, args.sources)))
    print(f"Wrote {backtrack} and {control}")
    print(f"To train: logictrack train sft {shlex.quote(str(backtrack))} --recipe RECIPE")
    if not any(each.wrong for each in trajectories):
        print("No example has a wrong step, so these will teach no <backtrack>")
    return 0


def _spare(sources: list[Path], outputs: list[Path], *, overwrite: bool) -> None:
    for output in filter(Path.exists, outputs):
        if any(source.exists() and source.samefile(output) for source in sources):
            raise ValueError(f"{output} is a source, and would be overwritten. Give another --out")
        if not overwrite:
            raise ValueError(f"{output} exists. Give another --out, or --overwrite to replace it")
