"""The four commands, and the flags that they share.

Each imports the harness only when it runs: that is slow, and needs the `eval` extra.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from logictrack_vllm.cli.flags import given_settings, refuse_server_flags

Loaded = TypeVar("Loaded")


def add_data(parser: argparse.ArgumentParser, *splits: str) -> None:
    add = parser.add_argument
    add(
        "--data", type=Path, metavar="FOLDER", help="the publishers' files (default: download them)"
    )
    add("--split", choices=["test", *splits], default="test", help="default: %(default)s")
    parser.set_defaults(vllm_flags=[])


def by_name(sets: Iterable[tuple[str, Loaded]]) -> dict[str, Loaded]:
    """Two files of one name would be taken for one data set."""
    named: dict[str, Loaded] = {}
    for name, loaded in sets:
        if named.setdefault(name, loaded) is not loaded:
            raise ValueError(f"two data sets would both be called {name}")
    return named


def serve_flags(args: argparse.Namespace) -> list[str]:
    """For the `logictrack serve` that a run starts."""
    settings = given_settings(args).items()
    return [*args.vllm_flags, *(f"--{name.replace('_', '-')}={each}" for name, each in settings)]


def report_folder(args: argparse.Namespace) -> Path:
    """Where `--report` writes."""
    refuse_server_flags(serve_flags(args))
    if len(args.names) > 1 and not args.out:
        raise ValueError("a report on several runs needs --out")
    return Path(args.out or args.names[0])


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"Stopped. The same command goes on from {folder}", file=sys.stderr)
        raise
    print(f"{folder} has the records, report.md and report.html", file=sys.stderr)
