"""What a clause says of the sentence in it: that it holds, is false, is open, or is not stated."""

import re
from collections.abc import Iterator

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.clauses import Clause, without_citations
from logictrack_vllm.audit.prose.conjuncts import conjuncts
from logictrack_vllm.audit.prose.lacks import THE_CLAIM, lacks
from logictrack_vllm.audit.prose.phrases import BY, GOAL, SOURCE, SURELY, phrase
from logictrack_vllm.audit.prose.shorthand import expanded
from logictrack_vllm.audit.prose.uses import uses

_TAIL = phrase(
    rf""",? (?:(?:according to|based on|as per) {SOURCE}|{BY} (?=.*(?:premise|information)){SOURCE}
    |as (?:\w+ly )?(?:stated|given|mentioned) {BY} {SOURCE})(?: alone)?$
    |, (?:{BY} {SOURCE}|again|either|as (?:stated|given|established)(?: above| earlier)?)$
    | (?:for (?:sure|certain)|with certainty)$"""
)
_QUOTING = phrase(r"\bas (?:\w+ly )?(?:stated|mentioned) ")

_SAID = rf"{GOAL}(?:,? (?:stating |which states )?(?:that )?(?!directly$)(?P<said>.+?))??,?"
_SURE = rf"(?:(?:{SURELY}) )*"
_CONTRADICTS = rf"""(?:contradicts|(?:is {_SURE})?contradicting|is the opposite of
    |is in (?:direct )?contradiction (?:with|to))"""
_STATED = "(?:given|stated)(?: directly| explicitly)?"
_IN_SOURCE = f"(?:in|as|by) {SOURCE}"
_VERDICTS = {
    Kind.HOLDS: rf"true|correct|(?:in line with|supported by|confirmed by) {SOURCE}",
    Kind.DENIED: rf"false|not true|incorrect|contradicted by {SOURCE}",
    Kind.QUOTED: f"{_STATED} {_IN_SOURCE}",
    Kind.OPEN: "uncertain|unknown|undetermined",
    Kind.UNPROVABLE: "not necessarily (?:true|the case)",
}
_RULINGS = [
    (kind, phrase(ruling))
    for kind, ruling in (
        (Kind.DENIED, rf"{_SAID} {_SURE}{_CONTRADICTS} (?:{SOURCE}|this)(?: and is false)?"),
        *(
            (kind, ruling)
            for kind, verdict in _VERDICTS.items()
            for ruling in (
                rf"{_SAID} {_SURE}(?:is|must be|remains) {_SURE}(?:{verdict})",
                rf"(?:making|(?:which|this) makes) {_SAID} (?:{verdict})",
            )
        ),
        (
            Kind.OPEN,
            rf"{_SAID} (?:cannot be determined|(?:may|might) or (?:may|might) not be true)",
        ),
        (Kind.OPEN, "it (?:may|might) or (?:may|might) not be (?:true|the case) that (?P<said>.+)"),
        (Kind.OPEN, "open: (?P<said>.+)"),
        (Kind.DENIED, r"(?P<said>\w+ is (?:not )?\w+) is (?:false|a false statement)"),
        (Kind.DENIED, rf"(?:this |which |it )?{_SURE}{_CONTRADICTS} {_SAID}(?: directly)?"),
        (Kind.DENIED, "it is (?:false|not true|not the case) that (?P<said>.+)"),
        (Kind.HOLDS, rf"(?:this|which) {_SURE}(?:confirms|supports|matches) {_SAID}"),
        (Kind.QUOTED, rf'(?P<said>this|"[^"]+") is {_SURE}{_STATED}(?: {_IN_SOURCE})?'),
        (Kind.HOLDS, rf"(?P<said>this) (?:is|can be) {_SURE}(?:confirmed|inferred)"),
        (Kind.DENIED, rf"(?P<said>it) is {_SURE}false"),
        (Kind.OPEN, "making (?P<said>it) uncertain"),
        (Kind.UNPROVABLE, "it is not necessarily (?:true|the case) that (?P<said>.+)"),
        (Kind.POSSIBLE, "it is (?:also |still )?possible that (?P<said>.+)"),
    )
]


def framed(clause: Clause) -> Iterator[tuple[Kind, str]]:
    text, quoted = without_citations(clause.text).strip(" ,"), clause.quoted
    while not (ruling := _ruling(text)) and (tail := _TAIL.search(text)):
        text, quoted = text[: tail.start()], quoted or bool(_QUOTING.search(tail[0]))
    if ruling:
        yield ruling
        return
    if remark := uses(text) or expanded(text) or lacks(text):
        yield from remark
        return
    for part in re.split(",? and that ", text):
        kind = Kind.QUOTED if quoted else Kind.HOLDS
        yield from ((kind, each) for each in conjuncts(_TAIL.sub("", part)))


def _ruling(text: str) -> tuple[Kind, str] | None:
    matches = ((kind, ruling.fullmatch(text)) for kind, ruling in _RULINGS)
    return next(((kind, match["said"] or THE_CLAIM) for kind, match in matches if match), None)
