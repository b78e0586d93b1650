"""Reading a text file that a user saved."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_PLACE = re.compile(r"at line (\d+), column (\d+)")
_QUOTED_CHARACTERS = 20


def read_text(path: Path | str) -> str:
    return "".join(text_lines(path))


def text_lines(path: Path | str) -> Iterator[str]:
    """As they arrive. The string `-` is standard input.

    Raises a `ValueError` that names the file and the cause.
    """
    is_stdin = path == "-"
    source, name = (sys.stdin.fileno(), "standard input") if is_stdin else (path, path)
    try:
        # Bad bytes are let through the decoder, which reads ahead and so cannot tell their line.
        with open(
            source, encoding="utf-8-sig", errors="surrogateescape", closefd=not is_stdin
        ) as file:
            for number, line in enumerate(file, 1):
                if re.search("[\0\udc80-\udcff]", line):
                    raise ValueError(f"{name}, line {number}: this is not UTF-8. Save it as UTF-8.")
                yield line
    except OSError as error:
        raise ValueError(f"{name}: {error.strerror}.") from None


def parse_toml(text: str, name: object) -> dict[str, Any]:
    """Raises a `ValueError` that starts with `name`."""
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError(f"{name} is nested too deeply") from None
    except ValueError as error:
        place = _PLACE.search(str(error))
        there = quoted(text.split("\n")[int(place[1]) - 1], int(place[2]) - 1) if place else ""
        raise ValueError(f"{name} is not TOML: {error}{there}") from None


def quoted(text: str, position: int) -> str:
    """What stands at a syntax error. A no-break space or a curly quote is hard to see otherwise."""
    start = text[position : position + _QUOTED_CHARACTERS].partition("\n")[0]
    return f", where it says {start!r}" if start else ""
