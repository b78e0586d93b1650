"""A sentence as the tokens that the grammar reads: little words, content words and numbers."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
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


Tokens = tuple[str, ...]


def _set(*sources: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z]+", " ".join(sources)))


ARTICLES = ("a", "an")
AUXILIARIES = _set(AUXILIARY)
MODALS = _set("can could may might must shall should will would")
PREPOSITIONS = _set(
    PREPOSITION,
    "above across against along around behind below beside down inside near off onto out outside",
    "past per through toward towards until up upon via within",
)
SIGNS = frozenset(("<", "<=", "=", ">=", ">", "~<", "~<=", "~>=", "~>"))
"""A `~` marks a word of place. "Over" may belong to a verb, and a higher rank is a lower number."""
EVERYONE = _set("everyone everybody everything anyone anybody anything")
SOMEONE = _set("someone somebody something")
NOBODY = _set("nobody nothing")
PEOPLE = frozenset(each for each in EVERYONE | SOMEONE | NOBODY if not each.endswith("thing"))
PEOPLE |= _set("person people")
NEGATIONS = NOBODY | _set("not no none never neither nor without unless except")
_UNKNOWN = _set(
    # Their meaning reaches beyond the words next to them, so no symbol may swallow one.
    "most many much few fewer little several various numerous lots plenty half other another such",
    "certain almost nearly mostly typically generally normally usually often sometimes seldom",
    "rarely hardly always never ever just even still already yet again too else otherwise instead",
    "perhaps maybe probably possibly however although though since whereas except besides despite",
    "between among together respectively suppose assume let please here now today yesterday",
    "single indeed tomorrow once twice itself himself herself themselves myself mine yours theirs",
)
_LITTLE = (
    _set(AUXILIARY, CONJUNCTION, DETERMINER, PRONOUN, WH_WORD, "not only iff")
    | _set(QUANTIFIER.partition("|(")[0])
    | EVERYONE
    | SOMEONE
    | NOBODY
    | PREPOSITIONS
    | _UNKNOWN
)
NUMERALS = {
    word: str(value)
    for words, values in (
        ("zero one two three four five six seven eight nine ten", range(11)),
        ("eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen", range(11, 19)),
        (
            "nineteen twenty thirty forty fifty sixty seventy eighty ninety",
            (19, *range(20, 91, 10)),
        ),
    )
    for word, value in zip(words.split(), values, strict=True)
}

_LONGEST_KEPT = 300
CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_COMPARING = {
    ">=": "at least|no (?:less|fewer) than|(?:greater|more) than or equal to|≥",
    "<=": "at most|no more than|less than or equal to|≤",
    ">": "(?:more|greater|older) than",
    "<": "(?:less|fewer|younger) than",
    "~>": "over|above|higher than",
    "~<": "under|below|lower than",
    "=": "exactly|equal to",
}
THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+"
"""In any other number, such as 0,750, a comma may be a decimal point."""
_DIGITS = r"\d{1,15}(?:\.\d{1,9})?"
_AMOUNT = rf"(?<![\w.-])(-?{_DIGITS}(?: [a-z]+)?)"
_Rewrites = list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]]


def _rewrites(*rules: tuple[str, str | Callable[[re.Match[str]], str]]) -> _Rewrites:
    # ASCII, or "ſix" would match "six" without being in the table.
    return [(re.compile(old, re.IGNORECASE | re.ASCII), new) for old, new in rules]


_SPELLINGS = _rewrites(
    (r"^(?:(?:therefore|thus|hence|so),? )+|\balso ", ""),
    (rf"\b({TITLE})\.", r"\1"),
    (r"\bcan(?:not|'t)\b", "can not"),
    (r"(?<=\b(?-i:[A-Z]))'(?=(?-i:[A-Z][a-z]))", ""),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"(?<=\bi)'m\b|(?<=\bthey)'re\b", lambda m: " am" if len(m[0]) == 2 else " are"),
    (r"\bno[ -]one\b", "nobody"),
    (r"\bhe or she\b", "he"),
    (r"\bif and only if\b", "iff"),
    (rf"(?<![\w-])({'|'.join(NUMERALS)})(?![\w-])", lambda m: NUMERALS[m[0].lower()]),
)
_AMOUNTS = _rewrites(
    (rf"(?<![\d.])(?<!\d,){THOUSANDS}(?!,?\d)", lambda m: m[0].replace(",", "")),
    (
        rf"(?<![\d.])({_DIGITS}) ({'|'.join(_SCALES)})\b",
        lambda m: f"{(Decimal(m[1]) * _SCALES[m[2].lower()]).normalize():f}",
    ),
    (rf"([$€£]) ?({_DIGITS})(?![\w.])", lambda m: f"{m[2]} {CURRENCIES[m[1]]}"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d) years? (?:old|of age)\b", " age"),
    (r"(?<=\d) and (?=(?:over|older|above|under|younger)\b(?! than| \d))", " or "),
    (rf"{_AMOUNT} or (?:more|older|over)\b(?! than)", r">= \1"),
    (rf"{_AMOUNT} or (?:less|fewer|younger|under)\b(?! than)", r"<= \1"),
    (rf"{_AMOUNT} or (?:above|higher)\b(?! than)", r"~>= \1"),
    (rf"{_AMOUNT} or (?:below|lower)\b(?! than)", r"~<= \1"),
    *((rf"(?<!\w)(?:{words}) (?=-?\d)", f"{sign} ") for sign, words in _COMPARING.items()),
)
_TOKEN = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?(?![\w-])|\w+(?:-\w+)*(?:'s\b)?|~?[<>]=|~[<>]|\S")
_INSIDE = re.compile(r"(?<=[\w,] )[^\W\d]+")
_NUMBER = re.compile(rf"-?{_DIGITS}", re.ASCII)


def tokens(sentence: str) -> Tokens:
    """Without accents. A word keeps its capital, except a little one that opens the sentence."""
    return (_tokens if len(sentence) <= _LONGEST_KEPT else _tokens.__wrapped__)(sentence)


@lru_cache(maxsize=4096)
def _tokens(sentence: str) -> Tokens:
    text = _rewritten(" ".join(unaccented(plain(sentence)).split()).rstrip(".! "), _SPELLINGS)
    if re.search(r"\d", text):
        text = _rewritten(text, _AMOUNTS)
    found = ["I" if each == "i" else each for each in _TOKEN.findall(text)]
    for first in found[:1]:
        is_little = first.lower() in _LITTLE and first != "I"
        found[0] = first.lower() if is_little else first[0].upper() + first[1:]
    return tuple(found)


def spellings(text: str) -> dict[str, set[str]]:
    """Units, and content words inside sentences, as a symbol has them and as they are written."""
    found = {CURRENCIES["£"]: {"£"}} if "£" in text else {}  # Pounds also weigh.
    inside = filter(is_content, _INSIDE.findall(unicodedata.normalize("NFC", text)))
    for word in {*re.findall(r"\d ?([A-Za-z]+)", text), *inside}:
        found.setdefault(unaccented(word).lower(), set()).add(word)
    return found


@lru_cache(maxsize=16_384)
def is_content(token: str) -> bool:
    """With a capital, a little word is none: "plan A", "the IT team", "in May"."""
    return token not in _LITTLE and token[:1].isalpha() and token.replace("-", "_").isidentifier()


def is_spelt(token: str) -> bool:
    """Whether a symbol may have it in its name, unlike a word of logic or an article."""
    spelt = _UNKNOWN | PREPOSITIONS | MODALS | {"has", "have", "had", "was", "were"}
    return is_content(token) or token in spelt


def is_unknown(token: str) -> bool:
    """Whether no plain sentence has it."""
    is_mark = not (token[0].isalnum() or token in SIGNS or token == "," or is_number(token))
    return is_mark or token in _UNKNOWN


def is_number(token: str) -> bool:
    return bool(_NUMBER.fullmatch(token))


def _rewritten(text: str, rules: _Rewrites) -> str:
    for old, new in rules:
        text = old.sub(new, text)
    return text
