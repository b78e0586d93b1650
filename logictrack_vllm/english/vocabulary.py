"""The symbols of one problem, and its plain sentences read in them.

One phrase gets one symbol. Where a sentence came with its formula, its phrases stand for that
formula's symbols: `has_cert` for "holds a current certificate".
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from logictrack_vllm.english.grammar import NotPlain, Parse, parse
from logictrack_vllm.english.inflection import has_s, is_plural, stem, third_person
from logictrack_vllm.english.phrases import COPULAS, GENERIC, Context, can_be_verb
from logictrack_vllm.english.tokens import (
    ARTICLES,
    AUXILIARIES,
    NEGATIONS,
    PREPOSITIONS,
    Tokens,
    is_content,
    is_number,
    is_spelt,
    tokens,
)
from logictrack_vllm.english.words import symbol_words
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Number,
    Quantified,
    Variable,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import Symbol, members, normal, symbols
from logictrack_vllm.logic.text import to_text

_RESERVED = re.compile("forall|exists|not|and|or|xor|x|true|false")
_PEOPLE = re.compile(r"(?:every|any|some|no)(?:one|body)|[Pp]eople|person")
_DESCRIBING = (*ARTICLES, *COPULAS, "every", "each", "all", "any", "no", "some", "not", "the")
_VOICES = {"a": "a noun", "is": "an adjective"}


class _Key(NamedTuple):
    """What all the spellings of one symbol share."""

    is_atom: bool
    arity: int
    words: tuple[str, ...]


class _Entry(NamedTuple):
    """`places` says which of a phrase's arguments the symbol takes, in its order.

    It takes none of the `fixed` ones, as `may_enter(x)` does not take the lab.
    """

    name: str
    voice: str | None = None
    places: tuple[int, ...] | None = None
    fixed: tuple[Node, ...] = ()


class Vocabulary:
    """Unless it is `literal`, it reads only what would mean the same in everyday text.

    `texts` are all the problem's sentences, which show which words are names.
    """

    def __init__(self, texts: Iterable[str], *, literal: bool) -> None:
        sentences = [tokens(text) for text in texts]
        self._literal = literal
        self._context = _context(sentences)
        self._has_things = any("the" in each[:2] for each in sentences)
        self._entries: dict[_Key, list[_Entry]] = {}

    def learn(self, text: str, formula: Formula) -> None:
        """Takes in a sentence that has its formula already."""
        for key, entry in _meanings(text, formula, self._literal):
            if entry not in (entries := self._entries.setdefault(key, [])):
                entries.append(entry)

    def add(self, text: str) -> Formula:
        """Reads a sentence, and takes in its new symbols. Raises `NotPlain`."""
        formula, new = self._read(text)
        self._entries |= new
        return formula

    def read(self, text: str, *, known_only: bool = False) -> Formula:
        """Leaves the vocabulary as it is. Raises `NotPlain`."""
        formula, new = self._read(text)
        if known_only and new:
            raise NotPlain("it has words that the problem does not")
        return formula

    def adopt(self, formula: Formula) -> Formula:
        """A model's formula, with the problem's spelling of each symbol that it has."""

        def named(node: Node) -> Node:
            if not isinstance(node, Atom | Function):
                return node
            key = _key(isinstance(node, Atom), len(node.args), node.name.split("_"), self._literal)
            return _symbol(node, node.name, self._entries.get(key, []))

        return rewrite(formula, named)

    def mismatch(self, text: str, formula: Formula) -> str | None:
        """What a model's formula adds to its sentence, or loses. Their logic is not compared."""
        words = [part.removesuffix("'s") for each in tokens(text) for part in each.split("-")]
        said = {stem(word.lower()) for word in words} | {"age", "have"}
        spelt = {stem(word) for word in (*GENERIC, *PREPOSITIONS, *AUXILIARIES, *NEGATIONS)}
        for each in symbols(formula):
            keys = (
                key
                for key, found in self._entries.items()
                if any(e.name == each.name for e in found)
            )
            own = [*symbol_words(each.name), *(w.removesuffix("+s") for k in keys for w in k.words)]
            spelt |= (stems := {stem(word.lower()) for word in own})
            if stems.isdisjoint(said):
                return f'"{each.name}" is not in the sentence'
        numbers = {abs(node.value) for node in walk(formula) if isinstance(node, Number)}
        if invented := numbers - {Fraction(word) for word in words if is_number(word)}:
            return f"the number {min(invented)} is not in the sentence"
        for word in words:
            is_kept = stem(word.lower()) in spelt or (is_number(word) and Fraction(word) in numbers)
            if (is_spelt(word) or is_number(word)) and not is_kept:
                return f'it leaves out "{word}"'
        is_negated = re.search(
            r"(?<![a-z])(?:not?|never|without|xor)(?![a-z])|!=", to_text(formula)
        )
        if NEGATIONS.isdisjoint(words) == bool(is_negated):
            return "the sentence has no negation" if is_negated else "it leaves out the negation"
        return None

    def liberty(self, text: str) -> str | None:
        """What a literal reading of this plain sentence takes for granted."""
        return parse(tokens(text), self._context).liberty

    def _read(self, text: str) -> tuple[Formula, dict[_Key, list[_Entry]]]:
        words = tokens(text)
        if words[-1:] != ("?",):
            return self._named(words, parse(words, self._context))
        # Only the problem's own phrases can show where a question's subject ends.
        found = set()
        for statement in _statements(words[:-1]):
            with suppress(NotPlain):
                formula, new = self._named(statement, parse(statement, self._context))
                found |= set() if new else {formula}
        if len(found) != 1:
            raise NotPlain("it is not a plain yes-or-no question in the words of the premises")
        return found.pop(), {}

    def _named(self, words: Tokens, parsed: Parse) -> tuple[Formula, dict[_Key, list[_Entry]]]:
        if not self._literal:
            if parsed.liberty:
                raise NotPlain(f"it is plain only if {parsed.liberty}")
            if self._has_things and any(map(_PEOPLE.fullmatch, words)):
                raise NotPlain("it is about people, and the problem has things too")
        new: dict[_Key, list[_Entry]] = {}

        def named(node: Node) -> Node:
            if not isinstance(node, Atom | Function):
                return node
            key, name, voice = _spelling(
                isinstance(node, Atom), len(node.args), node.name, self._literal
            )
            if key not in self._entries and _RESERVED.fullmatch(name):
                raise NotPlain(f'"{name}" cannot be a name in a formula')
            entries = self._entries.get(key) or new.setdefault(key, [_Entry(name, voice)])
            if other := next((e.voice for e in entries if e.voice not in (None, voice)), None):
                raise NotPlain(f'"{name}" would be both {other} and {voice}')
            return _symbol(node, name, entries)

        return rewrite(parsed.formula, named), new


def require_statement(text: str) -> None:
    """A question has a formula only as a goal. Anywhere else it would pass for its own answer."""
    if tokens(text)[-1:] == ("?",):
        raise NotPlain("it is a question, and states nothing")


def _symbol(node: Symbol, name: str, entries: list[_Entry]) -> Symbol:
    fitting = set()
    for entry in entries:
        places = range(len(node.args)) if entry.places is None else entry.places
        if entry.fixed == tuple(arg for at, arg in enumerate(node.args) if at not in places):
            fitting.add(type(node)(entry.name, tuple(node.args[at] for at in places)))
    if len(fitting) > 1:
        raise NotPlain(f'the formulas that were given have several symbols for "{name}"')
    return fitting.pop() if fitting else type(node)(name, node.args)


@lru_cache(maxsize=16_384)
def _spelling(
    is_atom: bool, arity: int, phrase: str, literal: bool
) -> tuple[_Key, str, str | None]:
    """A phrase's key, its own name as a symbol, and whether it is a noun, adjective or verb."""
    first, _, rest = phrase.partition(" ")
    voice = _VOICES.get(first, "a verb") if is_atom and arity else None
    name = re.sub("[ -]", "_", rest if voice and first in _VOICES else phrase)
    return _key(is_atom, arity, name.split("_"), literal), name, voice


def _key(is_atom: bool, arity: int, words: list[str], literal: bool) -> _Key:
    """Names match letter for letter. "Has a glass" is "has glasses" only in a puzzle."""
    if not arity:
        return _Key(is_atom, arity, tuple(words))
    exact = is_atom and not literal
    marked = (stem(w) + "+s" * bool(exact and at and is_plural(w)) for at, w in enumerate(words))
    return _Key(is_atom, arity, tuple(marked))


def _context(sentences: list[Tokens]) -> Context:
    common: dict[str, str] = {}
    names: set[str] = set()
    for words in sentences:
        for before, word in pairwise(words):
            if word.islower() and is_content(word) and has_s(common.get(stem(word), "ones")):
                common[stem(word)] = word
            elif word[0].isupper() and before not in _DESCRIBING:
                names.add(word)
    openings = [words[:2] for words in sentences if words[1:] and words[0][0].isupper()]
    counts = Counter(first for first, _ in openings)
    for first, second in openings:
        if second in ("are", "were", "have", "do"):
            common.setdefault(stem(first.lower()), first.lower())
    for first, second in openings:
        is_repeated = counts[first] > 1 and not has_s(first) and stem(first.lower()) not in common
        if is_repeated or second in ("is", "was", "has", "does"):
            names.add(first)
    return Context(frozenset(names), common)


def _statements(question: Tokens) -> Iterator[Tokens]:
    """The question's auxiliary, put back in each place where it might belong."""
    auxiliary, *rest = question or ("",)
    if auxiliary not in AUXILIARIES or {"or", "not", "any", "anyone", "anything"} & {*rest}:
        return
    for at in range(1, len(rest)):
        verb = [auxiliary, rest[at]]
        if auxiliary in ("do", "does") and can_be_verb(rest[at]):
            verb = [third_person(rest[at]) if auxiliary == "does" else rest[at]]
        yield (*rest[:at], *verb, *rest[at + 1 :])


@lru_cache(maxsize=8192)
def _meanings(text: str, formula: Formula, literal: bool) -> tuple[tuple[_Key, _Entry], ...]:
    """Each symbol stands for the words of its name, and for its phrase if that can be told."""
    found = {}
    for each in symbols(formula):
        words = [word.lower() for word in symbol_words(each.name)]
        words = words[len(words) > 1 and words[0] in ("is", "the") :]
        found[_key(isinstance(each, Atom), len(each.args), words, literal)] = _Entry(each.name)
    words_ = tokens(text)
    with suppress(NotPlain):
        parsed = parse(words_, _context([words_])).formula
        for phrase, entry in _aligned(parsed, formula):
            key, _, voice = _spelling(
                isinstance(phrase, Atom), len(phrase.args), phrase.name, literal
            )
            found[key] = entry._replace(voice=voice)
    return tuple(found.items())


def _aligned(parsed: Formula, given: Formula) -> list[tuple[Symbol, _Entry]]:
    """Which phrase each symbol stands for. None does, unless the two formulas then are one."""
    if sum(isinstance(node, Quantified) for node in walk(given)) > 1:
        return []
    given = rewrite(given, _with_x)
    things = _paired([Function(c) for c in constants(parsed)], map(Function, constants(given)))
    parsed = _swapped(parsed, things)
    said = _paired(*([each for each in symbols(side) if each.args] for side in (parsed, given)))
    if _outline(normal(_swapped(parsed, said))) != _outline(normal(given)):
        return []
    entries = [(phrase, _Entry(symbol.name)) for phrase, symbol in things.items()]
    for phrase, symbol in said.items():
        if type(phrase) is not type(symbol) or not {*symbol.args} <= {*phrase.args}:
            return []
        places = tuple(map(phrase.args.index, symbol.args))
        fixed = tuple(arg for arg in phrase.args if arg not in symbol.args)
        if len({*places}) == len(places) and not any(isinstance(a, Variable) for a in fixed):
            entries.append((phrase, _Entry(symbol.name, None, places, fixed)))
    return entries


def _paired(phrases: Iterable[Symbol], given: Iterable[Symbol]) -> dict[Symbol, Symbol]:
    """Those that share the most words, where that is clear, and then the last two."""
    left, right = set(phrases), set(given)
    scores = {(a, b): score for a in left for b in right if (score := _likeness(a, b))[0]}
    pairs = {}
    for (phrase, symbol), score in sorted(scores.items(), key=lambda item: item[1], reverse=True):
        if phrase in left and symbol in right:
            rivals = [(phrase, b) for b in right] + [(a, symbol) for a in left]
            if sum(scores.get(each) == score for each in rivals) > 2:
                return {}
            pairs[phrase] = symbol
            left.remove(phrase)
            right.remove(symbol)
    return pairs | ({left.pop(): right.pop()} if len(left) == len(right) == 1 else {})


def _likeness(phrase: Symbol, symbol: Symbol) -> tuple[int, bool, int]:
    said = {stem(word) for word in re.split("[ _-]", phrase.name)} - {"a", "is"}
    own = {stem(word.lower()) for word in symbol_words(symbol.name)} - {"is"}
    shared = sum(any(a == b or (len(b) > 3 and a.startswith(b)) for a in said) for b in own)
    return shared, phrase.args == symbol.args, -len(said ^ own)


def _swapped(formula: Formula, pairs: dict[Symbol, Symbol]) -> Formula:
    return rewrite(formula, lambda n: pairs.get(n, n) if isinstance(n, Atom | Function) else n)


def _with_x(node: Node) -> Node:
    if isinstance(node, Quantified):
        return Quantified(node.quantifier, "x", node.body)
    return Variable("x") if isinstance(node, Variable) else node


def _outline(formula: Formula) -> Hashable:
    """Equal for formulas that differ only in the order of their lists."""
    match formula:
        case Compound(Connective.IMPLIES, left, right):
            return Connective.IMPLIES, _outline(left), _outline(right)
        case Compound(Connective.AND | Connective.OR as connective):
            return connective, frozenset(map(_outline, members(formula, connective)))
        case Compound(connective, left, right):
            return connective, frozenset((_outline(left), _outline(right)))
        case Quantified(quantifier, _, body):
            return quantifier, _outline(body)
    return formula
