"""Reading the files that commands are given."""

import argparse
import sys
from collections.abc import Iterator

from logictrack_vllm.logic.pool import DEFAULT_TIMEOUT


def add_solver_input(parser: argparse.ArgumentParser) -> None:
    """For a command that puts each line of a file to the solver."""
    parser.add_argument("file", metavar="FILE", help="JSON lines, or - for standard input")
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="time limit for each of the solver's checks (default: %(default)g)",
    )


def json_lines(path: str) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, as it is read."""
    for number, line in enumerate(text_lines(path), start=1):
        if text := line.strip():
            yield number, text


def text_lines(path: str) -> Iterator[str]:
    """`-` is standard input."""
    is_stdin = path == "-"
    source = sys.stdin.fileno() if is_stdin else path
    with open(source, encoding="utf-8-sig", closefd=not is_stdin) as file:
        try:
            yield from file
        except UnicodeDecodeError as error:
            name = "standard input" if is_stdin else path
            raise ValueError(
                f"{name} is not UTF-8 text ({error.reason}): save it as UTF-8"
            ) from None
