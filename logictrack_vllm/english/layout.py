"""A message as sentences, without what a harness wraps around a problem."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from string import punctuation

from logictrack_vllm.english.lines import Line, read_lines
from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.english.words import pattern, stems, words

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
class Sentence:
    """Compared by identity, since a message may say one thing twice."""

    text: str
    line: Line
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


def boilerplate(found: Sequence[Sentence]) -> list[Sentence]:
    """Stock lines such as "Put your final answer in \\boxed{}".

    One word about the world makes a line none, and so does a topic that the rest takes up.
    """

    def is_stock(each: Sentence) -> bool:
        said = set(words(each.text))
        leads_in = each.leads_in and each is not found[-1]
        denies = bool(said & {"false", "no"}) and not said & {"true", "yes"}
        return is_about_the_reply(each.text) and not (leads_in or denies)

    stock = set(filter(is_stock, found))
    topics = _NAMES_THE_REPLY & stems(" ".join(each.text for each in found if each not in stock))
    return [each for each in found if each in stock and topics.isdisjoint(words(each.text))]


def sentences(text: str) -> Iterator[Sentence]:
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
                yield Sentence(sentence, line, pending or listing)
                pending = None


def with_lists_joined(found: Sequence[Sentence]) -> Iterator[Sentence]:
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
