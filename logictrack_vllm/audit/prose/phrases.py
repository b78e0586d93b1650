"""The words with which an argument speaks of itself. They are closed lists: what is not listed
stays in its claim, which then cannot be verified."""

import re
from collections.abc import Iterator

from logictrack_vllm.english.words import QUANTIFIER


def phrase(source: str) -> re.Pattern[str]:
    """A regex that ignores case, line breaks and indents. Other spaces count."""
    return re.compile(re.sub(r"\n *", "", source), re.IGNORECASE)


ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
    thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
_ORDINAL = rf"(?:{'|'.join(ORDINALS)}|\d{{1,3}}(?:st|nd|rd|th))"
_AND = "(?:,? and |, | & )"
_NUMBERS = rf"[#(]?\d{{1,3}}\)?(?:{_AND}[#(]?\d{{1,3}}\)?)*"
_GIVEN = "given|provided|above|stated|available|initial|original|previous|known"

_PREMISES = rf"""(?:(?:one of |both |all (?:of )?)?
    (?:the|a|an|another|this|that|these|those|our|one) )?
    (?:(?:logic|(?:general )?rules?|(?:two )?pieces?) (?:of|in) (?:the )?)?
    (?:(?:{_ORDINAL}|{_GIVEN}|two|three|last|final|next|other|same|conditional
    |general|direct)(?:{_AND}| ))*
    (?:premises?|rules?|facts?|information|context|text|passage|steps?|statements
    |statement(?= \d)|(?:(?<=st |nd |rd |th )|(?<=direct )|(?<=\ba ))statement)
    (?: {_NUMBERS})?(?: (?:{_GIVEN}|we have|again))*"""
_LINE = r"(?-i:[PS])\d{1,3}"
SOURCE = rf"(?:{_PREMISES}|{_LINE})(?:{_AND}(?:{_PREMISES}|{_LINE}))*\b"
GOAL = (
    rf"(?:the|this|our) (?:(?:{_GIVEN}) )?(?:(?:conclusion )?statement|conclusion|claim|hypothesis)"
)

BY = """(?:according to|based on|as per|per|from|by(?: using| applying)?|using|applying|given
    |following|considering|(?:by )?looking at|going back to|in)"""
CITATION = rf"""(?:{BY}|(?:by )?combining) (?:{SOURCE}|this
    |these(?: properties| conditions)?|the above)
    |because of this|by this logic
    |if we (?:consider|look at|apply|use) {SOURCE}
    |by (?:modus (?:ponens|tollens)|(?:logical )?(?:deduction|inference)|extension|implication
    |substitut(?:ion|ing)|transitivity|contraposition)
    |without (?:this|that|any|more|further|additional|other| )+information
    |as (?:\w+ly )?(?:{_GIVEN}|mentioned|established|shown)(?: {BY} {SOURCE}| above| earlier)?"""
SURELY = """also|then|now|already|therefore|thus|hence|further|indeed|clearly|directly|explicitly
    |definitely|definitively|certainly|logically|finally|actually|in fact|safely|confidently
    |again"""
SAYS = "states?|stating|says?|saying|tells? us|mentions?|specif(?:y|ies)|asserts?"

THING = r"(?:the )?\w+(?: \w+)?"
NAME = rf"(?:the \w+(?: \w+)??|(?!(?:{QUANTIFIER})\b)(?-i:[A-Z]\w+))"

_CITED = phrase(rf"\b(?:premises?|rules?|facts?|statements?) (?P<numbers>{_NUMBERS})|\bP(\d+)\b")
_COUNTED = phrase(rf"\b(?:{_ORDINAL}(?:{_AND}| ))+(?=premise|rule|statement)")


def alternatives(text: str) -> list[str]:
    """The words of "big, red or kind"."""
    return re.split(",? or |, ", text)


def cited(text: str) -> tuple[str, ...]:
    """The premises that a text names by number. Steps have no numbers that we could trust."""
    return tuple(dict.fromkeys(f"P{number}" for number in _numbers(text.lower())))


def _numbers(text: str) -> Iterator[int]:
    for match in _CITED.finditer(text):
        yield from map(int, re.findall(r"\d{1,3}", match[0]))
    for match in _COUNTED.finditer(text):
        for word in re.findall(_ORDINAL, match[0]):
            yield ORDINALS.index(word) + 1 if word in ORDINALS else int(word[:-2])
