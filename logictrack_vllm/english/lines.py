"""The layout of a message: its lines, with wrapping undone and list markers taken off."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from logictrack_vllm.english.words import AUXILIARY, TITLE, pattern, plain

_MARKER = re.compile(
    r"""(?: [-*+•–—·▪◦] | \(?(?:\d{1,3}|[ivx]{2,4})[.)] | \[\d{1,3}\]
        | \(?(?P<letter>[A-Za-z])[.)] (?!\s[A-Z]\.\s) )\s""",
    re.VERBOSE,
)
_INLINE_LETTER = re.compile(r"(?<!\S)\(?([A-Za-z])[.)]\s")
_BEFORE_OPTIONS = pattern(r"(?:^|\?|options:|choices:)\s*$")
_HEADING = re.compile(r"#{1,6} (.+)|\*\*([^*.?!]+)\*\*")
_BARE_TITLE = re.compile(r"[\w'-]+(?: [\w'-]+){0,2}")
_DECORATION = re.compile(r"^(?:> ?)+|^[-=*_`]{3,}$|(?<!\w)\*\*(?=\S)|(?<=\S)\*\*(?!\w)")
# What copying leaves behind: padding, soft hyphens, marks of direction and a terminal's colours.
_INVISIBLE = re.compile(
    r"[\0\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|\x1b\[[0-9;]*m"
)
_DANGLING = pattern(
    rf"""(?: , | \b(?:{TITLE}|sec|e\.g|i\.e)\.
    | \b(?:(?-i:a)|an|the|and|or|of|to|than|if|unless|then|who|that|is|are|by|with|every) )$"""
)
_CONTINUES = pattern(r"(?:and|or|but|then|unless|except|of|to|than)\b")
_WHOLE_QUESTION = pattern(rf"(?:{AUXILIARY})\b[^.]*\?|(?:is|does)\s[^.]*$")
_WRAP_WIDTH = 60


@dataclass(frozen=True)
class Line:
    text: str
    indent: int = 0
    item: bool = False
    letter: str | None = None
    heading: bool = False
    after_gap: bool = False


def read_lines(text: str) -> list[Line]:
    runs: list[list[Line]] = []
    for line in _typed_lines(text):
        if runs and _is_wrapped(runs[-1], line):
            runs[-1].append(line)
        else:
            runs.append([line])
    lines = [replace(run[0], text=" ".join(line.text for line in run)) for run in runs]
    return [*(_mark_title(line, below) for line, below in pairwise(lines)), *lines[-1:]]


def _mark_title(line: Line, below: Line) -> Line:
    """A few bare words above a list are its heading."""
    is_title = below.item and not line.item and _BARE_TITLE.fullmatch(line.text)
    return replace(line, heading=True) if is_title else line


def _typed_lines(text: str) -> Iterator[Line]:
    after_gap = False
    # An accent that is stored apart from its letter would end a word.
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", plain(text)))
    for typed in visible.splitlines():
        indent = len(typed) - len(typed.lstrip())
        squeezed = " ".join(typed.split())
        if heading := _HEADING.fullmatch(squeezed):
            squeezed = heading[1] or heading[2]
        bare = _DECORATION.sub("", squeezed).strip()
        for part in _split_inline_options(bare):
            marker = None if heading else _MARKER.match(part)
            yield Line(
                text=part[marker.end() :] if marker else part,
                indent=indent,
                item=marker is not None,
                letter=marker["letter"] if marker else None,
                heading=heading is not None,
                after_gap=after_gap,
            )
        after_gap = not bare


def _split_inline_options(line: str) -> list[str]:
    """Cuts "Who won? (a) Tom (b) Mara" before each letter of a run that starts at A."""
    cuts: list[int] = []
    for marker in _INLINE_LETTER.finditer(line):
        start = marker.start()
        in_turn = marker[1].lower() == chr(ord("a") + len(cuts))
        if in_turn and (cuts or _BEFORE_OPTIONS.search(line[max(0, start - 10) : start])):
            cuts.append(start)
    bounds = [0, *cuts, len(line)] if len(cuts) > 1 else [0, len(line)]
    return [part for start, end in pairwise(bounds) if (part := line[start:end].strip())]


def _is_wrapped(run: list[Line], line: Line) -> bool:
    """Whether a line goes on with the run above it. People also type one bare sentence a line."""
    first, last = run[0], run[-1].text
    if line.item or line.heading or line.after_gap or first.heading:
        return False
    if _DANGLING.search(last[-10:]):
        return True
    if last.rstrip("\"')").endswith((".", "?", "!", ":")) or _WHOLE_QUESTION.match(line.text):
        return False
    return (
        (first.item and line.indent > first.indent)
        or (line.text[0].islower() and (first.text[0].isupper() or "." in line.text))
        or (len(last) >= _WRAP_WIDTH and "." in line.text)
        or _CONTINUES.match(line.text) is not None
    )
