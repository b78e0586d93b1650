"""The words of each split, by topic, and their spelling."""

import re
import tomllib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from random import Random
from typing import Any, Literal

from logictrack_vllm.english import inflection


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# The product's inflector has no need of these forms.
_PLURALS = _table("child:children goose:geese man:men mouse:mice wolf:wolves woman:women")
_PASTS = _table("cancel:cancelled control:controlled emit:emitted lay:laid travel:travelled")
_PARTICIPLES = _table(
    "bite:bitten break:broken drink:drunk drive:driven eat:eaten fly:flown give:given grow:grown "
    "hide:hidden know:known ride:ridden run:run see:seen sing:sung speak:spoken swim:swum "
    "take:taken wear:worn write:written"
)
_ARTICLE = re.compile(r"\ba (?!honey)([a-z]+)")
_CONTRACTIBLE = re.compile(r"\b(is|are|was|were|do|does|did|has|have|could|should) not\b")


def plural_of(noun: str) -> str:
    *modifiers, head = noun.split()
    regular = f"{head}s" if head.endswith("o") else inflection.third_person(head)
    return " ".join([*modifiers, _PLURALS.get(head, regular)])


def past(verb: str) -> str:
    return _PASTS.get(verb) or inflection.past(verb)


def participle(verb: str) -> str:
    return _PARTICIPLES.get(verb) or past(verb)


def contracted(text: str) -> str:
    return _CONTRACTIBLE.sub(r"\1n't", text).replace("cannot", "can't").replace("will not", "won't")


def listed(items: list[str], joiner: str, serial_comma: bool = False) -> str:
    *first, last = items
    comma = "," if serial_comma and len(first) > 1 else ""
    return f"{', '.join(first)}{comma} {joiner} {last}" if first else last


def sentence(text: str) -> str:
    text = _ARTICLE.sub(lambda found: inflection.with_article(found[1]), " ".join(text.split()))
    return f"{text[0].upper()}{text[1:]}."


_ONSETS = "b bl br ch d dr f fl g gl gr j k kr l m n p pl qu r sh sk sn st t th tr v w y z"
_MIDDLES = "al amb and arn eb elt emp erp ib ild imp isk ob olv omp orn ub ulg ump urn"
_NOUN_ENDINGS = "et ock ite pus le on ax ling ard o"
_ADJECTIVE_ENDINGS = "y ish ic ous al ive ful ent"
_VERB_ENDINGS = "ate ify ize en er le"


def _invented() -> dict[str, object]:
    """A topic of made-up words, which a translator can only get right by copying them."""
    random = Random(0)

    def coined(endings: str, count: int, form: str = "{}") -> list[str]:
        spellings = list(product(_ONSETS.split(), _MIDDLES.split(), endings.split()))
        return [form.format("".join(parts)) for parts in random.sample(spellings, count)]

    objects = [word for form in ("a {}", "the {}") for word in coined(_NOUN_ENDINGS, 900, form)]
    lists = {
        "nouns": coined(_NOUN_ENDINGS, 3000),
        "modifiers": coined(_ADJECTIVE_ENDINGS, 1000),
        "adjectives": coined(_ADJECTIVE_ENDINGS, 3000),
        "possessions": coined(_NOUN_ENDINGS, 1000, "a {}"),
        "actions": coined(_VERB_ENDINGS, 1000),
        "relations": coined(_VERB_ENDINGS, 1000),
    }
    names = ", ".join(name.capitalize() for name in coined(_NOUN_ENDINGS, 3000))
    return {key: ", ".join(entries) for key, entries in lists.items()} | {
        "weight": 12,
        "names": {"it": names},
        "verbs": {v: ", ".join(random.sample(objects, 4)) for v in coined(_VERB_ENDINGS, 1000)},
    }


Split = Literal["train", "test"]

_HELD_OUT_ONE_IN = 8
_SHARED = re.compile(
    "after|befo|duri|from|into|insi|near|outs|over|thei|thro|unde|with|"
    "cost|earn|have|hour|mont|scor|week|work|year|left|long|paid|seen|used"
)
"""What both splits need: grammar, common words of amounts, and forms of shorter words."""


@dataclass(frozen=True)
class Topic:
    """Words that suit one sort of subject. `words.toml` describes the lists."""

    weight: int
    human: bool
    names: dict[str, list[str]]
    """By pronoun."""
    nouns: list[str]
    modifiers: list[str]
    adjectives: list[str]
    states: list[str]
    passives: list[str]
    possessions: list[str]
    actions: list[str]
    relations: list[str]
    complements: dict[str, list[str]]
    """By verb."""
    measures: dict[str, range]
    attributes: dict[str, range]


def is_held_out(word: str) -> bool:
    """Decided by the first letters, so that a word's regular inflections go with it."""
    root = word.lower()[:4]
    chosen = zlib.crc32(root.encode()) % _HELD_OUT_ONE_IN == 0
    return chosen and len(root) == 4 and not _SHARED.match(word)


@cache
def topics(split: Split) -> list[Topic]:
    """No entry of the train split has a held-out word, and every entry of the test split has."""
    tables = tomllib.loads(files(__package__).joinpath("words.toml").read_text(encoding="utf-8"))
    tables["invented"] = tables["things"] | _invented()
    return [_topic(table, split) for table in tables.values()]


def _topic(table: dict[str, Any], split: Split) -> Topic:
    def kept(entries: Iterable[str], before: str = "") -> list[str]:
        return [entry for entry in entries if _split_of(f"{before} {entry}") == split]

    def words(key: str) -> list[str]:
        return kept(_entries(table[key]))

    def ranges(key: str) -> dict[str, range]:
        return {entry: range(*table[key][entry]) for entry in kept(table[key])}

    complements = {verb: kept(_entries(text), verb) for verb, text in table["verbs"].items()}
    return Topic(
        weight=table["weight"],
        human=table["human"],
        names={pronoun: kept(_names(text, table)) for pronoun, text in table["names"].items()},
        nouns=words("nouns"),
        modifiers=words("modifiers"),
        adjectives=words("adjectives"),
        states=words("states"),
        passives=words("passives"),
        possessions=words("possessions"),
        actions=words("actions"),
        relations=words("relations"),
        complements={verb: entries for verb, entries in complements.items() if entries},
        measures=ranges("measures"),
        attributes=ranges("attributes"),
    )


def _split_of(entry: str) -> Split:
    return "test" if any(map(is_held_out, re.findall(r"[^\W\d]+", entry))) else "train"


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in text.split(",")]


def _names(text: str, table: dict[str, Any]) -> list[str]:
    """Each name that ends in `*` is given every surname, and the others repeat to keep up."""
    surnames = _entries(table.get("surnames", ""))
    return [name.replace("*", surname) for name, surname in product(_entries(text), surnames)]
