"""The little English that reading needs: closed classes of words, and ways to use them."""

import re
import unicodedata
from functools import lru_cache

AUXILIARY = (
    "am|is|are|was|were|do|does|did|has|have|had|can|could|may|might|must|shall|should|will|would"
)
DETERMINER = "a|an|the|this|that|these|those|my|our|your|his|her|its|their"
QUANTIFIER = r"all|any|each|every|no|some|none|whoever|(?:any|every|some|no)(?:one|body|thing)"
PREPOSITION = (
    "about|after|as|at|before|by|during|for|from|in|into|of|on|over|than|to|under|with|without"
)
CONJUNCTION = (
    "and|or|nor|but|if|unless|when|whenever|while|because|then|so|either|neither|both|whether"
)
PRONOUN = "i|you|he|she|it|we|they|me|him|us|them|there"
WH_WORD = "who|whom|whose|what|which|where|when|why|how"
TITLE = "dr|mr|mrs|ms|mx|prof|st|rev|capt|sgt|lt"


def pattern(source: str) -> re.Pattern[str]:
    """A verbose regex that ignores case. A space is written `\\s`."""
    return re.compile(source, re.IGNORECASE | re.VERBOSE)


FUNCTION_WORD = pattern(
    f"""{AUXILIARY}|{DETERMINER}|{QUANTIFIER}|{PREPOSITION}|{CONJUNCTION}|{PRONOUN}|{WH_WORD}
    |be|been|not|only|also|here|now|therefore|thus|hence"""
)
_WORD = re.compile(r"[^\W_]+")
_WORD_BREAK = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_CLITIC = pattern(r"(?<=\w)'(?:s|m|d|re|ve|ll)\b | n't\b")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|e[sd]|[sey])$")


def words(text: str) -> list[str]:
    return _WORD.findall(_CLITIC.sub("", plain(text)).lower())


@lru_cache(maxsize=16_384)
def symbol_words(name: str) -> tuple[str, ...]:
    """The words of a snake_case or CamelCase name, in lower case unless they are acronyms."""
    parts = [part for part in _WORD_BREAK.split(name) if part] or [name]
    return tuple(part if part.isupper() and len(part) > 1 else part.lower() for part in parts)


def content_words(text: str) -> set[str]:
    return {word for word in words(text) if not FUNCTION_WORD.fullmatch(word)}


def stems(text: str) -> set[str]:
    """Rough stems of the content words, for telling whether two sentences share a topic."""
    return {_ENDING.sub("", word) for word in content_words(text)}


def plain(text: str) -> str:
    """The text with straight quotes, and every character in its place."""
    return text.replace("’", "'").replace("‘", "'").replace("“", '"').replace("”", '"')


def unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFD", text))


def as_sentence(clause: str) -> str:
    clause = clause.strip(" ,;:.?!")
    if clause[:1] == clause[-1:] == '"' and clause.count('"') == 2:
        return as_sentence(clause[1:-1])
    return f"{clause[:1].upper()}{clause[1:]}."
