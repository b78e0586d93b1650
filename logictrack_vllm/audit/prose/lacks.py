"""Clauses that say what is not known: "we cannot tell whether …", "no premise states that …"."""

import re

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.phrases import GOAL, SURELY, phrase

THE_CLAIM = "the claim"
"""Stands for the problem's claim, where a clause says "the statement"."""

_NO = "no|not(?<!whether or not)|none|nothing|cannot|uncertain|unknown|unclear|insufficient"
_INFERS = """know|known|determined?|conclude|concluded|infer|inferred|deduce|confirm(?: or deny)?
    |prove|establish|decide|derive|assert|ascertain|verify|evaluate|sure|certain|certainty|clear
    |enough|sufficient|evidence|basis|indirect|indirectly|suggests?|suggesting|impl(?:y|ies|ying)
    |follow|lead|leads|mean|conclusions?|uncertain|unknown|unclear|insufficient"""
_SAYS = (
    r"stat(?:es?|ed|ing)|says?|saying|refers?|talks?|mention(?:s|ed|ing)?|specif(?:y|ies|ying|ied)"
)
_LINKS = r"link(?:s|ing)?|connect(?:s|ing|ions?)?|relat(?:es?|ed|ing|ions?|ionships?)"
_TEXT = r"premises?|rules?|facts?|statements?|information|indication|implications?|tells?|told"
# No word here can turn a negation round, as "doubt", "deny", "rule out" or "only" would.
_FRAME = phrase(
    rf"""(?>(?:whether or not|{_NO}|{_INFERS}|{_SAYS}|{_LINKS}|{_TEXT}|{SURELY}|we|I|us|it|there
    |this|these|them|they|is|are|do|does|have|has|can|could|would|be|to|of|the|a|an|our|any
    |anything|something|other|given|provided|available|direct|explicit|specific|specifically
    |definitive|definite|conclusively|inference|additional|logical|valid|conditional|necessarily
    |telling|gives?|provides?|indicat(?:es?|ing)|allows?|helps?|use|used|make|draw|way
    |possible(?= to)|able|involves?|for|with|from|in|on|based|see|find|alone|about|regarding|as
    |that|which|or|whether|if|between|\d+)(?: |$))++"""
)
_HINGE = phrase(
    rf"""\b(?:(?P<whether>whether(?: or not)?|(?<!that )(?<!stating )(?<!states )if(?!.*\bthen\b))
    |that|{_SAYS}|indicat(?:es?|ing)|suggest(?:s|ing)?|conclude|say|infer|confirm|
    (?P<about>about|regarding|of|on|to|involves?|determine|evaluate|verify)) """
)
_NEGATION = phrase(rf"\b(?:{_NO})\b")
_INFERRING = phrase(rf"\b(?:{_INFERS}|(?:we|I) cannot)\b")
_LITERAL = phrase(rf"\b(?:(?:direct|explicit)(?:ly)?|{_SAYS})\b")
_OF_THE_TEXT = phrase(rf"\b(?:{_TEXT}|indicate)\b")
_LINKING = phrase(rf"\b(?:{_LINKS})\b")
_ONE_PREMISE = phrase(r"\b(?:direct(?:ly)?|none of .*premises|(?:no|any) premise)\b")

_ANOTHER = phrase(r",? (?:and|or|nor) (?:that|whether|if(?!.*\bthen\b)) ")
_EITHER_WAY = phrase(r",? or not$|\b(does) or does not\b|\b(is) or is not\b")
_THE_CLAIM = phrase(
    rf"(?:the (?:truth|truthfulness|validity|truth value) of )?{GOAL}(?: is true(?: or false)?)?"
)
_GERUND = re.compile(r"(?!being )\w+(?: \w+){0,2} (?:not )?\w+ing (?!.*\bbeing\b)")
_PROPERTIES = phrase(r"(?:being )?\w+(?:(?:,|,? and| to| with) (?:being )?\w+)+")
_TIED = re.compile(r"^([A-Z]\w+|the \w+(?: \w+)?) (?:to|with|and) being ")


def lacks(text: str) -> list[tuple[Kind, str]]:
    """Empty unless it starts with listed words, of which exactly one is a negation."""
    opening = _FRAME.match(text)
    if not opening:
        return []
    if opening.end() == len(text):
        is_open = _negates(text) and _INFERRING.search(text)
        return [(Kind.OPEN, THE_CLAIM)] if is_open else []
    if _LINKING.search(opening[0]) and _negates(opening[0]):
        rest = _TIED.sub(r"\1 being ", text[opening.end() :])
        if _GERUND.match(rest):
            return [(Kind.UNMENTIONED if _LITERAL.search(opening[0]) else Kind.OPEN, rest)]
        is_literal = _ONE_PREMISE.search(opening[0]) and not _INFERRING.search(opening[0])
        if is_literal and _PROPERTIES.fullmatch(rest):
            return [(Kind.UNLINKED, rest)]
    hinges = [each for each in _HINGE.finditer(text) if each.end() <= opening.end()]
    if not hinges or not (kind := _kind(text, hinges[-1])):
        return []
    parts = _ANOTHER.split(text[hinges[-1].end() :])
    said = (_EITHER_WAY.sub(r"\1\2", part) for part in parts)
    return [(kind, THE_CLAIM if _THE_CLAIM.fullmatch(each) else each) for each in said]


def _kind(text: str, hinge: re.Match[str]) -> Kind | None:
    frame, said = text[: hinge.end()], text[hinge.end() :]
    is_gerund = _GERUND.match(said) and not re.search(r"\b(?:is|are|does|do)\b", said)
    if not _negates(frame) or (hinge["about"] and not (is_gerund or _THE_CLAIM.fullmatch(said))):
        return None
    either_way = hinge["whether"] or is_gerund or hinge["about"]
    if _INFERRING.search(frame):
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
