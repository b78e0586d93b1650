"""Sentences that may not mean on their own what they meant in their place."""

from collections import Counter
from collections.abc import Sequence

from logictrack_vllm.english.words import AUXILIARY, pattern, words
from logictrack_vllm.reading.problem import Statement
from logictrack_vllm.reading.questions import asks, may_ask

_WARNINGS = {
    "may be a conclusion, not a premise": pattern(
        r"^(?:therefore|thus|hence|so|consequently|it\sfollows)\b"
    ),
    "may be a guess, not a premise": pattern(
        r"\b(?:i\s(?:think|guess|believe|suspect)|my\s(?:guess|answer)|maybe|probably|perhaps)\b"
    ),
    "seems to be about another sentence": pattern(
        rf"""^(?:otherwise\b | (?:this|that|these)\s(?:{AUXILIARY}|also|only|appl))
        | \b(?:following|above|previous|next|last)(?:\s\w+)?\s(?:is|are)\s(?:false|not)
        | \b(?:this|that|these|above|following|previous|first|last)\s(?:rule|statement|premise)s?\b
        | \b(?:rule|statement|premise)\s\d
        | \b(?:statements?|premises?|sentences?|of\sthese)\s(?:is|are)\s(?:false|true|not|wrong)\b
        | \bthe\sfollowing[.!]*$ | \b(?:{AUXILIARY})\s(?:too|as\swell)[.!]*$"""
    ),
    "may be an exception to another sentence": pattern(
        r"^(?:however|except|unless|or|that\ssaid)\b | \bexceptions?\b | ,\s(?:though|however)\b"
    ),
    "may limit the sentences after it": pattern(r"^(?:for|only|if|when|in|on)\b[^:,]{1,60}:\s"),
}
_GIVES_A_REASON = pattern(
    r"\b(?:so|therefore|because|since\s(?!\d)|given\sthat)\b|,\s(?:given|as)\s"
)
_CORRECTION = pattern(
    r"""^(?:actually|wait|oops|correction|(?:just\s)?kidding|wrong(?=[.!]))\b
    | \b(?:i\smeant?|scratch\sthat|i\swas\swrong)\b
    | \b(?:ignore|disregard|forget)\s(?:the\s)?(?:that|this|final|previous)\b(?!\sinstruction)"""
)
_LATER_CORRECTION = pattern(
    r"""^(?:no,|now\b) | \b(?:actually|sorry|instead|no\slonger|any\s?more|mistake|what\sif|ignore
    |forget|disregard|suppose|turns\sout|(?:new|another|different)\s(?:one|problem|puzzle))\b"""
)
_EXEMPTION = pattern(r"\b(?:exempt|excluded|waived|ineligible|not\s(?:eligible|included))(?=\W*$)")


def exemption_doubts(premises: Sequence[Statement], goals: Sequence[Statement]) -> list[str]:
    """A lone "Interns are exempt" lifts some other rule. A term that recurs stands for itself."""
    found = ((each.text, _EXEMPTION.search(each.text)) for each in premises if each.formula is None)
    said = Counter(word for each in (*premises, *goals) for word in set(words(each.text)))
    return [
        f'"{text}" may be an exception to another sentence.'
        for text, match in found
        if match and said[words(match[0])[-1]] == 1
    ]


def premise_doubts(text: str) -> list[str]:
    warnings = [warning for warning, sign in _WARNINGS.items() if sign.search(text)]
    if asks(text) or may_ask(text):
        warnings.append("may be a question, not a premise")
    return [f'"{text}" {warning}.' for warning in warnings]


def claim_doubts(text: str) -> list[str]:
    has_reason = _GIVES_A_REASON.search(text)
    return [f'The claim "{text}" may hold a premise.'] if has_reason else []


def correction_doubts(text: str, *, is_follow_up: bool) -> list[str]:
    """We keep both sides of a correction, having no way to tell which sentence it withdraws."""
    corrects = _CORRECTION.search(text) or (is_follow_up and _LATER_CORRECTION.search(text))
    return [f'"{text}" may withdraw something that was kept as a premise.'] if corrects else []
