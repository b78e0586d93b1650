"""Cutting a sentence at "because", "so" and "but", and taking off words such as "we know that"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from logictrack_vllm.audit.prose.lacks import is_frame
from logictrack_vllm.audit.prose.phrases import (
    BY,
    CITATION,
    ORDINALS,
    SAYS,
    SOURCE,
    SURELY,
    cited,
    phrase,
)
from logictrack_vllm.english.words import AUXILIARY


class Link(Enum):
    """How a clause is joined to the one before it."""

    AND = auto()
    SO = auto()
    BECAUSE = auto()


@dataclass(frozen=True)
class Clause:
    """A `quoted` one is put in the mouth of a premise."""

    text: str
    link: Link
    cited: tuple[str, ...] = ()
    quoted: bool = False
    assuming: tuple[str, ...] = ()


_THAT = r"""(?: that\b,?|(?: the following)?[:,]
    |(?! (?:no|nothing|not|whether|about|of|for|anything|this|that)\b)) """
_WE_KNOW = rf"""(?:(?:we|I|one)(?: (?:can|do|{SURELY}))* (?:know|see|conclude|infer|deduce|say
    |find|learn|derive|determine|confirm|establish|get|are (?:also )?(?:told|given)|have(?= that)
    |have (?:already )?(?:established|shown|concluded|determined))
    |it(?: (?:{SURELY}))* (?:follows|(?:is|can be)(?: (?:{SURELY}))* (?:given|stated|known|clear
    |true|inferred|concluded|deduced|established))
    |(?:this|that|which|it)(?: (?:{SURELY}))* (?:would mean|means|implies|shows|confirms
    |indicates|tells us|suggests|supports(?= that))
    |(?:this|which) (?:leads|allows) us to (?:infer|conclude|deduce|the conclusion)
    |we(?: (?:can|{SURELY}))* (?:use|apply) (?:{SOURCE}|this) to (?:infer|conclude|deduce)
    |meaning|implying
    |{SOURCE}(?: (?:{SURELY}))* (?:impl(?:y|ies)|means?|shows?|indicates?|confirms?
    |suggests?))
    (?: (?:{SURELY}))?(?: {BY} {SOURCE}|, {BY} {SOURCE},(?= that)| from this)?{_THAT}"""
_WHICH_SAYS = rf"(?:,? (?:(?:which|that) )?(?:(?:{SURELY}) )?(?:{SAYS}){_THAT}| that |(?<!\d): )"

_CONNECTIVE = phrase(
    r"""(?:so|therefore|thus|hence|consequently|then|next|finally|lastly|firstly|secondly
    |now(?! that)|also|and|but|however|yet|furthermore|moreover|additionally|similarly|likewise
    |in addition|specifically|for example|following that|in turn|again|on the other hand
    |as such|as a result|in conclusion|in summary
    |in (?:either case|both cases)|either way|(?:first|second|third|further)(?=,)
    |(?:conclusion|summary|deduction|inference)(?=:))[,:]? """
)
_REASON = phrase(
    r"""(?:since|because(?! of)|as(?! (?:a|an|per|for|long|soon)\b)|(?:given|considering|now) that
    |knowing(?: that)?) """
)
_QUOTE_AS_REASON = phrase(rf"(?:{BY}|due to) {SOURCE}{_WHICH_SAYS}")
_QUOTE = phrase(
    rf"""(?:there is|we(?: also| do| then| can| now)* (?:have|use|apply))(?: also)? {SOURCE}
    {_WHICH_SAYS}
    |(?:{SOURCE}|it)(?: (?:{SURELY}))* (?:{SAYS}){_THAT}|(?:{SOURCE}|given): """
)
_OPENING = phrase(rf"(?:{CITATION})(?:[,:] | (?=we |it |if |all ))|{_WE_KNOW}")
_ASSUMING = phrase(r"assuming (?:that )?(?P<assumed>[^:]+(?=:)|[^,]+)[:,] ")
_TOLD = phrase(rf"\b(?:told|stated|(?:are|is|as)(?: (?:{SURELY}))* given)\b(?! above| earlier)")
_FACT = phrase(r"\bfacts?\b")

_FRAME = rf"""we|it is|there (?:is|are)|this|none of|no premise|nothing in|since|because|given
    |{BY} {SOURCE}|{SOURCE}|the (?:statement|conclusion)"""
_CLAUSE = rf"(?=[^,]*\w (?:{AUXILIARY}|cannot|(?-i:[a-z]+s) \w+)\b)"
_RULE = rf"(?:all|every|each) {_CLAUSE}|(?:(?!and |that )\w+,? ){{1,4}}(?:things|people) are "
_BOUNDARY = phrase(
    rf"""(?P<SO>(?:[,;]|,? and,?) (?:so|therefore|thus|hence|consequently|by extension),?
        [ ](?!that\b|whether\b)
        | so (?=we )| (?=which means )
        |, (?={_WE_KNOW}|making |which makes |(?:which (?:directly )?)?contradict
        |which (?:is the opposite|confirms|supports|meets|satisfies|fulfill?s)))
    |(?P<BECAUSE>(?<! that),? (?:because(?! of)|(?<!information )given that) |(?:, since )
        |, as (?!{SOURCE}|per |well ){_CLAUSE}|(?<! that) since {_CLAUSE}
        |(?<!conditions)(?<!condition),? (?=(?:{BY}|due to) {SOURCE}{_WHICH_SAYS}))
    |(?P<AND>; |,? (?:and|but),? (?=(?:{_FRAME}|if)\b)
        |, (?:and|but|while|however,) (?!that |(?:therefore |thus )?whether ){_CLAUSE}
        |,? but (?=that (?:alone )?does not)
        |, (?=which (?:alone )?does not)
        |,? and (?={_RULE}))
    |(?P<comma>, (?!and |or |but |which is ))"""
)
_INSERTED = phrase(
    rf""",(?: (?:{CITATION}),)+| \((?:{CITATION}|{SOURCE}|given|\d{{1,3}})\)
    |(?<=then),? (?:{CITATION}),| \(which we (?:already )?(?:know|knew)\)"""
)
_THEN_WE_KNOW = phrase(rf"(?:,? then,?|,) (?:{_WE_KNOW})")
_IF = phrase(r"\b(?:if|when|whenever)\b")
_VERB = phrase(rf"\w (?:{AUXILIARY}|cannot|\w+s) ")
_ADJECTIVE = phrase(r"\b(?:all|that) \w+$")
_IS_LISTING = phrase(r"\bis (?:both )?(?:(?:not )?\w+, )*(?:not )?\w+$")
_LIST_GOES_ON = phrase(r"(?:not )?\w+(?:, (?:not )?\w+)*,? and (?:not )?\w+, ")
_PERFECT = phrase(r"\b(?:has|have|had)\b")


def clauses(sentence: str) -> Iterator[Clause]:
    rest, link, in_reason = sentence, Link.AND, False
    while rest:
        opening = _Opening(rest)
        in_reason |= opening.is_reason and link is not Link.BECAUSE
        # In "A, so since B, C", A is a reason for C, and not for B.
        link = Link.AND if opening.is_reason and link is Link.SO else link
        text, after, next_link = _cut(opening.rest, in_reason)
        if in_reason and _QUOTE_AS_REASON.match(after) and next_link is Link.BECAUSE:
            # In "since A, by the rule that R, C", the rule is a reason for C, and not for A.
            next_link = Link.AND
        said = rest[: len(rest) - len(after)]
        quoted = opening.quotes or text.endswith("(given)")
        yield Clause(text, link, cited(said), quoted, opening.assumed)
        rest, link, in_reason = after, next_link, in_reason and next_link is not Link.SO


def without_citations(text: str) -> str:
    text = _INSERTED.sub(lambda match: "," if match[0].startswith(",") else "", text)
    return _THEN_WE_KNOW.sub(" then ", text) if _IF.match(text) else text


class _Opening:
    """The words before a clause that only say where it comes from."""

    def __init__(self, text: str) -> None:
        self.rest = text
        self.is_reason = self.quotes = False
        self.assumed: tuple[str, ...] = ()
        while self._take():
            pass

    def _take(self) -> bool:
        if match := _QUOTE_AS_REASON.match(self.rest):
            self.is_reason, self.quotes = True, not _FACT.search(match[0])
        elif match := _QUOTE.match(self.rest):
            self.quotes = True
        elif match := _CONNECTIVE.match(self.rest) or _OPENING.match(self.rest):
            self.quotes |= bool(_TOLD.search(match[0]))
        elif match := _REASON.match(self.rest):
            self.is_reason = True
        elif match := _ASSUMING.match(self.rest):
            self.assumed += tuple(match["assumed"].split("; "))
        else:
            return False
        self.rest = self.rest[match.end() :]
        return True


def _cut(text: str, in_reason: bool) -> tuple[str, str, Link]:
    """The first clause, and what follows it. After "since", a bare comma ends the reason."""
    for boundary in _BOUNDARY.finditer(text):
        before, after = text[: boundary.start()], text[boundary.end() :]
        if _goes_on(without_citations(f"{before},").rstrip(","), boundary[0]):
            continue
        if boundary.lastgroup != "comma":
            return before, after, Link[str(boundary.lastgroup)]
        if _IS_LISTING.search(before) and _LIST_GOES_ON.match(after):
            continue
        if after.startswith("then ") and _IF.search(before):
            continue
        if in_reason and _is_whole(before) and _is_whole(without_citations(f", {after}")):
            return before, after, Link.SO
    return text, "", Link.AND


def _goes_on(text: str, boundary: str) -> bool:
    """Whether what looks like a boundary lies inside a clause."""
    match boundary:
        case " " if is_frame(text):
            return True
        case " since " if _PERFECT.search(text):
            return True
        case " and " if _ADJECTIVE.search(text):
            return True
        case " and " | ", and " if not _VERB.search(text) or text.endswith(tuple(ORDINALS)):
            return True
    return _awaits_consequence(text)


def _awaits_consequence(text: str) -> bool:
    """Cut there, "if A, we know B" would assert B."""
    if not _IF.match(text):
        return False
    if re.search(r"\bthen,?$", text):
        return True
    _, comma, tail = text.rpartition(", ")
    return not re.search(r"\bthen\b", text) and not (comma and _is_whole(tail))


def _is_whole(text: str) -> bool:
    """Tells a clause from the start of a list, as in "all big, red things" or "Bo is big, red"."""
    parts = [part.split() for part in text.strip(", ").split(", ")]
    return len(parts[0]) > 2 or len(parts[-1]) > 2
