"""Clauses that stand for other sentences: "we only know that …", "being big means being red"."""

from collections.abc import Callable
from re import Match, Pattern

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.phrases import BY, NAME, SAYS, SOURCE, alternatives, phrase

_Said = list[tuple[Kind, str]]

_ONLY = phrase(
    rf"""(?:we only know|we know only|all we know is|(?P<told>{SOURCE} only (?:{SAYS})))(?: that)?
    [ ](?P<said>.+)"""
)
_ONLY_ABOUT = phrase(
    rf"""(?:the only (?:information|thing|fact)|all|what)
    (?: (?:that|we|have|know|are|is|(?P<told>given|provided)))*
    [ ]about (?P<who>{NAME})(?: {BY} {SOURCE})? is that (?:he|she|it|(?P=who)) (?P<said>.+)"""
)
_IMPLICATION = phrase(
    rf"""(?:(?P<who>{NAME}) )?being (?P<if>(?:an? )?\w+(?: and \w+)?)
    (?P<no> does not(?: necessarily| automatically)?)? (?:impl(?:y|ies)|means?)
    [ ](?:being|(?:that )?(?:(?(who)(?:he|she|it)|(?!))|(?P<subject>{NAME})) is)
    [ ](?P<then>(?:not )?(?:an? )?\w+)"""
)
_DESCRIBED = phrase(
    rf"""(?P<who>{NAME}) is(?P<no> not)? (?:described|specified|stated) (?:as(?: being)?|to be)
    [ ](?P<as>\w+(?(no)(?:(?:, \w+)*,? or \w+)?))"""
)


def _only(match: Match[str]) -> _Said:
    said = f"{match.groupdict().get('who', '')} {match['said']}".strip()
    return [(Kind.QUOTED if match["told"] else Kind.HOLDS, said), (Kind.ONLY, said)]


def _implication(match: Match[str]) -> _Said:
    who = match["who"] or match["subject"]
    condition = f"{who or 'something'} is {match['if']}"
    rule = f"if {condition} then {match['subject'] or who or 'it'} is {match['then']}"
    return [(Kind.UNPROVABLE if match["no"] else Kind.HOLDS, rule)]


def _described(match: Match[str]) -> _Said:
    kind = Kind.UNSTATED if match["no"] else Kind.QUOTED
    return [(kind, f"{match['who']} is {each}") for each in alternatives(match["as"])]


_READERS: dict[Pattern[str], Callable[[Match[str]], _Said]] = {
    _ONLY: _only,
    _ONLY_ABOUT: _only,
    _IMPLICATION: _implication,
    _DESCRIBED: _described,
}


def expanded(text: str) -> _Said:
    for form, read in _READERS.items():
        if match := form.fullmatch(text):
            return read(match)
    return []
