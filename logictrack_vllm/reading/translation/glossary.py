"""The vocabulary of one problem: its sentences, their formulas and their symbols."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from logictrack_vllm.logic.formula import Atom, Formula, Function, Node, rewrite
from logictrack_vllm.logic.shape import Symbol, is_constant, rename, symbols
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.reviewed import phrases
from logictrack_vllm.reading.translation.words import parts, split, stem, stems

_EMPTY_WORDS = lexicon.LITTLE | lexicon.FINITE | lexicon.PREPOSITIONS | {"be", "non", "dr"}
_Key = tuple[str, int]
"""A symbol's name and arity."""
_Voice = tuple[_Key, bool]
"""A predicate, and whether it was what its subject does, as against what it is."""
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
        words = (parts if is_constant(symbol) else stems)(spelling or symbol.name)
        if words[1:2] == ("to",) and words[0] in lexicon.LONG_MODALS and len(words) > 2:
            words = (lexicon.LONG_MODALS[words[0]], *words[2:])
        return cls(type(symbol), len(symbol.args), words)


@dataclass(frozen=True)
class Glossary:
    translations: tuple[Translation, ...] = ()
    names: Mapping[Meaning, str] = field(default_factory=dict)
    """The symbol for each meaning. A reviewed symbol also has the phrases that it stands for."""
    voices: frozenset[_Voice] = frozenset()
    _by_text: Mapping[str, Translation] = field(default_factory=dict)
    _first_uses: Mapping[_Key, Formula] = field(default_factory=dict)

    @property
    def formulas(self) -> list[Formula]:
        return [entry.formula for entry in self.translations if entry.formula is not None]

    def find(self, text: str) -> Translation | None:
        return self._by_text.get(_key(text))

    def add(self, translation: Translation) -> Glossary:
        new: dict[Meaning, str] = {}
        uses: dict[_Key, Formula] = {}
        voices = self.voices
        if formula := translation.formula:
            voices |= frozenset(_voices(translation.text, formula))
            spellings = phrases(translation.text, formula) if translation.reviewed else {}
            for symbol in symbols(formula):
                uses[symbol.name, len(symbol.args)] = formula
                new.setdefault(Meaning.of(symbol), symbol.name)
                new.setdefault(Meaning.of(symbol, spellings.get(symbol.name)), symbol.name)
        return Glossary(
            (*self.translations, translation),
            {**new, **self.names},
            voices,
            {_key(translation.text): translation, **self._by_text},
            {**uses, **self._first_uses},
        )

    def check_sorts(self, formula: Formula) -> None:
        """Raises `SortError`. A clash is over one symbol, so any earlier use of it shows it."""
        earlier = (self._first_uses.get((s.name, len(s.args))) for s in symbols(formula))
        infer_sorts([*filter(None, earlier), formula])

    def homonym(self, formula: Formula, text: str) -> str | None:
        """A symbol that would stand for both "is paid" and "paid", or "is a guard" and "guards"."""
        voices = set(_voices(text, formula))
        known = voices | self.voices
        return min((key[0] for key, active in voices if (key, not active) in known), default=None)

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
        formula = rewrite(formula, self._folded)
        names = {Meaning.of(symbol): symbol.name for symbol in reversed(symbols(formula))}
        names |= self.names
        return rename(formula, lambda symbol: names[Meaning.of(symbol)])

    def near_duplicates(self) -> list[tuple[str, str]]:
        """Pairs of distinct symbols that may overlap in meaning, not both of them reviewed.

        Z3 takes such symbols to be unrelated, so it may find open what the English decides. Every
        symbol that has a near duplicate is in some pair, but not every pair is listed.
        """
        translated = self._symbols(reviewed=False)
        sharing: defaultdict[str, set[_Key]] = defaultdict(set)
        for words, symbol in self._wordings():
            for root in _roots(words):
                sharing[root].add(symbol)
        pairs = set()
        for group in sharing.values():
            if doubted := min(group & translated, default=None):
                pairs |= {
                    (min(doubted, other)[0], max(doubted, other)[0]) for other in group - {doubted}
                }
        return sorted(pairs)

    def _symbols(self, *, reviewed: bool) -> set[_Key]:
        entries = (e for e in self.translations if e.reviewed == reviewed)
        return {(s.name, len(s.args)) for e in entries if e.formula for s in symbols(e.formula)}

    def _folded(self, node: Node) -> Node:
        """`may_enter(x, lab)` is a reviewer's `may_enter(x)`, if that was said of the lab."""
        match node:
            case Atom(name, (subject, *objects, Function(thing, ()))):
                folded = Atom(f"{name}_{thing}", (subject, *objects))
                known = self.names.get(Meaning.of(folded))
                if known and (known, len(folded.args)) in self._symbols(reviewed=True):
                    return folded
        return node

    def _wordings(self) -> Iterator[tuple[Sequence[str], _Key]]:
        """Each symbol's words. What a reviewed formula does not spell goes to its last symbol."""
        spelled: defaultdict[str, set[str]] = defaultdict(set)
        for meaning, name in self.names.items():
            spelled[name].update(meaning.words)
            yield meaning.words, (name, meaning.arity)
        for entry in self.translations:
            if entry.reviewed and entry.formula and (used := symbols(entry.formula)):
                known = {word for symbol in used for word in spelled[symbol.name]}
                said = (p for word in split(entry.text) if word.content for p in parts(word.text))
                left = [stem(part) for part in said if known.isdisjoint((part, stem(part)))]
                last = next((s for s in reversed(used) if not is_constant(s)), used[-1])
                yield left, (last.name, len(last.args))


def _voices(text: str, formula: Formula) -> Iterator[_Voice]:
    """Where the word before a predicate shows its voice. A question has lost its "is"."""
    used = symbols(formula)
    subjects = lexicon.RELATIVES | lexicon.PRONOUNS | lexicon.SOMEONE
    subjects |= {symbol.name for symbol in used if is_constant(symbol)}
    words = [word for word in split(text) if word.text not in ("not", "never", "a", "an")]
    said = [word.stem for word in words]
    for symbol in used:
        first = next(iter(stems(symbol.name)), "")
        if is_constant(symbol) or said.count(first) != 1 or not (at := said.index(first)):
            continue
        key, before = (symbol.name, len(symbol.args)), words[at - 1].text
        if before in lexicon.COPULAS:
            yield key, False
        elif before in subjects and words[at].verb and not text.rstrip().endswith("?"):
            yield key, True


def _key(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(" .?!;")


def _roots(words: Sequence[str]) -> Iterator[str]:
    """Keys under which related words meet: "manager" and "managed", "unsafe" and "safe"."""
    for part in [word for word in words if word not in _EMPTY_WORDS] or words:
        bare = re.sub(r"^(?:un|non|in|im|il|ir|dis)(?=....)", "", part)
        for word in (part, bare):
            word = _PRESENT.get(word, word)
            root = re.sub(r"(?<=..)(?:ing|ed|er|or|est|ly|e|s)$", "", word)
            yield re.sub(r"(.)\1$", r"\1", re.sub("y$", "i", root))[:5]
