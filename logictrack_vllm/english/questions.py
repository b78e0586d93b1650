"""Which sentences ask something, and the statement that a plain yes-or-no question stands for.

Any other question is left as it is, for the model reader.
"""

import re
from collections.abc import Sequence

from logictrack_vllm.english.inflection import third_person
from logictrack_vllm.english.tokens import (
    AUXILIARY,
    DETERMINER,
    FUNCTION_WORD,
    PREPOSITION,
    WH_WORD,
    as_sentence,
    pattern,
)

_OPENS = rf"(?:^|[,:;]\s|\b(?:so|and)\s)(?:{AUXILIARY}|{WH_WORD})(?:n'?t)?\s"
_MAY_ASK = pattern(
    rf"""{_OPENS}.*[^.!]$ | ^(?:is|are|does|did|can|how|which)\s | ,\s(?:right|yes|no)\W*$
    | \b(?:whether|confirm|prove|true\sor\sfalse|yes\sor\sno|tell\sme|let\sme\sknow|wonder\w*)\b
    | \b(?:know|check|ask\w*|see|sure|work\sout|figure\sout)\s(?:if|how|what|when)\b
    | ^(?:therefore|calculate|work\sout|find)\b"""
)
_WH_QUESTION = pattern(rf"(?:^|[,:]\s)(?:so\s)?(?:(?:{PREPOSITION})\s)?(?:{WH_WORD})\b")
_SOURCE = pattern(
    r"^(?:so,?|(?:based\son|given)\sthe\s(?:above\s)?(?:information|premises|statements|above),)\s"
)
_VERDICTS = r"(?:true|valid)(?:(?:,|,?\sor)\s(?:false|unknown|uncertain|invalid)){0,2}"
_POINTER = pattern(
    rf"""(?: is\s(?:this|that|the\sfollowing|(?:this|the|the\sfollowing)\s
                   (?:statement|claim|conclusion|argument))\s{_VERDICTS}
           | true\sor\sfalse ) [?:.]*"""
)
_FRAME = pattern(rf"(?:is\sit\s{_VERDICTS}\sthat|does\sit\sfollow\sthat|{_POINTER.pattern})\s(.+)")
_WHICH_HOLDS = pattern(
    r"which\s(?:of\s(?:these|the\sfollowing)\s)?(?:(?:statement|option|claim|conclusion|one)s?\s)?"
    r"(?:(?:is|must\sbe)\s(?:true|correct)|follows)\W*"
)
_TURNING = pattern(
    r"""\b(?:false|incorrect|wrong|untrue|invalid|not|never|cannot|except|could|might|may|can
    |(?:im)?possibl[ey]|(?:un)?likely|least|best|weakens?|strengthens?|assum\w+|contradict\w*)\b|n't"""
)
_INVERTED = pattern(rf"(?:{AUXILIARY})\s")
# A yes to any of these may mean something else than that the statement holds.
_LOADED = pattern(r"\b(?:not|or|if|unless|when|could|might|possibl\w+|any\w*|ever|yet|you)\b|,\D|:")

_ONE_WORD_SUBJECT = pattern(r"i|he|she|it|we|they|there|(?:every|some)(?:one|body|thing)")
_BEFORE_NOUN = pattern(f"{DETERMINER}|all|every|each|some|no")
_SUBJECT_GOES_ON = pattern(r"of|who|whose|which|that|and|or|nor")
_PREPOSITION = pattern(PREPOSITION)
_PREDICATE_START = pattern("a|an|not")
_FINITE_VERB = pattern(rf"(?:{AUXILIARY}|\w+s)\b")
_NOT_A_LONE_VERB = pattern(
    r"""^(?!(?:f|re|(?:ap|re|com|sup|im)p)ly\b)\w+ly\b
    | ^(?:also|still|not|then|always|never|often|sometimes|even|just|now|already|both|either)\b
    | \b(?:and|or|but)\b"""
)
_LONGEST_SUBJECT = 6


def is_marked(sentence: str) -> bool:
    return sentence.rstrip("\"')!").endswith("?") or is_pointer(sentence)


def may_ask(sentence: str) -> bool:
    """It errs towards yes, since a model then has the last word."""
    return "?" in sentence or _MAY_ASK.search(sentence) is not None


def is_pointer(question: str) -> bool:
    """Whether, like "Is this valid?", it has its claim in another sentence."""
    return _POINTER.fullmatch(_SOURCE.sub("", question)) is not None


def is_open(question: str) -> bool:
    return _WH_QUESTION.search(question) is not None and not _INVERTED.match(question)


def asks_which_holds(question: str) -> bool:
    return _WHICH_HOLDS.fullmatch(_SOURCE.sub("", question)) is not None


def may_turn_round(question: str) -> bool:
    """As "Which is false?" does, which asks for another option than the one that follows."""
    return _TURNING.search(question) is not None


def statement_of(question: str, premises: Sequence[str]) -> str | None:
    """The premises serve only to show where the question's subject ends."""
    core = _SOURCE.sub("", question).rstrip("?.! ")
    if framed := _FRAME.fullmatch(core):
        return as_sentence(framed[1])
    if not _INVERTED.match(core) or _LOADED.search(core):
        return None
    return _uninverted(core, premises) or f"{core[0].upper()}{core[1:]}?"


def _uninverted(question: str, premises: Sequence[str]) -> str | None:
    """The statement for "Does Mara fly", or None if we cannot tell where the subject ends."""
    auxiliary, *rest = question.split()
    if len(rest) < 2:
        return None
    auxiliary = auxiliary.lower()
    length = _subject_length(auxiliary, rest, premises)
    if length is None or not _is_boundary(rest[:length], rest[length:]):
        return None
    if auxiliary in ("do", "does") and not _may_be_verb(rest[length]):
        return None
    return as_sentence(" ".join([*rest[:length], *_predicate(auxiliary, rest[length:])]))


def _subject_length(auxiliary: str, rest: list[str], premises: Sequence[str]) -> int | None:
    if _ONE_WORD_SUBJECT.fullmatch(rest[0]) or len(rest) == 2:
        return 1
    if known := _known_subject_length(rest, premises):
        return known
    if not FUNCTION_WORD.fullmatch(rest[0]) and rest[0][0].isupper():
        return next((index for index, word in enumerate(rest) if word[0].islower()), None)
    shortest = 2 if _BEFORE_NOUN.fullmatch(rest[0]) else 1
    if len(rest) == shortest + 1:
        return shortest
    is_copula = auxiliary in ("is", "are", "was", "were")
    return shortest if is_copula and _PREDICATE_START.fullmatch(rest[shortest]) else None


def _known_subject_length(rest: list[str], premises: Sequence[str]) -> int | None:
    """The longest opening that is the subject of a premise, and no part of a longer phrase."""
    lowered = [premise.lower() for premise in premises]
    for length in range(min(len(rest) - 1, _LONGEST_SUBJECT), 0, -1):
        subject = " ".join(rest[:length]).lower() + " "
        if any(
            text.startswith(subject) and _FINITE_VERB.match(text, len(subject)) for text in lowered
        ):
            longer = re.compile(rf"\b{re.escape(subject + rest[length].lower())}\b")
            return None if any(longer.search(text) for text in lowered) else length
    return None


def _is_boundary(subject: list[str], predicate: list[str]) -> bool:
    if not subject or _BEFORE_NOUN.fullmatch(subject[-1]) or subject[-1].endswith(("'s", "'")):
        return False
    if subject[-1].istitle() and predicate[0].istitle() and len(predicate) > 1:
        return False  # The name may go on.
    if _PREPOSITION.fullmatch(predicate[0]) and not _ONE_WORD_SUBJECT.fullmatch(subject[-1]):
        # "Is Mara in the office?" is clear, and "Is Mara in accounts eligible?" is not.
        return sum(not _BEFORE_NOUN.fullmatch(word) for word in predicate) == 2
    return not _SUBJECT_GOES_ON.fullmatch(predicate[0])


def _may_be_verb(word: str) -> bool:
    is_other_word = _BEFORE_NOUN.fullmatch(word) or _PREPOSITION.fullmatch(word)
    return word.isalpha() and word.islower() and not is_other_word


def _predicate(auxiliary: str, words: list[str]) -> list[str]:
    """Keeps "did", and "does" before anything but a lone verb, so no verb table is needed."""
    verb, *rest = words
    if auxiliary not in ("do", "does") or _NOT_A_LONE_VERB.search(" ".join(words)):
        return [auxiliary, *words]
    return [third_person(verb) if auxiliary == "does" else verb, *rest]
