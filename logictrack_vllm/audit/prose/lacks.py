"""Clauses that say what is not known: "we cannot tell whether …", "no premise states that …"."""

import re
from collections.abc import Iterable

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.phrases import GOAL, NAME, SURELY, alternatives, phrase

THE_CLAIM = "the claim"
"""Stands for the problem's claim, where a clause says "the statement"."""

_NO = "no|not(?<!whether or not)|none|nothing|cannot|uncertain|unknown|unclear|insufficient"
_BOTH_WAYS = r"""(?:confirm|support|prove)\w* or (?:deny|denie|refute|contradict|disprove)[sd]?"""
_INFERS = rf"""{_BOTH_WAYS}|know|known|determined?|conclude|concluded|infer|inferred|deduce
    |confirms?|supports?|reason to believe|(?:to|be) (?:say|stated?)
    |prove|establish(?:es|ed)?|decide|derived?
    |assert|ascertain|verify|evaluate|sure|certain|certainty|clear
    |enough|sufficient|evidence|basis|indirect|indirectly|suggests?|suggesting|impl(?:y|ies|ying)
    |follow|lead|leads|mean|conclusions?|uncertain|unknown|unclear|insufficient"""
_SAYS = (
    r"stat(?:es?|ed|ing)|says?|saying|refers?|talks?|mention(?:s|ed|ing)?|specif(?:y|ies|ying|ied)"
)
_LINKS = r"link(?:s|ing)?|connect(?:s|ing|ions?)?|(?:cor)?relat(?:es?|ed|ing|ions?|ionships?)"
_TRAITS = "(?:attributes|qualities|properties|characteristics|traits)"
_TEXT = r"premises?|rules?|facts?|statements?|information|indication|implications?|tells?|told"
# No word here can turn a negation round, as "doubt", "deny", "rule out" or "only" would.
_FRAME = phrase(
    rf"""(?>(?:whether or not|{_NO}|{_INFERS}|{_SAYS}|{_LINKS}|{_TEXT}|{SURELY}|we|I|us|it|there
    |this|these|them|they|is|are|do|does|have|has|can|could|would|be|to|of|the|a|an|our|any
    |anything|something|other|given|provided|available|direct|explicit|specific|specifically
    |definitive|definite|conclusively|inference|additional|logical|valid|conditional|necessarily
    |telling|gives?|provides?|indicat(?:es?|ing)|allows?|helps?|use|used|make|draw|way
    |possible(?= to)|able|involves?|for|with|from|in|on|based|see|find|alone|about|regarding|as
    |judge?ment|chain|logic|apply|conditions?|under|contains?|remains|more|pieces?|deductions?|{_TRAITS}
    |that|which|or|whether|if|between|\d+)(?: |$))++"""
)
_HINGE = phrase(
    rf"""\b(?:(?P<whether>whether(?: or not)?|(?<!that )(?<!stating )(?<!states )if(?!.*\bthen\b))
    |that|under which|{_SAYS}|indicat(?:es?|ing)|suggest(?:s|ing)?|conclude|say|infer
    |confirms?|establish(?:es)?|mean|imply|tell(?:s|ing)? us
    |(?P<about>about|regarding|of|on|to|involves?|determine|evaluate|verify|know)) """
)
_NEGATION = phrase(rf"\b(?:{_NO})\b")
_INFERRING = phrase(rf"\b(?:{_INFERS}|(?:we|I) cannot)\b")
_LITERAL = phrase(rf"\b(?:(?:direct|explicit)(?:ly)?|{_SAYS})\b")
_OF_THE_TEXT = phrase(rf"\b(?:{_TEXT}|indicate)\b")
_LINKING = phrase(rf"\b(?:{_LINKS})\b")
_ONE_PREMISE = phrase(r"\b(?:direct(?:ly)?|none of .*premises|(?:no|any) premise)\b")

_WHETHER = r"(?:that|whether|if(?!.*\bthen\b))"
_GROUND = phrase(rf"""(?:even )?(?:(?:if \w+ has|having) )?any (?:other )?
    (?:premises?|rules?|information|quality|{_TRAITS}) that (?:can|could|would|might)
    [ ](?:impl(?:y|ies)|suggest|indicate|lead(?: us)? to(?: conclude)?)(?: that)?""")
_ANOTHER = phrase(
    rf""",? (?:(?:and|or|nor)(?: even| therefore)? {_WHETHER}
    |let alone(?: whether)?|or {_GROUND.pattern}
    |(?:especially|such as)(?: regarding| about)? whether) |, whether """
)
_EITHER_PROPERTY = phrase(
    rf"""(?P<start>(?:{NAME}|he|she|it) (?:is|being) )
    (?P<list>\w+(?:(?:,|,? or) (?:not )?\w+)*,? or (?:not )?\w+)"""
)
_EITHER_WAY = phrase(r",? or not$|\b(does|is) or \1 not\b|\b(\w+) or not \2\b")
_THE_CLAIM = phrase(
    rf"(?:the (?:truth|truthfulness|validity|truth value) of )?{GOAL}(?: is true(?: or false)?)?"
)
_GERUND = re.compile(r"(?!being )\w+(?: \w+){0,2} (?:not )?\w+ing (?!.*\bbeing\b)")
_PROPERTY = r"(?:not )?(?:being )?(?:not )?(?-i:[a-z]+)"
_PROPERTIES = rf"(?:either )?{_PROPERTY}(?:(?:,|,? or|,? and(?=.* (?:to|with) )) {_PROPERTY})*"
_SIDES = phrase(rf"({_PROPERTIES}),? (?:and|to|with) ({_PROPERTIES})")
_LISTING = phrase(r"\b(?:being|not|either|or|and)\b")
_MORE = phrase(r"\b(?:other|more|further|additional)\b")
_OTHER_TRAITS = rf"'s other {_TRAITS}(?: or {_TRAITS})?"
_ALL_OF = phrase(rf"(?P<who>{NAME})(?P<other>{_OTHER_TRAITS})?")
_OWNED = phrase(rf"(?P<who>{NAME}(?='s)|his|her)(?:'s)? (?P<nouns>\w+(?:(?:, \w+)*,? or \w+)?)")
_OF_SOMEONE = phrase(rf"^the (?!truth|validity)(\w+) of ({NAME})$")
_ABOUT_SOMEONE = phrase(
    rf"""(?<=information) about (?P<who>{NAME})(?:{_OTHER_TRAITS})?
    (?P<to> to (?:\w+ly )?\w+ (?:whether|if|that) )(?P<pronoun>(?:he|she|it)\b)?"""
)
_TIED = re.compile(r"^([A-Z]\w+|the \w+(?: \w+)?) (?:to|with|and) being ")


def lacks(text: str) -> list[tuple[Kind, str]]:
    """Empty unless it starts with listed words, of which exactly one is a negation."""
    text = _ABOUT_SOMEONE.sub(_about_nobody, text)
    opening = _FRAME.match(text)
    if not opening or not _negates(opening[0]):
        return []
    frame, rest = opening[0], text[opening.end() :]
    if not rest:
        return _of_the_claim(frame)
    if _LINKING.search(frame) and (links := _links(frame, rest)):
        return links
    hinges = [each for each in _HINGE.finditer(text) if each.end() <= opening.end()]
    if not hinges or not _negates(frame := text[: hinges[-1].end()]):
        return []
    said = text[len(frame) :]
    first, *more = (_EITHER_WAY.sub(r"\1\2", each) for each in _ANOTHER.split(said))
    if topic := _topic(frame, first):
        return [*topic, *_each(Kind.OPEN, more)]
    kind = _kind(frame, first, hinges[-1], said)
    return _each(kind, [first, *more]) if kind else []


def _of_the_claim(frame: str) -> list[tuple[Kind, str]]:
    """A clause such as "we cannot tell" names nothing else."""
    if not _INFERRING.search(frame) or re.search(f"{_TRAITS}|condition|apply", frame):
        return []
    is_one_way = re.search("support|derived", frame) and not re.search(_BOTH_WAYS, frame)
    return [(Kind.UNPROVABLE if is_one_way else Kind.OPEN, THE_CLAIM)]


def _each(kind: Kind, parts: Iterable[str]) -> list[tuple[Kind, str]]:
    """Not to know whether Bo is "big or red" is to know neither. Not to prove it is less."""
    said = []
    for part in parts:
        listed = kind in (Kind.OPEN, Kind.UNMENTIONED) and _EITHER_PROPERTY.fullmatch(part)
        if _THE_CLAIM.fullmatch(part):
            said.append(THE_CLAIM)
        elif listed:
            said += [listed["start"] + each for each in alternatives(listed["list"])]
        else:
            said.append(part)
    return [(kind, each) for each in said]


def _about_nobody(match: re.Match[str]) -> str:
    """Too little is known of Bo to tell whether he is big, if that is open."""
    return f"{match['to']}{match['who'] if match['pronoun'] else ''}"


def _links(frame: str, rest: str) -> list[tuple[Kind, str]]:
    """A claim for each pair of properties that are said to have no link."""
    rest = _TIED.sub(r"\1 being ", rest)
    if (sides := _SIDES.fullmatch(rest)) and "indirect" not in frame:
        is_literal = _ONE_PREMISE.search(frame) and not _INFERRING.search(frame)
        left, right = (re.findall(r"\w+", _LISTING.sub("", side)) for side in sides.groups())
        kind = Kind.UNLINKED if is_literal else Kind.UNRELATED
        return [(kind, f"{one} and {other}") for one in left for other in right]
    if _GERUND.match(rest):
        said = _EITHER_WAY.sub(r"\1\2", rest)
        return [(Kind.UNMENTIONED if _LITERAL.search(frame) else Kind.OPEN, said)]
    return []


def _topic(frame: str, said: str) -> list[tuple[Kind, str]]:
    """What is said of "Bo" or "Bo's colour", which are no sentences."""
    if not any(each.search(frame) for each in (_INFERRING, _LITERAL, _OF_THE_TEXT)):
        return []
    said = _OF_SOMEONE.sub(r"\2's \1", said)
    if (whole := _ALL_OF.fullmatch(said)) and (whole["other"] or _MORE.search(frame)):
        # A rule may mention Bo, and settle nothing.
        is_literal = re.search(_SAYS, frame)
        return [] if is_literal or _THE_CLAIM.fullmatch(said) else [(Kind.EXHAUSTED, whole["who"])]
    if owned := _OWNED.fullmatch(said):
        nouns = alternatives(owned["nouns"])
        return [(Kind.SILENT, f"{owned['who']}'s {noun}") for noun in nouns]
    return []


def _kind(frame: str, said: str, hinge: re.Match[str], whole: str) -> Kind | None:
    is_gerund = _GERUND.match(said) and not re.search(r"\b(?:is|are|does|do)\b", said)
    if hinge["about"] and not (is_gerund or _THE_CLAIM.fullmatch(said)):
        return None
    is_asked = hinge["whether"] or hinge["about"] or is_gerund or _EITHER_WAY.search(whole)
    either_way = is_asked or re.search(_BOTH_WAYS, frame)
    if _GROUND.search(whole) or _INFERRING.search(frame):
        return Kind.OPEN if either_way else Kind.UNPROVABLE
    if _LITERAL.search(frame):
        return Kind.UNMENTIONED if either_way else Kind.UNSTATED
    if _OF_THE_TEXT.search(frame):
        return Kind.OPEN if either_way else Kind.UNPROVABLE
    return None


def _negates(frame: str) -> bool:
    """ "There is no way that …" denies, and so is not one of these."""
    return len(_NEGATION.findall(frame)) == 1 and not re.search(r"\b(?:way|be) that\b", frame)


def is_frame(text: str) -> bool:
    """Whether a clause has said nothing yet but that something is not known."""
    return bool(_FRAME.fullmatch(text) and _NEGATION.search(text))
