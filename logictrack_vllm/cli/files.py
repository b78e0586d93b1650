"""Reading the files that commands are given."""

import sys
from collections.abc import Iterator


def json_lines(path: str) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is not blank, as it is read."""
    for number, line in enumerate(lines_of(path), start=1):
        if text := line.strip():
            yield number, text


def lines_of(path: str) -> Iterator[str]:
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
