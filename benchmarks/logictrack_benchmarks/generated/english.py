"""Spelling: inflections, articles and contractions."""

import re


def _rows(table: str) -> dict[str, list[str]]:
    return {first: rest for first, *rest in map(str.split, table.split(","))}


_PLURALS = _rows(
    "child children, goose geese, have has, knife knives, man men, mouse mice, shelf shelves, "
    "wolf wolves, woman women, go goes"
)
_PASTS = _rows(
    "bite bit bitten, break broke broken, bring brought, build built, buy bought, catch caught, "
    "choose chose chosen, dig dug, draw drew drawn, drink drank drunk, drive drove driven, "
    "eat ate eaten, feed fed, find found, fly flew flown, get got, give gave given, go went gone, "
    "grow grew grown, have had, hide hid hidden, hold held, keep kept, know knew known, lay laid, "
    "lead led, leave left, lose lost, make made, pay paid, ride rode ridden, run ran run, "
    "see saw seen, sell sold, send sent, sing sang sung, sit sat, sleep slept, speak spoke spoken, "
    "swim swam swum, take took taken, teach taught, wear wore worn, win won, write wrote written"
)
_DOUBLING = re.compile(r"^[^aeiou]*[aeiou][bdgmnpt]$|(?:mit|fer|trol|cancel|travel)$")
_VOWEL_SOUND = re.compile(r"\ba (?=(?!uni[cfotv]|us[ae]|uti|eu|one)[aeiou]|hour|honest)")
_CONTRACTIBLE = re.compile(r"\b(is|are|was|were|do|does|did|has|have|could|should) not\b")


def with_s(word: str) -> str:
    """The plural of a noun, or the third person of a verb."""
    if word in _PLURALS:
        return _PLURALS[word][0]
    if re.search("(?:[sxz]|[cs]h)$", word):
        return f"{word}es"
    return re.sub("(?<=[^aeiou])y$", "ie", word) + "s"


def plural_of(noun: str) -> str:
    *modifiers, head = noun.split()
    return " ".join([*modifiers, with_s(head)])


def past(verb: str) -> str:
    if verb in _PASTS:
        return _PASTS[verb][0]
    if _DOUBLING.search(verb):
        return f"{verb}{verb[-1]}ed"
    return re.sub("(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"


def participle(verb: str) -> str:
    return _PASTS[verb][-1] if verb in _PASTS else past(verb)


def contracted(text: str) -> str:
    return _CONTRACTIBLE.sub(r"\1n't", text).replace("cannot", "can't").replace("will not", "won't")


def listed(items: list[str], joiner: str, serial_comma: bool = False) -> str:
    *first, last = items
    comma = "," if serial_comma and len(first) > 1 else ""
    return f"{', '.join(first)}{comma} {joiner} {last}" if first else last


def sentence(text: str) -> str:
    text = _VOWEL_SOUND.sub("an ", " ".join(text.split()))
    return f"{text[0].upper()}{text[1:]}."
