"""Reading the text, TOML and JSON files that users saved, and writing files whole."""

import json
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from boltons.fileutils import atomic_save
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

_PLACE = re.compile(r"at line (\d+), column (\d+)")
_QUOTED_CHARACTERS = 20
_FAULTS_SHOWN = 10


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


_DECODER = json.JSONDecoder()
# Files that were joined end to end keep their byte-order marks.
_GAP = re.compile(r"[\s\ufeff]*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_AFTER_VALUE = re.compile(r"[^\S\n]*(?:$|\ufeff?[{\[])", re.MULTILINE)


@dataclass(frozen=True)
class JsonRow:
    """`found` is the value that starts on `line`, or a `ValueError` that says why there is none."""

    line: int
    found: object

    def value(self) -> object:
        if isinstance(self.found, ValueError):
            raise self.found
        return self.found


def json_rows(lines: Iterable[str]) -> Iterator[JsonRow]:
    """A list stands for its items. A broken row does not cost the others theirs.

    Rows that take one line each are given as they arrive, so a pipe need not end first.
    """
    numbered = enumerate(lines, 1)
    for number, text in numbered:
        spans = list(_spans(text))
        if spans and _runs_out(spans[-1][1]):
            text += "".join(rest for _, rest in numbered)
            spans = list(_spans(text))
        line, counted = number, 0
        for start, end in spans:
            line, counted = line + text.count("\n", counted, start), start
            if isinstance(end, int):
                yield JsonRow(line, _value(text[start:end]))
            else:
                yield JsonRow(line, ValueError(f"not JSON ({_cause(end, number, line)})"))


def _runs_out(end: int | Exception) -> bool:
    return isinstance(end, json.JSONDecodeError) and end.pos == len(end.doc)


def _spans(text: str) -> Iterator[tuple[int, int | Exception]]:
    """Where each row starts, and where it ends or why it does not."""
    end = 0
    while (start := _past(_GAP, text, end)) < len(text):
        try:
            _, end = _DECODER.raw_decode(text, start)
            if not _AFTER_VALUE.match(text, end):
                raise json.JSONDecodeError("Extra data", text, end)
        except (ValueError, RecursionError) as error:
            yield start, error
            end = _next_row(text, start)
        else:
            yield from _items(text, start) if text[start] == "[" else [(start, end)]


def _next_row(text: str, broken: int) -> int:
    """It is indented no further than the broken one, and does not start by closing it."""
    before = text[text.rfind("\n", 0, broken) + 1 : broken]
    indent = len(before) - len(before.lstrip())
    return _past(re.compile(rf"\n(?=[^\S\n]{{0,{indent}}}[^\s}}\]])|\Z"), text, broken)


def _items(text: str, bracket: int) -> Iterator[tuple[int, int]]:
    end = bracket + 1
    while text[start := _past(_BETWEEN_ITEMS, text, end)] != "]":
        _, end = _DECODER.raw_decode(text, start)
        yield start, end


def _past(gap: re.Pattern[str], text: str, position: int) -> int:
    return next(gap.finditer(text, position)).end()


def _value(text: str) -> object:
    """Unlike `json`, this refuses half of a surrogate pair, and nesting too deep to print again."""
    try:
        return from_json(text)
    except ValueError as error:
        return ValueError(f"not JSON ({str(error).partition(' at line ')[0]})")


def _cause(error: Exception, first_line: int, row_line: int) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    if not isinstance(error, json.JSONDecodeError):
        return "a number has too many digits"
    if _runs_out(error):
        return "a closing bracket is missing"
    line = first_line + error.lineno - 1
    place = f"column {error.colno}" if line == row_line else f"line {line}, column {error.colno}"
    if error.doc[error.pos] == "\n":
        return f"a string is not closed at {place}"
    return f"{error.msg.removesuffix(' at')} at {place}{quoted(error.doc, error.pos)}"


Kind = TypeVar("Kind", bound=BaseModel)


def read_record(kind: type[Kind], path: Path) -> Kind:
    """Raises a `ValueError` that names the file and the cause."""
    try:
        return kind.model_validate_json(read_text(path))
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error)}") from None


def write_record(record: BaseModel, path: Path, mode: int | None = None) -> None:
    write_whole(path, record.model_dump_json(indent=2) + "\n", mode)


def write_whole(path: Path, text: str, mode: int | None = None) -> None:
    """Whole or not at all. With no `mode`, a file that is there keeps its permissions."""
    with atomic_save(path, file_perms=mode, overwrite_part=True) as file:
        file.write(text.encode())


def locked(folder: Path) -> AbstractContextManager[object]:
    """Makes the folder, and holds it for a `with` block."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise ValueError(f"another run is writing to {folder}") from None


def explain(error: ValidationError, *prefix: str) -> str:
    """Each fault as `field: cause`, without pydantic's links and echoed input."""
    faults = (
        (".".join(map(str, (*prefix, *fault["loc"]))), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()[:_FAULTS_SHOWN]
    )
    more = error.error_count() - _FAULTS_SHOWN
    shown = "; ".join(f"{field}: {cause}" if field else cause for field, cause in faults)
    return f"{shown}; and {more:,} more" if more > 0 else shown
