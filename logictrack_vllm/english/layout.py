"""A message as sentences, without what a harness wraps around a problem.

Where a full stop is ambiguous we do not split: two sentences read as one still say both things,
while half a rule says something else.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from string import punctuation

from logictrack_vllm.english.tokens import (
    AUXILIARY,
    FUNCTION_WORD,
    TITLE,
    pattern,
    plain,
    stems,
    words,
)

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
class TypedLine:
    text: str
    indent: int = 0
    item: bool = False
    letter: str | None = None
    heading: bool = False
    after_gap: bool = False


def read_lines(text: str) -> list[TypedLine]:
    runs: list[list[TypedLine]] = []
    for line in _typed_lines(text):
        if runs and _is_wrapped(runs[-1], line):
            runs[-1].append(line)
        else:
            runs.append([line])
    lines = [replace(run[0], text=" ".join(line.text for line in run)) for run in runs]
    return [*(_mark_title(line, below) for line, below in pairwise(lines)), *lines[-1:]]


def _mark_title(line: TypedLine, below: TypedLine) -> TypedLine:
    """A few bare words above a list are its heading."""
    is_title = below.item and not line.item and _BARE_TITLE.fullmatch(line.text)
    return replace(line, heading=True) if is_title else line


def _typed_lines(text: str) -> Iterator[TypedLine]:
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
            yield TypedLine(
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


def _is_wrapped(run: list[TypedLine], line: TypedLine) -> bool:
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


# Any other tag may mean something, as <del> and <repealed> do.
_TAG = re.compile(
    r"</?(?:user_)?(?:query|question|problem|prompt|input|message|task|context|user)>"
)
_SWITCH = re.compile(r"(?<!\S)/(?:no_)?think(?!\S)")
_PROMPTING = re.compile(r"\A(?:Question|Q):|(?:^|(?<=[\s?]))(?:Answer|A):\s*\Z")
_LABEL = pattern(
    r"""(?: (?P<question>question|query|q) | (?P<claim>claim|conclusion|hypothesis)
        | (?P<option>options|choices) | (?:premise|fact|rule)s? | context | p(?=\d) )
    \s?\d{0,3} (?: :\s? | $ )"""
)
_INLINE_NUMBER = re.compile(r"\(?\d{1,2}[.)] |- ")
_ABOUT_THE_REPLY = frozenset(
    words(
        """a ai an and answer are assistant between boxed briefly by end explain false final format
    give helpful in inside it let no of only or out please provide put reason reasoning reply
    respond s show step tags the then think true unknown using with within word one work write yes
    you your"""
    )
)
_NAMES_THE_REPLY = frozenset(("answer", "assistant", "boxed", "reasoning", "step"))


@dataclass(frozen=True, eq=False)
class TypedSentence:
    """Compared by identity, since a message may say one thing twice."""

    text: str
    line: TypedLine
    label: str | None = None

    @property
    def leads_in(self) -> bool:
        return self.line.heading or self.text.endswith(":")


def unwrapped(text: str) -> str:
    """Without tags around it, a model's switches, or "Question:" and "Answer:" at its ends."""
    return _PROMPTING.sub("", _SWITCH.sub("", _TAG.sub("\n", text)).strip()).strip()


def is_about_the_reply(text: str) -> bool:
    """As "Let's think step by step" is."""
    said = set(words(text))
    return said <= _ABOUT_THE_REPLY and bool(said & _NAMES_THE_REPLY)


def boilerplate(found: Sequence[TypedSentence]) -> list[TypedSentence]:
    """Stock lines such as "Put your final answer in \\boxed{}".

    One word about the world makes a line none, and so does a topic that the rest takes up.
    """

    def is_stock(each: TypedSentence) -> bool:
        said = set(words(each.text))
        leads_in = each.leads_in and each is not found[-1]
        denies = bool(said & {"false", "no"}) and not said & {"true", "yes"}
        return is_about_the_reply(each.text) and not (leads_in or denies)

    stock = set(filter(is_stock, found))
    topics = _NAMES_THE_REPLY & stems(" ".join(each.text for each in found if each not in stock))
    return [each for each in found if each in stock and topics.isdisjoint(words(each.text))]


def sentences(text: str) -> Iterator[TypedSentence]:
    """A label, such as "Claim:", marks the sentence after it, or each item of the list after it."""
    pending = listing = None
    for line in read_lines(text):
        listing = listing if line.item else None
        for sentence in split_sentences(line.text):
            if label := _LABEL.match(sentence):
                pending, sentence = label.lastgroup, sentence[label.end() :]
                listing = None if sentence else pending
            if number := _INLINE_NUMBER.match(sentence):
                sentence = sentence[number.end() :]
            if sentence.strip(punctuation + " "):
                yield TypedSentence(sentence, line, pending or listing)
                pending = None


def with_lists_joined(found: Sequence[TypedSentence]) -> Iterator[TypedSentence]:
    """An item alone may say something else than it does after "A member may vote if:"."""
    at = 0
    while at < len(found):
        first, items = found[at], []
        if first.text.endswith(":"):
            rest = (found[index] for index in range(at + 1, len(found)))
            items = list(takewhile(lambda each: each.line.item, rest))
        listed = "; ".join(each.text.rstrip(".,;") for each in items)
        yield replace(first, text=f"{first.text} {listed}.") if items else first
        at += 1 + len(items)
