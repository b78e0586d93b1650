"""The words of each split, by topic."""

import re
import tomllib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, Literal

from logictrack_benchmarks.generated import invented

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
    tables["invented"] = tables["things"] | invented.words()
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
