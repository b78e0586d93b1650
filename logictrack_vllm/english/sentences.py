"""Splitting a paragraph into sentences, in linear time and without losing a character.

Where a full stop is ambiguous we do not split: two sentences read as one still say both things,
while half a rule says something else.
"""

import re
from collections.abc import Iterator

from logictrack_vllm.english.words import FUNCTION_WORD, TITLE, pattern

_STOP = re.compile(
    r"""(?<![.?!]) [.?!]++ ["')\]]*+ (?=\s)
    | (?<=[a-z0-9)]) [.?!] (?=[A-Z][a-z]|[AI]\s)  # "Anne is cold.Anne is young."
    """,
    re.VERBOSE,
)
_NEVER_LAST = pattern(rf"\b(?:{TITLE}|vs?|e\.g|i\.e|cf|approx|incl|excl)\.$")
_BEFORE_NUMBER = pattern(
    r"""\b(?:secs?|art|nos?|para|ch|fig|pp?|vol|reg|max|min|ext|rs
    |jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\.$"""
)
_MAYBE_LAST = pattern(r"\b(?:[ap]\.m|etc|inc|ltd|co|corp|dept|jr|sr|hrs?|mins?|lbs?|oz|ph\.d)\.$")
_LIST_NUMBER = re.compile(r"(?:(?<![Ss]ec|[Aa]rt|.[Nn]o)\. \d{1,2}|s: 1)\.$")
_INITIAL = re.compile(r"(?:\b[A-Z]|\b[a-z]\.[a-z])\.$")
_NAMED_BY_LETTER = re.compile(r"\b([a-z]+) [A-Z]\.$")
_NEXT_WORD = re.compile(r"\s*[\"'(§]*(\w*)")
_AFTER_TIME = re.compile(r"[A-Z]{3}|[A-Z]T|\w+days?|Eastern|Central|Pacific")
_CONTEXT = 30


def split_sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(paragraph):
        end = stop.end()
        if _ends_sentence(paragraph[max(0, end - _CONTEXT) : end], paragraph[end : end + _CONTEXT]):
            yield paragraph[start:end].strip()
            start = end
    if rest := paragraph[start:].strip():
        yield rest


def _ends_sentence(before: str, after: str) -> bool:
    word = match[1] if (match := _NEXT_WORD.match(after)) else ""
    if _NEVER_LAST.search(before) or _LIST_NUMBER.search(before):
        return False
    if _BEFORE_NUMBER.search(before):
        return not word[:1].isdigit()
    if _MAYBE_LAST.search(before):
        return word[:1].isupper() and not _AFTER_TIME.fullmatch(word)
    if _INITIAL.search(before):
        return word[:1].isupper() and _initial_ends_sentence(before, after, word)
    return before[-1] in ".?!" or not word[:1].islower()


def _initial_ends_sentence(before: str, after: str, word: str) -> bool:
    """Tells "plan B. Anne is" and "the U.S. She is" from "by J. Smith" and "the U.S. Army"."""
    if after.lstrip()[1:2] == ".":
        return False
    noun = _NAMED_BY_LETTER.search(before)
    named_by_letter = noun is not None and not FUNCTION_WORD.fullmatch(noun[1])
    return named_by_letter or len(word) == 1 or bool(FUNCTION_WORD.fullmatch(word))
