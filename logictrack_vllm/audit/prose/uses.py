"""Clauses that say whether a rule applies: "this holds for Bo", "we cannot use the rule that …"."""

from logictrack_vllm.audit.prose.claims import Kind
from logictrack_vllm.audit.prose.phrases import NAME, SOURCE, SURELY, phrase

ITS_SUBJECT = "its subject"
"""Stands for whoever the chain spoke of last, where a clause names nobody."""

_SURE = rf"(?: (?:{SURELY}))*"
_NOT = r"(?P<no> (?:does|do) not| cannot)?"
_TO = rf"(?: (?:to|for|of|by|on|in) (?:(?P<who>{NAME})(?:'s case)?|him|her)| here| in this case)?"
_WHICH_SAYS = ",? (?:(?:that|which) (?:states|says) |stating )?that "
_RECITED = rf"(?:{SOURCE}|the statement){_WHICH_SAYS}(?P<quoted>.+?)"
_RULE = rf"(?:{_RECITED}|this|(?:the|this|that) (?:rule|premise|condition)|(?:rule|premise) \d+)"
_APPLIES = rf"{_SURE}{_NOT}{_SURE} (?:appl(?:y|ies)|(?:can )?be (?:applied|used))"
_CONDITIONS = r"(?:both|all|(?:(?:both|all) (?:of )?)?(?:the|these|this)) conditions?"
_USES = [
    phrase(rf"we(?P<no> cannot){_SURE} (?:use|apply) {_RULE}{_TO}(?: either)?"),
    phrase(rf"{_RULE},?{_APPLIES}{_TO}"),
    phrase(
        rf"""(?P<holds>(?:if|all) .+?)(?:, | \()which(?: we(?: already)? (?:know|established))?
        (?:{_APPLIES}| is{_SURE} (?:true|the case)(?= for)){_TO}\)?"""
    ),
    phrase(
        rf"""{_CONDITIONS}(?: (?:of|in|for) {_RULE})? (?:are|is){_SURE}
        [ ](?:met|true|satisfied|fulfilled){_TO}"""
    ),
    phrase(
        rf"""(?:we have{_SURE} (?:met|satisfied|fulfilled)
        |(?:this|which|(?P<who>{NAME})){_SURE} (?:meets|satisfies|fulfill?s)) {_CONDITIONS}
        (?: (?:of|in|for) {_RULE})?"""
    ),
]


def uses(text: str) -> list[tuple[Kind, str]]:
    """The rule, if it is recited, and then what is said of it."""
    if not (match := next(filter(None, (each.fullmatch(text) for each in _USES)), None)):
        return []
    said = match.groupdict()
    rule = [(kind, said[kind]) for kind in (Kind.QUOTED, Kind.HOLDS) if said.get(kind)]
    return [*rule, (Kind.UNMET if said.get("no") else Kind.MET, said["who"] or ITS_SUBJECT)]
