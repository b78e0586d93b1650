"""The closed classes of English that the guards know. Every other word is content."""

import re
from collections.abc import Callable
from decimal import Decimal


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


INDEFINITE = _set("a an any")
COPULAS = _set("is are am")
NEGATIONS = _set("not never no nobody nothing neither nor without unless except")
RELATIVES = _set("who that which whose")
PRONOUNS = _set("they he she it them him")
UNIVERSAL = _set("every each all any")
EVERYONE = _set("everyone everybody everything anyone anybody anything whoever those")
SOMEONE = _set("someone somebody something anyone anybody anything")
THINGS = _set("thing things")
PEOPLE = _set("person people")
LITTLE = (
    INDEFINITE
    | COPULAS
    | NEGATIONS
    | RELATIVES
    | PRONOUNS
    | UNIVERSAL
    | EVERYONE
    | SOMEONE
    | THINGS
) | _set("the do does some there if then only and but or either both this these such because")

MODALS = _set("can could may might must shall should will would")
OUTSCOPES_NOT = _set("must should shall might")
FINITE = MODALS | _set("has have had was were did")
PREPOSITIONS = _set(
    "about above after against among as at before behind below between by during for from in "
    "inside into near of on outside over than through to toward under until with within"
)
WEATHER = _set("rain raining rainy snow snowing sunny cloudy windy cold hot dark")
ADVERBS = _set("always often seldom still already")
VAGUE = _set("most many few several almost nearly half")
LEANING = VAGUE | _set(
    "alleged apparent ex fake false former future hardly likely maybe non often perhaps possible "
    "possibly potential probably prospective rarely seldom sometimes supposed usually his her its "
    "their"
)

NOT_PLURAL = _set("news goods means arms series species lens his its was does yes plus thus")
IRREGULAR = dict(
    pair.split(":")
    for pair in _set(
        "has:have were:was people:person children:child men:man women:woman mice:mouse "
        "geese:goose feet:foot teeth:tooth wolves:wolf knives:knife thieves:thief shelves:shelf"
    )
)
PAST = dict(
    pair.split(":")
    for pair in _set(
        "pay:paid have:had go:went take:took make:made get:got give:gave see:saw buy:bought "
        "sell:sold win:won lose:lost leave:left meet:met send:sent write:wrote eat:ate come:came "
        "drive:drove fly:flew hold:held keep:kept run:ran submit:submitted stop:stopped"
    )
)

_NUMERALS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_CURRENCIES = {"$": "dollars", "€": "euros", "£": "pounds"}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_RELATIONS = {
    ">=": "at least|(?:no|not) (?:less|fewer) than|(?:greater|more) than or equal to|a minimum of|≥",
    "<=": "at most|(?:no|not) (?:more|greater) than|less than or equal to|a maximum of|up to|≤",
    ">": "(?:more|greater|higher|older) than|over|above",
    "<": "(?:less|fewer|lower|younger) than|under|below",
    "=": "exactly|equal to",
}
_NAME = r"((?-i:[A-Z])[\w.]*(?: (?-i:[A-Z])[\w.]*)*)"
_AMOUNT = r"(?<![\w.])(-?\d+(?:\.\d+)?(?: \w+){0,2}?)"


def _past(verb: str) -> str:
    return PAST.get(verb) or re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"


_Replacement = str | Callable[[re.Match[str]], str]
_REWRITES: list[tuple[str, _Replacement]] = [
    (r"[‘’]", "'"),
    (rf"^did {_NAME} (\w+)(?=.*\?$)", lambda m: f"{m[1]} {_past(m[2])}"),
    (
        rf"^(is|does|was|has|{'|'.join(MODALS)}) {_NAME}(?= .*\?$)",
        lambda m: f"{m[2]} {m[1].lower()}",
    ),
    (r"^(?:is|are|does|do) (?=.*\?$)", ""),
    (r"[\"“”*]|[.?! ]+$", ""),
    (r"^(?:(?:therefore|thus|hence|so|consequently|it follows that)[, ]+)+", ""),
    (r"(?<=[a-z])\.(?=[ a-z,])", ""),
    (r"\bcan(?:not|'t)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b", " not"),
    (r"\bdid not (\w+)", lambda m: f"not {_past(m[1])}"),
    (r"\bno[ -]one\b", "nobody"),
    (r"\b(?:also|then also) ", ""),
    (r"\b(?:whenever|provided that|as long as)\b|(?:^|(?<=only ))when\b", "if"),
    (r"^(?:there (?:is|are|exists?) )?at least one\b", "some"),
    (
        rf"(?<![\w-])(?:{'|'.join(_NUMERALS)})(?![\w-])",
        lambda m: str(_NUMERALS.index(m[0].lower())),
    ),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (
        rf"(?<![\w.])([0-9]+(?:\.[0-9]+)?) ({'|'.join(_SCALES)})\b",
        lambda m: f"{(Decimal(m[1]) * _SCALES[m[2].lower()]).normalize():f}",
    ),
    (r"([$€£]) ?(\d+(?:\.\d+)?)\b", lambda m: f"{m[2]} {_CURRENCIES[m[1]]}"),
    (r"(?<=\d) ?%", " percent"),
    (r"(?<=\d) years? (?:old|of age)\b", " age"),
    (rf"{_AMOUNT} or (?:more|older|over|above|higher)\b(?! than)", r">= \1"),
    (rf"{_AMOUNT} or (?:less|fewer|younger|under|below|lower)\b(?! than)", r"<= \1"),
    *((rf"(?<!\w)(?:{words}) (?=-?\d)", f"{sign} ") for sign, words in _RELATIONS.items()),
    (r"\bexceeds (?=-?\d)", "is > "),
    (r"\bnot exceed (?=-?\d)", "not > "),
]
REWRITES = [(re.compile(pattern, re.IGNORECASE), new) for pattern, new in _REWRITES]
"""Applied in order, these leave one way to say what English says in several."""
