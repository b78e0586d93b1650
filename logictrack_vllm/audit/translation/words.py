"""A sentence as words: the content that symbols spell, and the little words of logic between."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction

from logictrack_vllm.audit.translation import lexicon

_TOKEN = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?(?![\w])|\w+(?:'s\b|(?<=s)'|-(?=\w))?|[<>!]=|\S")
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,9})?")


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """In lower case, without accents."""
    content: bool
    """A symbol must spell it. The other words carry logic, or nothing."""
    capital: bool = False
    leans: bool = False
    """It means something else without the next word: "non-", "former", "Zoë's"."""

    @property
    def stem(self) -> str:
        return stem(self.text)

    @property
    def number(self) -> Fraction | None:
        return Fraction(self.text) if _NUMBER.fullmatch(self.text) else None


Words = tuple[Word, ...]


def split(sentence: str) -> Words:
    """The words of a sentence, with its contractions, numbers and comparisons spelled one way."""
    text = _unaccented(" ".join(sentence.split()))
    for pattern, replacement in lexicon.REWRITES:
        text = pattern.sub(replacement, text)
    tokens = _TOKEN.findall(text)
    padded = ["", *tokens, ""]
    return tuple(_word(*around) for around in zip(padded, tokens, padded[2:], strict=False))


def parts(name: str) -> tuple[str, ...]:
    """The words of a symbol's name, in `snake_case` or `CamelCase`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|['’]s(?![a-z])", "_", _unaccented(name))
    return tuple(part for part in spaced.lower().split("_") if part)


def stem(text: str) -> str:
    """What singular and plural, or "like" and "likes", share. It is a key, and may be no word."""
    text = lexicon.IRREGULAR.get(text, text)
    if len(text) < 3 or text in lexicon.NOT_PLURAL:
        return text
    # Both "wumpus" and "menu" must meet their plurals, so neither keeps an s.
    text = re.sub(r"(?<=u)ses?$|(?<!s)s$", "", text)
    return re.sub(r"(?:(?<=ss|ch|sh)|(?<=[xzo]))e$", "", re.sub(r"(?<=..)ie$", "y", text))


def stems(name: str) -> tuple[str, ...]:
    return tuple(map(stem, parts(name)))


def is_plural(word: Word) -> bool:
    """By its looks alone, which a verb such as "flies" shares."""
    return word.text in lexicon.IRREGULAR or bool(re.search(r"[^su]s$", word.text))


def opens_verb(word: Word) -> bool:
    """Whether it looks like the start of what is said of a singular subject."""
    known = word.text in lexicon.FINITE | lexicon.ADVERBS or word.text in lexicon.PAST.values()
    return known or bool(re.search(r"[^su]s$|[^e]ed$|ly$", word.text))


def phrases(words: Words) -> list[list[int]]:
    """The positions of each stretch of content. No symbol reaches from one into another."""
    found: list[list[int]] = [[]]
    for position, word in enumerate(words):
        if word.content:
            found[-1].append(position)
        elif word.text not in lexicon.INDEFINITE:
            found.append([])
    return [phrase for phrase in found if phrase]


def is_definite(words: Words, position: int) -> bool:
    """Whether a name starts here: after "the", or with a capital that no article precedes."""
    before = words[position - 1].text if position else ""
    return before == "the" or (words[position].capital and before not in lexicon.INDEFINITE)


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def _word(before: str, token: str, after: str) -> Word:
    text = re.sub(r"(?<=\w)(?:'s|'|-)$", "", token.lower())
    joined = text != token.lower()
    hyphenated = token.endswith("-") or before.endswith("-")
    named = token[0].isupper() and before[:1].isalpha() and (token == "A" or token[1:].isupper())
    content = bool(re.search(r"\w", text)) and (
        hyphenated or named or _is_content(before.lower(), text, after.lower())
    )
    return Word(text, content, token[0].isupper(), joined or text in lexicon.LEANING)


def _is_content(before: str, text: str, after: str) -> bool:
    if text == "not":
        # "Must not drink" is a duty of its own, and not the lack of "must drink".
        return before in lexicon.OUTSCOPES_NOT
    if text in ("every", "each", "all"):
        # "Passed every test" can be one predicate.
        return before.isalpha() and before not in lexicon.LITTLE
    if text in lexicon.PEOPLE:
        # "Kind people" are whoever is kind, but "every person" and "is a person" name a class.
        opens = before in ("", "every", "each", "all", "no", "some", "a", "is", "are", "not")
        return opens and after not in ("who", "that", "with", "without", "are", "is", "")
    return text not in lexicon.LITTLE
