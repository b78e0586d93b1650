"""The vocabulary of one problem: its sentences, their formulas and their symbols."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.shape import is_constant, rename, symbols
from logictrack_vllm.audit.translation.words import Words, parts, stems
from logictrack_vllm.logic.formula import Atom, Formula, Function

Meaning = tuple[type, int, tuple[str, ...]]
"""What all the spellings of one symbol share: its kind, its arity and its stems."""


@dataclass(frozen=True)
class Translation:
    """With no `formula` it failed, and `reason` says why. A `fault` is ours, not the sentence's."""

    text: str
    formula: Formula | None
    reviewed: bool = False
    reason: str | None = None
    fault: bool = False


@dataclass(frozen=True)
class Glossary:
    translations: tuple[Translation, ...] = ()
    names: Mapping[Meaning, str] = field(default_factory=dict)
    """The symbol for each meaning. A reviewed symbol can have several: its own and its phrases."""

    @property
    def formulas(self) -> list[Formula]:
        return [entry.formula for entry in self.translations if entry.formula is not None]

    def find(self, text: str) -> Translation | None:
        wanted = _key(text)
        return next((entry for entry in self.translations if _key(entry.text) == wanted), None)

    def add(
        self, translation: Translation, phrases: Mapping[Meaning, str] | None = None
    ) -> Glossary:
        used = symbols(translation.formula) if translation.formula else []
        own = {meaning(symbol): symbol.name for symbol in reversed(used)}
        return Glossary((*self.translations, translation), {**(phrases or {}), **own, **self.names})

    def spelled_out(self, words: Words, formula: Formula) -> Formula:
        """Replace each known symbol by the longest of its phrases that the sentence holds."""
        present = {word.stem for word in words}

        def phrase(symbol: Atom | Function) -> str:
            found = [
                key[2]
                for key, name in self.names.items()
                if name == symbol.name and key != meaning(symbol) and present.issuperset(key[2])
            ]
            return "_".join(max(found, key=len)) if found else symbol.name

        return rename(formula, phrase)

    def adopt(self, formula: Formula) -> Formula:
        """Give each symbol the name that its meaning first had."""
        names = {meaning(symbol): symbol.name for symbol in reversed(symbols(formula))}
        return rename(formula, lambda s: self.names.get(meaning(s)) or names[meaning(s)])

    def near_duplicates(self) -> list[tuple[str, str]]:
        """Pairs of distinct symbols that may overlap in meaning, not both of them reviewed.

        Z3 takes such symbols to be unrelated, so it may find open what the English decides. Every
        symbol that has a near duplicate is in some pair, but not every pair is listed.
        """
        reviewed: dict[tuple[str, int], bool] = {}
        for entry in self.translations:
            for symbol in symbols(entry.formula) if entry.formula else []:
                key = (symbol.name, len(symbol.args))
                reviewed[key] = reviewed.get(key, True) and entry.reviewed
        sharing = defaultdict(dict)
        for (_, arity, phrase), name in self.names.items():
            for root in _roots(phrase):
                sharing[root][name, arity] = None
        pairs = []
        for group in sharing.values():
            doubted = next((key for key in group if not reviewed.get(key, True)), None)
            pairs += [(doubted[0], key[0]) for key in group if doubted and key != doubted]
        return list(dict.fromkeys(pairs))


def meaning(symbol: Atom | Function) -> Meaning:
    spelling = parts(symbol.name) if is_constant(symbol) else stems(symbol.name)
    return type(symbol), len(symbol.args), spelling


def _key(text: str) -> str:
    return "".join(text.casefold().split()).rstrip(".?!;")


def _roots(phrase: tuple[str, ...]) -> Iterator[str]:
    for part in phrase:
        if part not in lexicon.PREPOSITIONS | lexicon.FINITE | lexicon.LITTLE:
            yield part[:5]
