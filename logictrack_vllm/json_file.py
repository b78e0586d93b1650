"""The rows of a JSON file: one a line, indented over many lines, or in a list."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic_core import from_json

from logictrack_vllm.files import quoted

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
