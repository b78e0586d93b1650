"""Sorting the sentences of one message into what it states, what it asks, and the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from logictrack_vllm.english.words import pattern
from logictrack_vllm.reading.asides import why_aside
from logictrack_vllm.reading.options import find_options, is_verdict
from logictrack_vllm.reading.pieces import Kind, Piece
from logictrack_vllm.reading.problem import SetAside
from logictrack_vllm.reading.questions import asks, is_pointer, may_ask

THEREFORE = pattern(r"^(?:therefore|thus|hence|so|consequently|it\sfollows\sthat|∴),?\s")
_POINTS_AHEAD = pattern(r"\bfollowing\b|:$|^(?:true|yes)\b")
_ABOUT_AN_ARGUMENT = pattern(r"\b(?:valid|follow|argument|reasoning|syllogism)\b")


@dataclass(frozen=True)
class Turn:
    """`claim` is a statement put up for checking, which `questions` then only point at."""

    statements: tuple[Piece, ...] = ()
    questions: tuple[str, ...] = ()
    claim: str | None = None
    options: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    doubts: tuple[str, ...] = ()

    @property
    def asked(self) -> tuple[str, ...]:
        return (*self.questions, *([self.claim] if self.claim else []), *self.options)


def read_system_turn(pieces: Sequence[Piece]) -> Turn:
    """A system prompt asks nothing: "Decide whether the claim is true" is an instruction."""
    pointers = [SetAside(p.text, "an instruction") for p in pieces if is_pointer(p.text)]
    kept, set_aside = _without_asides([piece for piece in pieces if not is_pointer(piece.text)])
    return Turn(tuple(kept), set_aside=(*set_aside, *pointers))


def read_user_turn(pieces: Sequence[Piece]) -> Turn:
    listed = find_options(pieces)
    lines = groupby(listed, lambda piece: id(piece.line))
    options = [" ".join(piece.text for piece in line) for _, line in lines]
    kept, set_aside = _without_asides(_without(pieces, listed))
    if all(map(is_verdict, options)):
        set_aside += [SetAside(option, "a possible answer") for option in options]
        options = []
    questions = _questions(kept)
    statements = _without(kept, questions)
    claim, sure = _claim(kept, statements, questions)
    asking = [*questions, claim] if claim else questions
    doubts = [] if sure or not claim else [f'"{claim.text}" was taken to be the claim.']
    return Turn(
        statements=tuple(piece for piece in statements if piece is not claim),
        questions=tuple(piece.text for piece in questions),
        claim=claim.text if claim else None,
        options=tuple(options),
        set_aside=tuple(set_aside),
        doubts=(*doubts, *_run_on_doubts(kept, asking)),
    )


def _without(pieces: Sequence[Piece], others: Sequence[Piece]) -> list[Piece]:
    excluded = set(others)
    return [piece for piece in pieces if piece not in excluded]


def _without_asides(pieces: Sequence[Piece]) -> tuple[list[Piece], list[SetAside]]:
    kept, set_aside = [], []
    for piece in pieces:
        reason = "a heading" if piece.kind is Kind.HEADING else why_aside(piece.text)
        if reason and not is_pointer(piece.text):
            set_aside.append(SetAside(piece.text, reason))
        else:
            kept.append(piece)
    return kept, set_aside


def _questions(pieces: Sequence[Piece]) -> list[Piece]:
    unmarked = [piece for piece in pieces if may_ask(piece.text)]
    labelled = {piece for piece in unmarked if piece.kind is Kind.QUESTION}
    return [piece for piece in pieces if asks(piece.text) or piece in labelled] or unmarked


def _claim(
    pieces: Sequence[Piece], statements: Sequence[Piece], questions: Sequence[Piece]
) -> tuple[Piece | None, bool]:
    """The statement that the message puts up for checking, and whether we are sure of it."""
    if not statements or not all(is_pointer(piece.text) for piece in questions):
        return None, True
    if labelled := [piece for piece in statements if piece.kind in (Kind.CLAIM, Kind.QUESTION)]:
        return labelled[-1], len(labelled) == 1
    if not questions:
        return statements[-1] if THEREFORE.match(statements[-1].text) else None, True
    if concluded := [piece for piece in statements if THEREFORE.match(piece.text)]:
        return concluded[-1], True
    pointer = questions[0]
    if _ABOUT_AN_ARGUMENT.search(pointer.text):
        return statements[-1], False
    after = _without(pieces[pieces.index(pointer) :], questions)
    if not after:
        return statements[-1], True
    return after[0], len(after) == 1 and _POINTS_AHEAD.search(pointer.text) is not None


def _run_on_doubts(pieces: Sequence[Piece], asking: Sequence[Piece]) -> list[str]:
    """In "Claim: A. B." nothing shows where the claim ends, and B must not help to prove it."""
    asked = set(asking)
    return [
        f'"{following.text}" was kept as a premise, and may be part of the claim.'
        for piece, following in pairwise(pieces)
        if piece in asked and following not in asked
        if piece.text.endswith(".") and following.line is piece.line
    ]
