"""The forms of pronouns: their gender, number and case, and a name put in their place."""

import re

from logictrack_vllm.english.words import (
    AUXILIARY,
    CONJUNCTION,
    FUNCTION_WORD,
    PREPOSITION,
    pattern,
)

PRONOUN = re.compile(
    r"""\b(?P<word> [Hh](?:e|im|is|ers?) | [Ss]he | [Ii]ts? | [Tt]he(?:y|m|irs?) )
    (?P<clitic> '(?:s|re|ll|ve|d) )?\b""",
    re.VERBOSE,
)
GENDER = {"he": "m", "him": "m", "his": "m", "she": "f", "her": "f", "hers": "f"}
_POSSESSIVE = {"his", "hers", "its", "their", "theirs"}
_SPELT_OUT = {"'s": " is", "'re": " are", "'ll": " will", "'ve": " have", "'d": "'d"}
_IS_OR_HAS = pattern(r"\s(?:got|had|\w+e[dn])\b")
PLURAL = pattern(r"\b(?:people|children|staff|\w{2,}[^\Wisu]s)\b")
_COPULA = pattern(r"\b(?:is|was)\s(?:not\s)?$")
CLAUSE_START = pattern(rf"(?:^|,\s|\b(?:{CONJUNCTION})\s|^(?:{AUXILIARY})\s)$")
_BEFORE_POSSESSIVE = pattern(rf"(?:^|\b(?:{AUXILIARY}|{PREPOSITION}|{CONJUNCTION})\s)$")
_NEXT_WORD = re.compile(r" (\w+)")


def genders_in(sentence: str) -> set[str]:
    said = (pronoun["word"].lower() for pronoun in PRONOUN.finditer(sentence))
    return {GENDER[word] for word in said if word in GENDER}


def agrees(possessive: str, noun: str) -> bool:
    return (possessive == "their") == bool(PLURAL.fullmatch(noun))


def is_determiner(pronoun: re.Match[str]) -> bool:
    """Whether it is a possessive with a noun after it."""
    following = _NEXT_WORD.match(pronoun.string, pronoun.end())
    is_possessive = pronoun["word"].lower() in ("his", "her", "its", "their")
    return is_possessive and following is not None and not FUNCTION_WORD.fullmatch(following[1])


def inflect(name: str, pronoun: re.Match[str], before: str) -> str | None:
    """The antecedent in the pronoun's case, or None if the grammar does not allow it."""
    word, after = pronoun["word"].lower(), pronoun.string[pronoun.end() :]
    mentioned = name.lower() in before.lower()
    name = name if before else name[0].upper() + name[1:]
    if mentioned and is_determiner(pronoun) and _COPULA.search(before):
        return None  # "Mara is his sister" is about someone else.
    if word in _POSSESSIVE:
        return f"{name}'s"
    following = _NEXT_WORD.match(after)
    if word == "her" and following and not FUNCTION_WORD.fullmatch(following[1]):
        # "Tom gave her money" could be either case.
        return f"{name}'s" if mentioned or _BEFORE_POSSESSIVE.search(before) else None
    if mentioned and word in ("him", "her", "it", "them") and not CLAUSE_START.search(before):
        return None  # "Mara likes her" is about someone else.
    clitic = pronoun["clitic"] or ""
    return name + (clitic if _IS_OR_HAS.match(after) else _SPELT_OUT.get(clitic, ""))
