"""The words that generated problems are made of."""

import tomllib
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

NAMES: list[str] = _LISTS["names"].split()
ANIMALS: list[str] = [f"the {animal}" for animal in _LISTS["animals"].split()]
VERBS: list[str] = _LISTS["verbs"].split()
ADJECTIVES: list[str] = _LISTS["adjectives"].split()
ONSETS: list[str] = ["", *_LISTS["onsets"].split()]
RHYMES: list[str] = _LISTS["rhymes"].split()
