"""The parts of SARA's statutes that a case cites, as premises."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from logictrack_vllm.reading.messages import MAX_SENTENCE_CHARACTERS

# ("152", "d", "2") is section 152(d)(2).
Citation = tuple[str, ...]

_SECTION = re.compile(r"Section (\d+)\.")
_ITEM = re.compile(r"\((\w+)\) ?(.*)")
_HEADING = re.compile(r"[A-Z].*(?<![-,.;:])(?<! or)(?<! and)")
_CITED = re.compile(r"sections? \d+[\w()]*(?:(?:,|,? and|,? or) \d+\([\w()]+)*", re.IGNORECASE)
# From subsection down to subclause. Nothing is indented, so a marker's kind gives its level.
_LEVELS = tuple(map(re.compile, ("[a-h]", r"\d+", "[A-H]", "[ivx]+", "[IVX]+", r"\w+")))


@dataclass(frozen=True)
class Line:
    """A heading keeps only its marker, and a line without a marker only its text."""

    citation: Citation
    marker: str
    text: str


def read_statutes(text: str) -> list[Line]:
    lines: list[Line] = []
    at: Citation = ()
    for line in filter(None, map(str.strip, text.split("\n"))):
        if section := _SECTION.match(line):
            at = (section[1],)
            lines.append(Line(at, "", ""))
        elif item := _ITEM.fullmatch(line):
            at = (*at[:1], *(part for part in at[1:] if _level(part) < _level(item[1])), item[1])
            lines.append(Line(at, f"({item[1]})", "" if _HEADING.fullmatch(item[2]) else item[2]))
        elif lines:
            # Text after a list's last item closes the sentence that opened the list.
            at = at[:-1] if lines[-1].marker and lines[-1].text else at
            lines.append(Line(at, "", line))
    return lines


def cited_premises(statutes: Sequence[Line], text: str) -> tuple[str, ...]:
    known = {line.citation for line in statutes}
    cited: dict[Citation, None] = {}
    for mention in _CITED.findall(text):
        for written in re.findall(r"\d+(?:\(\w+\))*", mention):
            citation = tuple(re.findall(r"\w+", written))
            # A few cases cite a part that SARA's abridged statutes lack.
            while citation and citation not in known:
                citation = citation[:-1]
            if citation:
                cited[citation] = None
    widest = [one for one in cited if not any(_within(one[:-1], other) for other in cited)]
    premises = (premise for one in widest for premise in _premises(_excerpt(statutes, one)))
    return tuple(dict.fromkeys(premises))


def _level(marker: str) -> int:
    return next(level for level, kind in enumerate(_LEVELS) if kind.fullmatch(marker))


def _within(inner: Citation, outer: Citation) -> bool:
    return inner[: len(outer)] == outer


def _excerpt(statutes: Sequence[Line], cited: Citation) -> Iterator[Line]:
    reached = False
    for line in statutes:
        at = line.citation
        reached = reached or at == cited
        # A list of another kind before the cited item is part of its lead-in, as in 1(a)(iii).
        beside = not reached and 1 < len(at) <= len(cited) and _within(cited, at[:-1])
        leads_in = beside and _level(at[-1]) != _level(cited[len(at) - 1])
        if leads_in or _within(at, cited) or _within(cited, at):
            yield line


def _premises(lines: Iterator[Line]) -> Iterator[str]:
    """A list stays with its lead-in, since an item alone says something else."""
    premise = ""
    for line in lines:
        is_item = line.marker and line.text
        if premise.endswith(".") and not is_item:
            yield premise
            premise = ""
        longer = " ".join(filter(None, (premise, line.marker, line.text)))
        if premise and len(longer) <= MAX_SENTENCE_CHARACTERS:
            premise = longer
        elif line.text:
            name = line.citation[0] + "".join(f"({part})" for part in line.citation[1:])
            if premise:
                yield premise
            premise = f"Section {name}{', continued' if premise else ''}: {line.text}"
    if premise:
        yield premise
