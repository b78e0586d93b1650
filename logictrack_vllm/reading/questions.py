"""What one question asks: whether a claim holds, or something that is not a yes or a no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from logictrack_vllm.english.inversion import uninvert
from logictrack_vllm.english.words import (
    AUXILIARY,
    CONDITION,
    PREPOSITION,
    PRONOUN,
    WH_WORD,
    as_sentence,
    pattern,
)
from logictrack_vllm.reading.asides import points_at_premises, without_courtesy

_VERDICT = "true|false|unknown|uncertain|yes|no|valid|invalid|correct|right|not"
_VERDICTS = rf"(?:true|yes|valid|correct|right)(?:(?:,\s?|,?\sor\s|/)(?:{_VERDICT})){{0,2}}"
_CHOICE = rf"(?:true|yes)(?:(?:,\s?|,?\sor\s|/)(?:{_VERDICT})){{1,2}}"
_THIS = r"""(?:this|that|it|(?:the|this|that|my)\s(?:following|above|last)
    |(?:the|this|that|my)\s(?:following\s|above\s|last\s)?
        (?:statement|claim|conclusion|argument|reasoning|hypothesis|syllogism|inference))"""
_SURELY = r"(?:(?:logically|necessarily|also|then)\s)?"
_FROM_PREMISES = r"(?:\sfrom\s(?:this|that|these|the\s(?:above|premises|rules|facts)))?"
_POINTER = rf"""(?: {_CHOICE} | (?:please\s)?answer\s{_CHOICE}(?=:) | am\si\s(?:right|correct)
    | is\s{_THIS}\s{_SURELY}{_VERDICTS} | does\s{_THIS}\s{_SURELY}(?:follow|hold){_FROM_PREMISES}
    | (?:determine|decide|tell\sme)\s(?:whether|if)\s{_THIS}\sis\s{_SURELY}{_VERDICTS} )"""

# Ways of asking that wrap a statement, or point at one.
_BARE_POINTER = pattern(rf"\(?{_POINTER}[?:.)]* | (?:right|correct|valid)\?+")
_FRAME = pattern(
    rf"""(?: {_POINTER} (?:\sthat\s|\s?[:,-]\s)
    | is\sit\s(?:the\scase|(?:safe|fair|right|correct)\sto\s(?:say|conclude))\sthat\s
    | am\si\s(?:right|correct)\s(?:in\sthinking|to\sthink)\s(?:that\s)?
    | does\s(?:this|that|it)\s(?:mean|imply)\s(?:that\s)?
    | (?:can\s(?:we|i|you|one)\s(?:conclude|infer|deduce|assume)|do\syou\sthink)\s(?:that\s)?
    | (?:(?:can|could|would|do)\syou\s)? (?:please\s)?
      (?: (?:tell\sme|know|determine|decide|i\swonder|i(?:'d\slike|\swant|\sneed)\sto\sknow)
          \s(?:whether(?:\sor\snot)?|if)
        | check\swhether | prove(?:\sor\sdisprove)?\sthat )\s
    )(?!(?:anything|something|{WH_WORD}|whether|from|about)\b)(?P<clause>.+)"""
)
_TAG = pattern(
    rf"""(?P<clause>.+?)
    (?: ,\s(?:right|correct|yes|no|(?:{AUXILIARY}|ca|wo)(?:n't)?\s(?:{PRONOUN}))
      | (?:,|\s-|:)\s{_POINTER} )\?+"""
)

# What surrounds a question.
_FILLER = pattern(r"^(?:(?:so|and|now|then|but|also|therefore|(?:my|the)\squestion\sis)[,:]?\s)+")
_OPENING = pattern(rf"(?!(?:{AUXILIARY}|{WH_WORD})\b)[^,:]+[,:]\s")
_TRAILER = pattern(rf"(?:,?\sor\snot|,\s(?:then|please)|[,:]?\s\(?{_CHOICE}\)?)?[?.!]*$")
_LEAD = pattern(
    rf"""(?P<lead>.+?)(?:[,;:]|\s[-–—]|,?\sso)\s(?:then\s)?
    (?P<core>(?:{AUXILIARY}|{WH_WORD})(?:n't)?\s[^,]+)"""
)
_SUPPOSING = pattern(r"(?:if|given|assuming|suppose|supposing|since)\s(?:that\s)?(?=\S+\s)")
_GENERIC = pattern(r"\b(?:some|any)(?:one|body|thing)\b|^\w+\s(?:an?|you)\s")

# The shapes of a question.
_INVERTED = pattern(rf"(?:{AUXILIARY})\s(?!not\b|(?:is|has|was|are|can)\s)")
_NEGATIVE = pattern(r"(?:\w+n't|cannot)(?=\s)")
_IRREGULAR = {"can't": "can", "won't": "will"}
_HAS_VERB = pattern(rf"\s(?:{AUXILIARY})(?:n't)?\s")
_WH_QUESTION = pattern(rf"(?:(?:{PREPOSITION})\s)?(?:{WH_WORD})\b")
_UNMARKED = pattern(rf"(?:(?:{WH_WORD})\s)?(?:am|is|are|does|did)\s[^,]*|which\sof\s.*|[^,]*[^.!]")
_UNMARKED_WH = pattern(rf"(?:{WH_WORD})\s(?:{AUXILIARY})\s|which\s|how\sm(?:any|uch)\s")
_SECOND_QUESTION = pattern(
    rf"(?:,|\b(?:and|but|so))\s(?:(?:{AUXILIARY})\s(?:{PRONOUN}|(?-i:[A-Z]\w*))|why|how|what)\b"
)
# A word that asks, or a second verb: more than a statement with a question mark on it.
_BURIED_QUESTION = pattern(rf"\b(?:{WH_WORD})\b|\b(?:{AUXILIARY})\b.+\b(?:{AUXILIARY})\b")
_REQUEST = pattern(rf"(?:{AUXILIARY})\s(?:you|(?:we|i)\s(?:conclude|infer|deduce))\b")
_ALTERNATIVE = pattern(
    r"\bor\b(?!\s(?:more|less|fewer|older|younger|over|under|above|below|later))"
)
_INDIRECT = pattern(r"\b(?:whether|if)\b")
_EITHER = pattern(r"\beither\b")

_NEGATIVE_DOUBT = "The question is negative, so a yes could mean either answer."
_DOUBTS = {
    "The question's condition may be meant as a premise.": pattern(rf"\b(?:{CONDITION})\b"),
    _NEGATIVE_DOUBT: pattern(r"\bnot\b"),
    'It is not clear what "this" or "that" means.': pattern(r"^(?:\w+\s)?(?:this|that)\b"),
    "The question asks what is possible, and the audit what is certain.": pattern(
        r"^(?:could|might)\b|\bpossibl[ey]\b"
    ),
}


@dataclass(frozen=True)
class Meaning:
    """Without a claim the question is open. `supposed` is what it says to take as given."""

    claim: str | None = None
    supposed: str | None = None
    doubt: str | None = None


def asks(sentence: str) -> bool:
    """Whether a sentence is surely a question."""
    if sentence.rstrip("\"')!").endswith("?") or is_pointer(sentence):
        return True
    core = _core(sentence)
    return bool(_FRAME.match(core) or (core.endswith(":") and core.lower().startswith("which ")))


def may_ask(sentence: str) -> bool:
    """Whether a sentence reads as a question that lacks its mark."""
    core = _core(sentence)
    opens_like_one = _INVERTED.match(core) or _UNMARKED_WH.match(core)
    return bool(opens_like_one and _UNMARKED.fullmatch(core))


def is_pointer(sentence: str) -> bool:
    """Whether a question, such as "Is this valid?", has its claim in another sentence."""
    return _BARE_POINTER.fullmatch(_core(sentence)) is not None


def is_request(sentence: str) -> bool:
    core = _core(sentence)
    return bool(_REQUEST.match(core) and not _FRAME.match(core))


def interpret(question: str, premises: Sequence[str] = ()) -> Meaning:
    """The premises serve only to show where the question's subject ends."""
    core = _core(question)
    opens_question = _INVERTED.match(core) or _WH_QUESTION.match(core)
    if opens_question and _SECOND_QUESTION.search(core) and not _TAG.fullmatch(core):
        return Meaning()
    if framed := _FRAME.match(core) or _TAG.fullmatch(core):
        return _framed(framed, premises)
    core = _TRAILER.sub("", core, count=1)
    if not opens_question and (parts := _LEAD.fullmatch(core)):
        return _with_lead(parts["lead"], parts["core"], premises)
    return _plain_question(core, premises)


@lru_cache(maxsize=1024)  # Each test above starts from it, for every sentence.
def _core(sentence: str) -> str:
    """The sentence without an opening such as "Hi, so" or "Based on the above,"."""
    sentence = _FILLER.sub("", without_courtesy(sentence))
    opening = _OPENING.match(sentence)
    return sentence[opening.end() :] if opening and points_at_premises(opening[0]) else sentence


def _framed(frame: re.Match[str], premises: Sequence[str]) -> Meaning:
    """The clause of "Is it true that ...?" or "..., right?" is a statement already."""
    clause = _TRAILER.sub("", frame["clause"], count=1)
    if _INVERTED.match(clause) and clause[0].islower():
        return _plain_question(clause, premises)
    if not _INDIRECT.search(frame.string[: frame.start("clause")]):
        return Meaning(as_sentence(clause))
    if _offers_alternatives(clause):
        return Meaning()
    return Meaning(as_sentence(clause), doubt=_doubt(clause))


def _with_lead(lead: str, core: str, premises: Sequence[str]) -> Meaning:
    """In "If Mara is a pilot, can she fly?" the lead is a premise, and not part of the claim."""
    framed = _FRAME.match(core)
    meaning = _framed(framed, premises) if framed else _plain_question(core, premises)
    supposing = _SUPPOSING.match(lead)
    if (supposing or _HAS_VERB.search(lead)) and not _GENERIC.search(lead):
        return replace(meaning, supposed=as_sentence(lead[supposing.end() if supposing else 0 :]))
    doubt = f'"{lead}" was read as part of the claim, and may be meant as a premise.'
    return Meaning(f"{lead}, {core}?", doubt=doubt) if meaning.claim else meaning


def _plain_question(core: str, premises: Sequence[str]) -> Meaning:
    if _WH_QUESTION.match(core) or _offers_alternatives(core):
        return Meaning()
    if negative := _NEGATIVE.match(core):
        auxiliary = _IRREGULAR.get(negative[0].lower(), negative[0][: -len("n't")])
        positive = _positive_question(auxiliary + core[negative.end() :], premises)
        return replace(positive, doubt=_NEGATIVE_DOUBT)
    return _positive_question(core, premises)


def _positive_question(core: str, premises: Sequence[str]) -> Meaning:
    if _REQUEST.match(core):
        return Meaning()
    if _INVERTED.match(core):
        return Meaning(uninvert(core, premises) or f"{core}?", doubt=_doubt(core))
    if _HAS_VERB.search(core) and not _BURIED_QUESTION.search(core):
        return Meaning(as_sentence(core), doubt=_doubt(core))
    return Meaning()


def _offers_alternatives(clause: str) -> bool:
    return bool(_ALTERNATIVE.search(clause) and not _EITHER.search(clause))


def _doubt(clause: str) -> str | None:
    return next((doubt for doubt, sign in _DOUBTS.items() if sign.search(clause)), None)
