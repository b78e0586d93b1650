"""The subject of a sentence or a clause, which is what a pronoun in it most often means."""

import re

from logictrack_vllm.english.words import (
    CONDITION,
    CONJUNCTION,
    DETERMINER,
    PREPOSITION,
    PRONOUN,
    QUANTIFIER,
    WH_WORD,
    pattern,
    words,
)
from logictrack_vllm.reading.people import EITHER_NUMBER, NAME, SINGULAR_VERB, may_be_name

_OPENING = re.compile(
    rf"""(?: (?i:{CONDITION}|either|for|it\sis\s(?:not\s)?(?:true|the\scase)\sthat) \s )*
    (?P<name>{NAME}) (?: (?P<topic>,\s) | \s(?:(?:either|neither|both|also|never|often|\w+ly)\s)*
    (?: (?P<singular>{SINGULAR_VERB}) | (?!and\b|or\b){EITHER_NUMBER} ) )""",
    re.VERBOSE,
)
_ASIDE = pattern(r"\s\(but\snot\s[^)]*\)|,\sbut\snot\sboth")
_OTHER_CLAUSE = rf"""\b(?:that|then|because|while|{CONDITION}|{WH_WORD})\b | [;:]
    | (?:,|\b(?:and|or|but))\s(?:{DETERMINER}|{QUANTIFIER}|{PRONOUN}|people|others)\b"""
_LEAVES_THE_CLAUSE = pattern(
    rf"{_OTHER_CLAUSE} | (?:,|\b(?:and|or|but|is|was|not|says|thinks|believes))\s$"
)
_VERB = pattern(
    r"""(?:^|\b(?:and|n?or)(?=\s(?:\w+s|can|will)\s)) \s*
    (?:(?:either|neither|both|also|never|often|\w+ly)\s)*
    (?: (?:is|was)\s(?:(?:not|\w+ly)\s)*(?:an?\s)?[\w-]+ | (?:does|did|can|will)\s(?:not\s)?\w+
      | \w+ )"""
)
_ADVERB = pattern(r"\b(?:(?!family|supply|assembly|fly)\w+ly|well|fast|hard)\b")
_PHRASE_END = pattern(rf",|\b(?:{CONJUNCTION}|{PREPOSITION})\b")
_REPORTS = pattern(r"\b(?:say|said|ask|wonder|know|knew|check|think|believe|see|tell|told)\w*\s")
_SUPPOSES = pattern(rf"\b(?:{CONDITION}|either)\b|^for\b")
_BEFORE_NEXT_CLAUSE = pattern(r"(?:,|\b(?:if|unless|then|and|or|but|either|does|is))\s$")
_BEFORE_SUBJECT = pattern(rf"(?:^|[,:]\s|\b(?:{CONJUNCTION}|that)\s)$")


def named_subject(opening: str) -> str | None:
    """The one name that a sentence starts by speaking of: "Jo" in "If Jo sings, then"."""
    match = _OPENING.match(opening)
    if not match or not may_be_name(match["name"].partition(" ")[0]):
        return None
    if match["topic"]:
        return match["name"] if opening.startswith("For ") else None
    # "Americans can vote" has the shape of "James can vote".
    return match["name"] if match["singular"] or not match["name"].endswith("s") else None


def is_clause_subject(name: str, before: str) -> bool:
    """Whether `name` is the subject of the clause that is under way at the end of `before`."""
    start = before.lower().rfind(f"{name.lower()} ")
    if start < 0 or not _BEFORE_SUBJECT.search(before[:start]):
        return False
    since = _ASIDE.sub("", before[start + len(name) :])
    return not _LEAVES_THE_CLAUSE.search(since)


def goes_on_about_subject(before: str) -> bool:
    """Whether the next clause is the other half of a rule. After "Jo sings and" it need not be."""
    is_reported = _REPORTS.search(before.rpartition(",")[2])
    return bool(_SUPPOSES.search(before) and _BEFORE_NEXT_CLAUSE.search(before) and not is_reported)


def objects(subject: str, opening: str) -> list[str]:
    """The last word of each phrase after the subject, bar its verbs and what it is said to be."""
    predicates = _ADVERB.sub("", _ASIDE.sub("", opening).partition(subject)[2]).split(subject)
    rest = ",".join(_VERB.sub(",", predicate) for predicate in predicates)
    return [said[-1] for said in map(words, _PHRASE_END.split(rest)) if said]
