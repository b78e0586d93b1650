"""What a clause says of the sentence in it: that it holds, is false, is open, or is not stated."""

import re
from collections.abc import Iterator

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.clauses import Clause, without_citations
from logictrack_vllm.audit.prose.lacks import THE_CLAIM, lacks
from logictrack_vllm.audit.prose.phrases import BY, GOAL, SOURCE, SURELY, THING, phrase

_TAIL = phrase(
    rf""",? (?:(?:according to|based on|as per) {SOURCE}|{BY} (?=.*(?:premise|information)){SOURCE}
    |as (?:\w+ly )?(?:stated|given|mentioned) {BY} {SOURCE})(?: alone)?$
    |, (?:{BY} {SOURCE}|again|either|as (?:stated|given|established)(?: above| earlier)?)$
    | (?:for (?:sure|certain)|with certainty)$"""
)
_QUOTING = phrase(r"\bas (?:\w+ly )?(?:stated|mentioned) ")

_SAID = rf"{GOAL}(?:,? (?:stating |which states )?(?:that )?(?P<said>.+?))??,?"
_SURE = rf"(?:(?:{SURELY}) )*"
_CONTRADICTS = (
    rf"(?:contradicts|is {_SURE}contradicting|is in (?:direct )?contradiction (?:with|to))"
)
_VERDICTS = {
    Kind.HOLDS: rf"true|correct|(?:in line with|supported by|confirmed by) {SOURCE}",
    Kind.DENIED: rf"false|not true|incorrect|contradicted by {SOURCE}",
    Kind.QUOTED: rf"(?:given|stated)(?: directly)? (?:in|as|by) {SOURCE}",
    Kind.OPEN: "uncertain|unknown|undetermined",
}
_RULINGS = (
    [
        (
            Kind.DENIED,
            phrase(rf"{_SAID} {_SURE}{_CONTRADICTS} (?:{SOURCE}|this)(?: and is false)?"),
        ),
    ]
    + [
        (kind, phrase(ruling))
        for kind, verdict in _VERDICTS.items()
        for ruling in (
            rf"{_SAID} {_SURE}(?:is|must be|remains) {_SURE}(?:{verdict})",
            rf"(?:making|(?:which|this) makes) {_SAID} (?:{verdict})",
        )
    ]
    + [
        (Kind.OPEN, phrase(rf"{_SAID} cannot be determined")),
        (Kind.OPEN, phrase("open: (?P<said>.+)")),
        (Kind.DENIED, phrase(r"(?P<said>\w+ is (?:not )?\w+) is false")),
        (Kind.DENIED, phrase(rf"(?:this |which |it )?{_SURE}contradict(?:s|ing) {_SAID}")),
        (Kind.DENIED, phrase("it is (?:false|not true|not the case) that (?P<said>.+)")),
        (Kind.HOLDS, phrase(rf"(?:this|which) {_SURE}(?:confirms|supports|matches) {_SAID}")),
        (Kind.QUOTED, phrase(rf"(?P<said>this) is {_SURE}(?:{_VERDICTS[Kind.QUOTED]})")),
        (Kind.POSSIBLE, phrase("it is possible that (?P<said>.+)")),
    ]
)
_ASIDE = phrase(
    rf"""(?P<subject>{THING})(?:, | \()
    (?:(?:who|which) (?P<aside>[^,()]+)|being (?P<being>[^,()]+))[,)] (?P<rest>.+)"""
)
_LAST_ASIDE = phrase(
    rf"""(?P<main>{THING} \w+s (?P<object>the \w+(?: \w+)?)), which (?P<aside>is \w+)"""
)


def framed(clause: Clause) -> Iterator[tuple[Kind, str]]:
    text, quoted = without_citations(clause.text).strip(" ,"), clause.quoted
    while not (ruling := _ruling(text)) and (tail := _TAIL.search(text)):
        text, quoted = text[: tail.start()], quoted or bool(_QUOTING.search(tail[0]))
    if ruling:
        yield ruling
        return
    if unknown := lacks(text):
        yield from unknown
        return
    for part in re.split(",? and that ", text):
        kind = Kind.QUOTED if quoted else Kind.HOLDS
        yield from ((kind, each) for each in _unnested(_TAIL.sub("", part)))


def _ruling(text: str) -> tuple[Kind, str] | None:
    matches = ((kind, ruling.fullmatch(text)) for kind, ruling in _RULINGS)
    return next(((kind, match["said"] or THE_CLAIM) for kind, match in matches if match), None)


def _unnested(text: str) -> tuple[str, ...]:
    """ "Dave, who is red, is nice" says two things. Of "all dogs, which bark," we cannot tell."""
    if last := _LAST_ASIDE.fullmatch(text):
        return last["main"], f"{last['object']} {last['aside']}"
    match = _ASIDE.fullmatch(text)
    if not match or not re.fullmatch(r"[Tt]he .*[^s]|[A-Z]\w*[^s]", match["subject"]):
        return (text,)
    aside = match["aside"] or f"is {match['being']}"
    return f"{match['subject']} {aside}", f"{match['subject']} {match['rest']}"
