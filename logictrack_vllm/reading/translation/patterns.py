"""Regular expressions over words. They advance sets of positions, so they never backtrack."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, wraps
from itertools import count
from typing import ParamSpec

from logictrack_vllm.reading.translation.words import Word, Words

P = ParamSpec("P")
_MAX_STEPS = 12_000
"""A match blocks the event loop, so it gets about 100 ms. An ordinary rule needs a quarter."""
_steps: ContextVar[Iterator[int]] = ContextVar("steps")


class _TooSlow(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Pattern:
    """`a + b` is one after the other, and `a | b` is either."""

    advance: Callable[[Words, set[int]], set[int]]

    def __call__(self, words: Words, starts: set[int]) -> set[int]:
        """Where a match can end, given where it can start."""
        if not starts:
            return starts
        if next(_steps.get()) > _MAX_STEPS:
            raise _TooSlow
        return self.advance(words, starts)

    def __add__(self, other: Pattern) -> Pattern:
        return Pattern(lambda words, starts: other(words, self(words, starts)))

    def __or__(self, other: Pattern) -> Pattern:
        return either([self, other])


def matches(words: Words, patterns: Iterable[Pattern]) -> bool:
    """Whether one of the patterns takes all the words. False too if it takes too long to tell."""
    _steps.set(count())
    try:
        return any(len(words) in pattern(words, {0}) for pattern in patterns)
    except _TooSlow:
        return False


EMPTY = Pattern(lambda words, starts: starts)
NEVER = Pattern(lambda words, starts: set())


def deferred(build: Callable[P, Pattern]) -> Callable[P, Pattern]:
    """Build a pattern only once a match reaches it, as most never do, and keep its matches."""

    @wraps(build)
    def defer(*args: P.args, **kwargs: P.kwargs) -> Pattern:
        built: Pattern | None = None
        ends: dict[tuple[Words, frozenset[int]], set[int]] = {}

        def advance(words: Words, starts: set[int]) -> set[int]:
            nonlocal built
            if (key := (words, frozenset(starts))) not in ends:
                built = built or build(*args, **kwargs)
                ends[key] = built(words, starts)
            return ends[key]

        return Pattern(advance)

    return defer


def where(test: Callable[[Words, int], bool]) -> Pattern:
    """Takes no word, and matches at the positions that pass the test."""
    return Pattern(lambda words, starts: {at for at in starts if test(words, at)})


def word(test: Callable[[Word], bool]) -> Pattern:
    return Pattern(
        lambda words, starts: {at + 1 for at in starts if at < len(words) and test(words[at])}
    )


def one_of(texts: Iterable[str]) -> Pattern:
    wanted = frozenset(texts)
    return word(lambda found: found.text in wanted)


@cache
def say(*phrases: str) -> Pattern:
    """Any one of the phrases, word for word."""
    return either(chain(one_of([text]) for text in phrase.split()) for phrase in phrases)


def maybe(pattern: Pattern) -> Pattern:
    return pattern | EMPTY


def before(pattern: Pattern) -> Pattern:
    return where(lambda words, at: bool(pattern(words, {at})))


def after(test: Callable[[Word], bool]) -> Pattern:
    return where(lambda words, at: at > 0 and test(words[at - 1]))


def either(patterns: Iterable[Pattern]) -> Pattern:
    choices = tuple(patterns)
    return Pattern(lambda words, starts: {end for one in choices for end in one(words, starts)})


def chain(patterns: Iterable[Pattern]) -> Pattern:
    links = tuple(patterns)

    def advance(words: Words, positions: set[int]) -> set[int]:
        for link in links:
            positions = link(words, positions)
        return positions

    return Pattern(advance)


def interleave(first: Sequence[Pattern], second: Sequence[Pattern]) -> Pattern:
    """All of both sequences, each in its own order."""

    def advance(words: Words, starts: set[int]) -> set[int]:
        # row[j] is where we may stand after `second[:j]` and as much of `first` as was taken.
        row = [starts] + [set() for _ in second]
        for taken in (EMPTY, *first):
            row = [taken(words, positions) for positions in row]
            for j, pattern in enumerate(second):
                row[j + 1] = row[j + 1] | pattern(words, row[j])
        return row[-1]

    return Pattern(advance)
