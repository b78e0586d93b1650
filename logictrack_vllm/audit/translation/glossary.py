"""The vocabulary of one problem: its sentences, their formulas and their symbols."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.guards import is_checkable, is_negated, objection
from logictrack_vllm.audit.translation.shape import Symbol, is_constant, rename, symbols
from logictrack_vllm.audit.translation.spelling import full_names, renamed
from logictrack_vllm.audit.translation.words import parts, split, stems
from logictrack_vllm.logic.formula import Formula

_EMPTY_WORDS = lexicon.LITTLE | lexicon.FINITE | lexicon.PREPOSITIONS | {"be", "non", "dr"}
_PRESENT = {past: verb for verb, past in lexicon.PAST.items()}


@dataclass(frozen=True)
class Translation:
    """With no `formula` it failed, and `reason` says why. A `fault` is ours, not the sentence's."""

    text: str
    formula: Formula | None
    reviewed: bool = False
    reason: str | None = None
    fault: bool = False


class Meaning(NamedTuple):
    """What all the spellings of one symbol share."""

    kind: type[Symbol]
    arity: int
    words: tuple[str, ...]

    @classmethod
    def of(cls, symbol: Symbol, spelling: str | None = None) -> Meaning:
        words = parts if is_constant(symbol) else stems
        return cls(type(symbol), len(symbol.args), words(spelling or symbol.name))


@dataclass(frozen=True)
class Glossary:
    translations: tuple[Translation, ...] = ()
    names: Mapping[Meaning, str] = field(default_factory=dict)
    """The symbol for each meaning. A reviewed symbol also has the phrases that it stands for."""

    @property
    def formulas(self) -> list[Formula]:
        return [entry.formula for entry in self.translations if entry.formula is not None]

    def find(self, text: str) -> Translation | None:
        wanted = _key(text)
        return next((entry for entry in self.translations if _key(entry.text) == wanted), None)

    def add(self, translation: Translation) -> Glossary:
        new: dict[Meaning, str] = {}
        if formula := translation.formula:
            phrases = _phrases(translation.text, formula) if translation.reviewed else {}
            for symbol in symbols(formula):
                new.setdefault(Meaning.of(symbol), symbol.name)
                new.setdefault(Meaning.of(symbol, phrases.get(symbol.name)), symbol.name)
        return Glossary((*self.translations, translation), {**new, **self.names})

    def spelled_out(self, formula: Formula, text: str) -> Formula:
        """Replace each reviewed symbol by the longest of its phrases that the sentence holds."""
        said = {part for word in split(text) for part in (*parts(word.text), word.stem)}

        def phrase(symbol: Symbol) -> str:
            own = Meaning.of(symbol)
            found = [
                meaning.words
                for meaning, name in self.names.items()
                if name == symbol.name and meaning != own and meaning[:2] == own[:2]
            ]
            longest = max(filter(said.issuperset, found), key=len, default=(symbol.name,))
            return "_".join(longest)

        return rename(formula, phrase)

    def adopt(self, formula: Formula) -> Formula:
        """Give each symbol the name that its meaning first had."""
        names = {Meaning.of(symbol): symbol.name for symbol in reversed(symbols(formula))}
        names |= self.names
        return rename(formula, lambda symbol: names[Meaning.of(symbol)])

    def near_duplicates(self) -> list[tuple[str, str]]:
        """Pairs of distinct symbols that may overlap in meaning, not both of them reviewed.

        Z3 takes such symbols to be unrelated, so it may find open what the English decides. Every
        symbol that has a near duplicate is in some pair, but not every pair is listed.
        """
        translated = {
            (symbol.name, len(symbol.args))
            for entry in self.translations
            if entry.formula and not entry.reviewed
            for symbol in symbols(entry.formula)
        }
        sharing: defaultdict[str, dict[tuple[str, int], None]] = defaultdict(dict)
        for meaning, name in self.names.items():
            for root in _roots(meaning):
                sharing[root][name, meaning.arity] = None
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        for group in sharing.values():
            if doubted := next((symbol for symbol in group if symbol in translated), None):
                for name, _ in group.keys() - {doubted}:
                    pairs[frozenset((doubted[0], name))] = (doubted[0], name)
        return sorted(pairs.values())


def _key(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(" .?!;")


def _phrases(text: str, formula: Formula) -> dict[str, str]:
    """The words that reviewed symbols stand for: `has_cert` for "holds a current certificate"."""
    words = split(text)
    if not is_checkable(words, formula):
        return {}
    names = full_names(words, formula, guess=True)
    if objection(words, renamed(formula, names)) is None:
        return names
    # Unchecked, `banned` could come to mean "allowed", and `manages` to mean "reports to".
    if is_negated(formula) or any(word.text in lexicon.NEGATIONS for word in words):
        return {}
    simple = {symbol.name for symbol in symbols(formula) if len(symbol.args) < 2}
    return {short: full for short, full in full_names(words, formula).items() if short in simple}


def _roots(meaning: Meaning) -> Iterator[str]:
    """Keys under which related words meet: "manager" and "managed", "unsafe" and "safe"."""
    for part in [word for word in meaning.words if word not in _EMPTY_WORDS] or meaning.words:
        bare = re.sub(r"^(?:un|non|in|im|il|ir|dis)(?=....)", "", part)
        for word in (part, bare):
            word = _PRESENT.get(word, word)
            root = re.sub(r"(?<=..)(?:ing|ed|er|or|est|ly|e|s)$", "", word)
            yield re.sub(r"(.)\1$", r"\1", re.sub("y$", "i", root))[:5]
