"""Sorting the sentences of one message into what it states, what it asks, and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from logictrack_vllm.audit.problem import SetAside
from logictrack_vllm.audit.reading.asides import why_aside
from logictrack_vllm.audit.reading.pieces import Kind, Piece
from logictrack_vllm.audit.reading.questions import asks, is_pointer, may_ask
from logictrack_vllm.audit.reading.words import pattern, words

THEREFORE = pattern(r"(?:therefore|thus|hence|so|consequently|it\sfollows\sthat|∴),?\s")
_POINTS_AHEAD = pattern(r"\bfollowing\b|:$")
_ABOUT_AN_ARGUMENT = pattern(r"\b(?:valid|follow|argument|reasoning|syllogism)\b")
_VERDICT_WORDS = frozenset(
    words("true false unknown uncertain yes no maybe cannot be determined not enough information")
)


@dataclass(frozen=True)
class Turn:
    """`claim` is a statement put up for checking, which `questions` then only point at."""

    statements: tuple[Piece, ...]
    questions: tuple[Piece, ...] = ()
    claim: Piece | None = None
    options: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def asked(self) -> list[str]:
        claims = [self.claim.text] if self.claim else []
        return [*(piece.text for piece in self.questions), *claims, *self.options]


def read_turn(pieces: Sequence[Piece]) -> Turn:
    options = _options(pieces)
    set_aside, kept = [], []
    for piece in pieces:
        if piece in options:
            continue
        if reason := _why_aside(piece):
            set_aside.append(SetAside(piece.text, reason))
        else:
            kept.append(piece)
    texts = [" ".join(p.text for p in line) for _, line in groupby(options, lambda p: id(p.line))]
    if all(_VERDICT_WORDS.issuperset(words(text)) for text in texts):
        set_aside += [SetAside(text, "a possible answer") for text in texts]
        texts = []
    questions = _questions(kept)
    statements = [piece for piece in kept if piece not in questions]
    claim, doubt = _claim(kept, statements, list(questions))
    return Turn(
        statements=tuple(piece for piece in statements if piece is not claim),
        questions=tuple(questions),
        claim=claim,
        options=tuple(texts),
        set_aside=tuple(set_aside),
        doubts=(doubt,) if doubt else (),
    )


def _why_aside(piece: Piece) -> str | None:
    if piece.kind is Kind.HEADING:
        return "a heading"
    return None if is_pointer(piece.text) else why_aside(piece.text)


def _options(pieces: Sequence[Piece]) -> dict[Piece, None]:
    """The pieces of a labelled list, or of a list after a question that asks for a choice.

    Like `_questions`, it returns an ordered set.
    """
    options: dict[Piece, None] = {}
    question = ""
    for piece in pieces:
        listed = piece.line.item and question and not asks(piece.text)
        if piece.kind is Kind.OPTION or (listed and _offers_choice(question, piece)):
            options[piece] = None
        elif asks(piece.text) or may_ask(piece.text) or piece.kind is Kind.QUESTION:
            question = piece.text
        elif not _why_aside(piece) and not is_pointer(question):
            question = ""
    return options


def _offers_choice(question: str, item: Piece) -> bool:
    """A list after a yes-or-no question holds its premises, unless it lists the verdicts."""
    if _VERDICT_WORDS.issuperset(words(item.text)):
        return True
    opening = words(question)[:5]
    return "which" in opening or (
        item.line.letter is not None
        and not {"who", "what", "how", "where", "when"}.isdisjoint(opening)
    )


def _questions(pieces: Sequence[Piece]) -> dict[Piece, None]:
    marked = [
        piece
        for piece in pieces
        if asks(piece.text) or (piece.kind is Kind.QUESTION and may_ask(piece.text))
    ]
    return dict.fromkeys(marked or [piece for piece in pieces if may_ask(piece.text)])


def _claim(
    pieces: Sequence[Piece], statements: Sequence[Piece], questions: Sequence[Piece]
) -> tuple[Piece | None, str | None]:
    """The statement that the message puts up for checking, and a doubt if that is a guess."""
    if not statements or not all(is_pointer(piece.text) for piece in questions):
        return None, None
    marked = [piece for piece in statements if piece.kind in (Kind.CLAIM, Kind.QUESTION)]
    if marked:
        return marked[-1], None
    if not questions:
        last = statements[-1]
        return (
            last if THEREFORE.match(last.text) and not last.text.lower().startswith("so") else None
        ), None
    if concluded := [piece for piece in statements if THEREFORE.match(piece.text)]:
        return concluded[-1], None
    pointer = questions[0]
    earlier = set(pieces[: pieces.index(pointer)])
    after = [piece for piece in statements if piece not in earlier]
    about_argument = _ABOUT_AN_ARGUMENT.search(pointer.text)
    claim = after[0] if after and not about_argument else statements[-1]
    points_ahead = _POINTS_AHEAD.search(pointer.text)
    sure = not about_argument and (bool(after) if points_ahead else not (after and earlier))
    return claim, None if sure else f'"{pointer.text}" was taken to be about "{claim.text}"'
