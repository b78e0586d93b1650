"""Cutting a message into sentences that stand alone, each with what its label or heading says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from logictrack_vllm.english.lines import Line, read_lines
from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.english.words import CONDITION, pattern
from logictrack_vllm.reading.asides import (
    is_mere_title,
    names_a_document,
    sets_a_scope,
    title_doubt,
)
from logictrack_vllm.reading.questions import asks, may_ask

_LABEL = pattern(
    r"""(?: (?P<QUESTION>question|query|q) | (?P<CLAIM>claim|conclusion|hypothesis)
        | (?P<OPTION>options|choices|answer\schoices)
        | (?:premise|fact|rule|assumption)s? | context | given | background | note | p(?=\d) )
    \s?\d{0,3} (?: :\s? | $ )"""
)
_INLINE_NUMBER = re.compile(r"\(?\d{1,2}[.)] |- ")
_TAKES_CONDITIONS = pattern(rf"\b(?:{CONDITION}|either|both|(?:one|any|all|each|two)\sof)\b")
_SAYS_HOW_JOINED = pattern(r"\b(?:(?:all|any|both|each|one)\sof\b[^,]*|all|any|both|either|must)$")
_ENDS_JOINED = pattern(r"\b(?:and|or)$")
_LONGEST_PREFIX = 200


class Kind(Enum):
    """What the layout says a piece is."""

    PLAIN = auto()
    HEADING = auto()
    QUESTION = auto()
    CLAIM = auto()
    OPTION = auto()


@dataclass(frozen=True, eq=False)
class Piece:
    """Pieces compare by identity, since a message may say one thing twice."""

    text: str
    kind: Kind
    line: Line
    doubt: str | None = None


def read_sentences(text: str) -> Iterator[Piece]:
    """A label marks the sentence after it, or every item of the list after it."""
    pending = list_kind = Kind.PLAIN
    for line in read_lines(text):
        if not line.item:
            list_kind = Kind.PLAIN
        for sentence in split_sentences(line.text):
            if label := _LABEL.match(sentence):
                pending = Kind[label.lastgroup or "PLAIN"]
                sentence = sentence[label.end() :]
                list_kind = Kind.PLAIN if sentence else pending
            if number := _INLINE_NUMBER.match(sentence):
                sentence = sentence[number.end() :]
            if sentence:
                yield Piece(sentence, list_kind if pending is Kind.PLAIN else pending, line)
                pending = Kind.PLAIN


def attach_lead_ins(pieces: Sequence[Piece]) -> list[Piece]:
    """Keeps what a lead-in says about its items, which on their own may say something else."""
    if not _has_title(pieces):
        return _attach_all(pieces)
    title, body = pieces[0], _attach_all(pieces[1:])
    doubt = title_doubt(title.text, [piece.text for piece in body if piece.kind is Kind.PLAIN])
    body = [replace(piece, doubt=piece.doubt or doubt) for piece in body]
    return [replace(title, kind=Kind.HEADING), *body]


def _has_title(pieces: Sequence[Piece]) -> bool:
    """Whether one top-level heading stands over the whole message, and is no part of a rule."""
    if [piece for piece in pieces if piece.line.top_level] != list(pieces[:1]) or not pieces:
        return False
    title = pieces[0]
    return _leads_in(title) and not title.text.endswith(":") and not sets_a_scope(title.text)


def _attach_all(pieces: Sequence[Piece]) -> list[Piece]:
    result: list[Piece] = []
    position = 0
    while position < len(pieces):
        piece = pieces[position]
        section = _section(pieces, position) if _leads_in(piece) else None
        position += 1 + len(section or ())
        cut_short = position < len(pieces) and pieces[position].line.item
        result += [piece] if section is None else _attach(piece, section, cut_short)
    return result


def _leads_in(piece: Piece) -> bool:
    heads = piece.text.endswith(":") or (piece.line.heading and not piece.text.endswith("."))
    return heads and piece.kind is Kind.PLAIN and not (asks(piece.text) or may_ask(piece.text))


def _section(pieces: Sequence[Piece], position: int) -> list[Piece]:
    """The list or the paragraph under a lead-in."""
    lead_in = pieces[position].line
    section: list[Piece] = []
    for index in range(position + 1, len(pieces)):
        piece = pieces[index]
        line, first = piece.line, section[0].line if section else piece.line
        if piece.kind is not Kind.PLAIN or _leads_in(piece) or asks(piece.text):
            break
        if lead_in.item and line.indent <= lead_in.indent and line.letter == lead_in.letter:
            break
        if line.item != first.item or (line.after_gap and not line.item and line is not first):
            break
        section.append(piece)
    return section


def _attach(lead_in: Piece, section: Sequence[Piece], cut_short: bool) -> list[Piece]:
    lead = lead_in.text.rstrip(":")
    if is_mere_title(lead, " ".join(piece.text for piece in section)):
        return [replace(lead_in, kind=Kind.HEADING), *section]
    doubt = f'"{lead_in.text}" may change the meaning of what follows it.'
    if section and names_a_document(lead):
        doubted = (replace(piece, doubt=piece.doubt or doubt) for piece in section)
        return [replace(lead_in, kind=Kind.HEADING), *doubted]
    if not section or len(lead) > _LONGEST_PREFIX:
        return [replace(lead_in, doubt=doubt), *section]
    is_flat_list = not cut_short and all(
        piece.line.item and piece.line.indent == section[0].line.indent for piece in section
    )
    are_sentences = all(piece.text[0].isupper() and piece.text[-1] == "." for piece in section)
    if is_flat_list and (_TAKES_CONDITIONS.search(lead) or not are_sentences):
        return [_join(lead_in, [piece.text.rstrip(".,;") for piece in section])]
    return [replace(piece, text=f"{lead}: {piece.text}", doubt=doubt) for piece in section]


def _join(lead_in: Piece, items: Sequence[str]) -> Piece:
    """One sentence from a lead-in and the items that complete it."""
    lead = lead_in.text.rstrip(":")
    sure = _SAYS_HOW_JOINED.search(lead) or any(_ENDS_JOINED.search(item) for item in items)
    doubt = None if sure else f'The list after "{lead_in.text}" has no "and" or "or".'
    return replace(lead_in, text=f"{lead}: {'; '.join(items)}.", doubt=doubt)
