"""A sentence as words: the content that symbols spell, and the little words of logic between."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import takewhile

from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.rewrites import rewritten

_TOKEN = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?(?![\w-])|\w+(?:'s\b|(?<=s)'|-(?=\w))?|[<>]=|\S")
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,9})?")


@dataclass(frozen=True, eq=False)
class Word:
    """Compared by identity, which keeps a sentence cheap to hash."""

    text: str
    """In lower case, without accents. The words of a name are joined: `dr_okafor`."""
    content: bool
    """A symbol must spell it. The other words carry logic, or nothing."""
    capital: bool = False
    leans: bool = False
    """It means something else without the next word: "non-", "former", "Zoë's"."""
    name: bool = False
    hyphen: bool = False

    @cached_property
    def stem(self) -> str:
        return stem(self.text)

    @property
    def number(self) -> Fraction | None:
        return Fraction(self.text) if _NUMBER.fullmatch(self.text) else None

    @property
    def plural(self) -> bool:
        """By its looks alone, which a verb such as "flies" shares."""
        regular = self.text not in lexicon.FINITE and re.search("[^sui]s$", self.text)
        return bool(regular) or self.text in lexicon.PLURALS

    @property
    def past(self) -> bool:
        return self.text in lexicon.PAST_FORMS or bool(re.search("[^e]ed$", self.text[1:]))

    @property
    def verb(self) -> bool:
        """Whether it looks like the start of what is said of a singular subject."""
        known = self.text in lexicon.FINITE | lexicon.ADVERBS or self.past
        return not self.name and (known or bool(re.search("[^sui]s$|...ly$", self.text)))

    @property
    def counts(self) -> bool:
        """Whether a number after it is an exact amount, unlike "room 5" and "within 5 days"."""
        inflected = self.verb and not self.text.endswith("ly")
        return inflected or not self.content or self.text in ("with", "for", "of")


Words = tuple[Word, ...]


def split(sentence: str) -> Words:
    text = rewritten(_unaccented(sentence))
    tokens = _TOKEN.findall(text[:1].upper() + text[1:] if text[:1].isascii() else text)
    padded = ["", *tokens, ""]
    words = [_word(*around) for around in zip(padded, tokens, padded[2:], strict=False)]
    return tuple(_with_names(words))


def parts(symbol: str) -> tuple[str, ...]:
    """The words of a symbol's name, in `snake_case` or `CamelCase`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|['’]s(?![a-z])", "_", _unaccented(symbol))
    return tuple(part for part in spaced.lower().split("_") if part)


@lru_cache(maxsize=4096)
def stem(text: str) -> str:
    """What singular and plural, or "like" and "likes", share. It is a key, and may be no word."""
    text = lexicon.IRREGULAR.get(text, text)
    if len(text) < 3 or text in lexicon.NOT_PLURAL:
        return text
    # "Cactus" must meet "cactuses" and "menu" must meet "menus", so none of them keeps its s.
    text = re.sub(r"(?<=.u)ses?$|(?<!s)s$", "", text)
    return re.sub(r"(?:(?<=ss|ch|sh)|(?<=[xzo]))e$", "", re.sub(r"(?<=..)ie$", "y", text))


def stems(symbol: str) -> tuple[str, ...]:
    return tuple(map(stem, parts(symbol)))


def opens_class(words: Sequence[Word]) -> bool:
    """Whether the words may begin with a class and no determiner: "pilots are", "big things"."""
    for at, word in enumerate(words):
        if word.content or word.text in (",", "and", "or"):
            continue
        opening = words[:at]
        if word.text in ("is", "does") and not any(w.text in lexicon.PREPOSITIONS for w in opening):
            return False
        return word.text in lexicon.GENERIC | {"are", "do"} or any(w.plural for w in opening)
    return any(word.plural for word in words)


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def _word(before: str, token: str, after: str) -> Word:
    text = re.sub(r"(?<=\w)(?:'s|'|-)$", "", token.lower())
    hyphenated = token.endswith("-") or before.endswith("-")
    # "Plan A" and "the IT team" hold no little words.
    label = token in ("A", "IT", "WHO") and before[:1].isalpha()
    content = text[-1].isalnum() and (
        hyphenated or label or _is_content(before.lower(), text, after.lower())
    )
    leans = text != token.lower() or text in lexicon.LEANING
    capital = token[0].isupper() and bool(before or text not in lexicon.PREPOSITIONS)
    return Word(text, content, capital, leans, hyphen=token.endswith("-"))


def _is_content(before: str, text: str, after: str) -> bool:
    if text in ("not", "never"):
        # "Must not drink" is a duty of its own, and not the lack of "must drink".
        return before in lexicon.OUTSCOPES_NOT
    if text in lexicon.UNIVERSAL:
        # "Passed every test" can be one predicate.
        return before.isalpha() and before not in lexicon.LITTLE
    if text == "this":
        return after in lexicon.PERIODS
    if text in ("person", "people"):
        # "Kind people" are whoever is kind, but "every person" and "is a person" name a class.
        described = before.isalpha() and before not in lexicon.LITTLE
        narrowed = after in lexicon.RELATIVES | {"with", "without", "in", "on"} or before in (
            "the",
            "that",
        )
        return not (described or narrowed)
    return text not in lexicon.LITTLE


def _with_names(words: list[Word]) -> Iterator[Word]:
    """Join the words of each name into one, and drop its "the"."""
    at = 0
    while at < len(words):
        described = words[at].text == "the" and not _is_predicative(words, at)
        start = at + described
        end = _name_end(words, start, described)
        if end > start:
            text = "_".join(word.text for word in words[start:end])
            yield Word(text, content=True, capital=not described, name=True)
        else:
            # "Is the manager of" says no more to us than "is a manager of".
            is_article = words[at].text == "the" and not described
            yield replace(words[at], text="a") if is_article else words[at]
        at = end if end > start else at + 1


def _is_predicative(words: list[Word], at: int) -> bool:
    before = [word.text for word in words[max(at - 2, 0) : at] if word.text != "not"]
    return bool(before) and before[-1] in lexicon.COPULAS | {"was", "were", "be"}


def _name_end(words: list[Word], start: int, described: bool) -> int:
    """Where the name that starts here ends; `start` if none does."""
    if start == len(words) or not words[start].content or words[start].text in lexicon.LEANING:
        return start
    if not (described or _is_proper(words, start)):
        return start
    end = start + 1
    while end < len(words) and words[end].content and _is_title(words[end - 1], words[end]):
        end += 1
    rest = end
    while rest < len(words) and _describes(words, start, rest):
        rest += 1
    # "Flood damage is covered" is about one thing, and "Mara sang" is not.
    singular = start == 0 and rest < len(words) and words[rest].text in ("is", "has", "does")
    singular |= words[start].text in ("my", "our")
    return rest if described or singular or (end - start > 1 and words[end - 2].leans) else end


def _is_proper(words: list[Word], at: int) -> bool:
    if not words[at].capital:
        return False
    if at == 0:
        return not _opens_with_class(words)
    previous = words[at - 1]
    # "A French pilot", "every US citizen" and "is French" describe, and do not name.
    determined = previous.text in lexicon.INDEFINITE | lexicon.UNIVERSAL | {"no", "some"}
    return not (determined or _is_predicative(words, at) or (previous.capital and previous.content))


def _opens_with_class(words: list[Word]) -> bool:
    """Whether the first capital is surely no name. In "Adults can vote" it is left to the model."""
    first, *ahead = words[:4]
    subject = takewhile(lambda word: word.text != "are", ahead)
    if not ahead or ahead[0].capital or any(word.text in ("and", "or") for word in subject):
        return False
    singular = ahead[0].verb or ahead[0].text in ("is", "does", "not", "never", "either", ",")
    cues = lexicon.GENERIC | {"are", "were", "do", "have", "who", "that"}
    cued = any(word.text in cues for word in (first, *ahead)) and opens_class(words)
    # The "things" of "Ann tries new things" are no subject.
    cued &= not (
        ahead[0].plural
        and ahead[-1].text in lexicon.GENERIC
        and len(ahead) > 1
        and not first.plural
    )
    compound = first.hyphen and any(word.plural for word in ahead[:2])
    return cued or compound or (first.plural and not first.leans and not singular)


def _is_title(previous: Word, word: Word) -> bool:
    labelled = word.capital or word.number is not None
    return previous.leans or (labelled and previous.capital)


def _is_verb(words: list[Word], at: int) -> bool:
    """By its looks, or by the auxiliary before it."""
    return words[at].verb or (at > 0 and words[at - 1].text in lexicon.MODALS | {"not", "to"})


def _describes(words: list[Word], start: int, at: int) -> bool:
    """Whether the word goes on with the noun phrase that began at `start`."""
    word = words[at]
    if not word.content or word.capital or word.text in lexicon.PREPOSITIONS | lexicon.FINITE:
        return False
    # In "sees the red boxes" the verb has come already, unless a relative clause took it.
    is_object = start > 1 and _is_verb(words, start - 2)
    nested = any(earlier.text in lexicon.RELATIVES for earlier in words[:start])
    before_verb = at + 1 < len(words) and words[at + 1].text in lexicon.COPULAS | {"do", "does"}
    return not word.verb or (word.plural and (before_verb or (is_object and not nested)))
