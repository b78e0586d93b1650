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
from logictrack_vllm.english.phrases import COPULAS, GENERIC, Lexicon, can_be_verb, phrase_words
from logictrack_vllm.english.tokens import (
    ARTICLES,
    AUXILIARIES,
    EVERYONE,
    MODALS,
    NEGATIONS,
    NOBODY,
    PEOPLE,
    PREPOSITIONS,
    SOMEONE,
    Tokens,
    is_content,
    is_number,
    is_spelt,
    spellings,
    symbol_words,
    tokens,
)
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
    per_formula,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import Symbol, members, normal, symbols
from logictrack_vllm.logic.text import to_text


class Voice(NamedTuple):
    """Whether a phrase is a noun, adjective or verb, and where it has articles and names."""

    part: str
    marks: str | None


class Sense(NamedTuple):
    """`places` says which of a phrase's arguments the symbol takes, in its order.

    It takes none of the `fixed` ones, as `may_enter(x)` does not take the lab.
    """

    name: str
    voice: Voice | None = None
    places: tuple[int, ...] | None = None
    fixed: tuple[Node, ...] = ()


def aligned(parsed: Formula, given: Formula) -> list[tuple[Symbol, Sense]]:
    """Which phrase each symbol stands for. None does, unless the two formulas then are one."""
    if sum(isinstance(node, Quantified) for node in walk(given)) > 1:
        return []
    given = rewrite(given, _with_x)
    things = _paired([Function(c) for c in constants(parsed)], map(Function, constants(given)))
    parsed = _swapped(parsed, things)
    said = _paired(*([each for each in symbols(side) if each.args] for side in (parsed, given)))
    if _outline(normal(_swapped(parsed, said))) != _outline(normal(given)):
        return []
    entries = [(phrase, Sense(symbol.name)) for phrase, symbol in things.items()]
    for phrase, symbol in said.items():
        if type(phrase) is not type(symbol) or not {*symbol.args} <= {*phrase.args}:
            return []
        places = tuple(map(phrase.args.index, symbol.args))
        fixed = tuple(_unmarked(arg) for arg in phrase.args if arg not in symbol.args)
        if len({*places}) == len(places) and not any(isinstance(a, Variable) for a in fixed):
            entries.append((phrase, Sense(symbol.name, None, places, fixed)))
    return entries


def _unmarked(term: Node) -> Node:
    return Function(term.name.lstrip("+")) if isinstance(term, Function) else term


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
    said = {stem(word) for word in phrase_words(phrase.name)} - {"a", "is"}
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


_RESERVED = re.compile("forall|exists|not|and|or|xor|x|true|false")
_DESCRIBING = (*ARTICLES, *COPULAS, "every", "each", "all", "any", "no", "some", "not", "the")
_DOTTED_MONEY = re.compile(r"[$€£] ?[1-9]\d{0,2}\.\d{3}\b|\b[1-9]\d{0,2}\.\d{3} (?:€|euros)")
_THINGS = (EVERYONE | SOMEONE | NOBODY) - PEOPLE
_VOICES = {"a": "a noun", "is": "an adjective"}


class _Key(NamedTuple):
    """What all the spellings of one symbol share."""

    is_atom: bool
    arity: int
    words: tuple[str, ...]


class Vocabulary:
    """Unless it is `literal`, it reads only what would mean the same in everyday text.

    `texts` are all the problem's sentences, which show which words are names.
    """

    def __init__(self, texts: Iterable[str], *, literal: bool) -> None:
        texts = list(texts)
        sentences = [tokens(text) for text in texts]
        self._literal = literal
        self._spellings = {} if literal else spellings("\n".join(texts))
        self._context = _context(sentences)
        openings = (word for each in sentences for word in each[:2])
        self._has_things = any(w in ("the", "my", "our") or w.endswith("'s") for w in openings)
        self._taken: set[tuple[str, int]] = set()
        self._entries: dict[_Key, list[Sense]] = {}

    def learn(self, text: str, formula: Formula) -> None:
        """Takes in a sentence that has its formula already."""
        for key, entry in _meanings(text, formula, self._literal):
            self._taken.add((entry.name, key.arity - len(entry.fixed)))
            if entry not in (entries := self._entries.setdefault(key, [])):
                entries.append(entry)

    def add(self, text: str, *, is_asked: bool = False) -> Formula:
        """Reads a sentence, and takes in its new symbols. Raises `NotPlain`."""
        formula, new = self._read(text, is_asked, is_given=True)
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

    def _read(
        self, text: str, is_asked: bool = False, is_given: bool = False
    ) -> tuple[Formula, dict[_Key, list[Sense]]]:
        words = tokens(text)
        if not self._literal:
            self._require_clear_spelling(text)
        if words[-1:] != ("?",):
            parsed = parse(words, self._context, is_asked=is_asked)
            if is_given and parsed.sets_a_limit and not self._literal:
                raise NotPlain("its number may be a limit that it sets, and no amount that it has")
            return self._named(words, parsed)
        # Only the problem's own phrases can show where a question's subject ends.
        found = set()
        for statement in _statements(words[:-1]):
            with suppress(NotPlain):
                formula, new = self._named(
                    statement, parse(statement, self._context, is_asked=True)
                )
                found |= set() if new else {formula}
        if len(found) != 1:
            raise NotPlain("it is not a plain yes-or-no question in the words of the premises")
        return found.pop(), {}

    def _require_clear_spelling(self, text: str) -> None:
        if money := _DOTTED_MONEY.search(text):
            raise NotPlain(f'the dot in "{money[0]}" may mark thousands')
        for word, own in spellings(text).items():
            if len(written := own | self._spellings.get(word, own)) > 1:
                raise NotPlain(f'"{min(written)}" and "{max(written)}" may mean different things')

    def _named(self, words: Tokens, parsed: Parse) -> tuple[Formula, dict[_Key, list[Sense]]]:
        if not self._literal:
            if parsed.liberty:
                raise NotPlain(f"it is plain only in a puzzle, where {parsed.liberty}")
            counted = {word for before, word in pairwise(words) if is_number(before)}
            if self._has_things and not (PEOPLE - counted).isdisjoint(map(str.lower, words)):
                raise NotPlain("it is about people, and the problem has things too")
            if self._context.names and not _THINGS.isdisjoint(words):
                raise NotPlain("it is about things, and the problem may have people too")
        new: dict[_Key, list[Sense]] = {}

        def named(node: Node) -> Node:
            if not isinstance(node, Atom | Function):
                return node
            key, name, voice = _spelling(
                isinstance(node, Atom), len(node.args), node.name, self._literal
            )
            if key not in self._entries and _RESERVED.fullmatch(name):
                raise NotPlain(f'"{name}" cannot be a name in a formula')
            if key not in self._entries and (name, key.arity) in self._taken:
                raise NotPlain(f'a formula that was given has "{name}" for other words')
            entries = self._entries.get(key) or new.setdefault(key, [Sense(name, voice)])
            if clash := next(filter(None, (_clash(each.voice, voice) for each in entries)), None):
                raise NotPlain(f'"{name}" {clash}')
            return _symbol(node, name, entries)

        return rewrite(parsed.formula, named), new


def require_statement(text: str) -> None:
    """A question has a formula only as a goal. Anywhere else it would pass for its own answer."""
    if tokens(text)[-1:] == ("?",):
        raise NotPlain("it is a question, and states nothing")


def _symbol(node: Symbol, name: str, entries: list[Sense]) -> Symbol:
    fitting = set()
    for entry in entries:
        places = range(len(node.args)) if entry.places is None else entry.places
        if entry.fixed == tuple(arg for at, arg in enumerate(node.args) if at not in places):
            fitting.add(type(node)(entry.name, tuple(node.args[at] for at in places)))
    if len(fitting) > 1:
        raise NotPlain(f'the formulas that were given have several symbols for "{name}"')
    return fitting.pop() if fitting else type(node)(name, node.args)


@lru_cache(maxsize=16_384)
def _spelling(is_atom: bool, arity: int, phrase: str, literal: bool) -> tuple[_Key, str, Voice]:
    """A phrase's key, its own name as a symbol, and its voice."""
    words, part = phrase_words(phrase), "a name"
    if is_atom and arity:
        part = _VOICES.get(words[0], "a verb")
        words = words[words[0] in _VOICES :]
    # Articles matter only outside a puzzle, and never in an amount.
    marked = phrase.replace("+", "") if literal or (arity and not is_atom) else phrase
    marks = None if "?" in phrase else re.sub(r"[^\W_]+", "w", re.sub("[_-]", " ", marked))
    return _key(is_atom, arity, words, literal), "_".join(words), Voice(part, marks)


def _clash(one: Voice | None, other: Voice) -> str | None:
    if one and one.part != other.part:
        return f"would be both {one.part} and {other.part}"
    is_same = one is None or None in (one.marks, other.marks) or one.marks == other.marks
    return (
        None if is_same else "would stand for two phrases, which differ in an article or in order"
    )


def _key(is_atom: bool, arity: int, words: list[str], literal: bool) -> _Key:
    """Names match letter for letter. "Has a glass" is "has glasses" only in a puzzle."""
    if not arity:
        return _Key(is_atom, arity, tuple(words))
    exact = is_atom and not literal
    marked = (stem(w) + "+s" * bool(exact and at and is_plural(w)) for at, w in enumerate(words))
    return _Key(is_atom, arity, tuple(marked))


def _context(sentences: list[Tokens]) -> Lexicon:
    common: dict[str, str] = {}
    names: set[str] = set()
    for words in sentences:
        for before, word in pairwise(words):
            if word.islower() and is_content(word) and has_s(common.get(stem(word), "ones")):
                common[stem(word)] = word
            elif word[0].isupper() and (
                before not in _DESCRIBING or (before, words[-1]) == (words[0], "?")
            ):
                names.add(word)
    openings = [words[:2] for words in sentences if words[1:] and words[0][0].isupper()]
    counts = Counter(first for first, _ in openings)
    for first, second in openings:
        if second in ("are", "were", "have", "do"):
            common.setdefault(stem(first.lower()), first.lower())
    for first, second in openings:
        is_repeated = (
            (counts[first] > 1 or second in MODALS)
            and not has_s(first)
            and stem(first.lower()) not in common
        )
        if is_repeated or second in ("is", "was", "has", "does"):
            names.add(first)
    return Lexicon(frozenset(names), common)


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


def _meanings(text: str, formula: Formula, literal: bool) -> list[tuple[_Key, Sense]]:
    """Each symbol stands for its phrase, if that can be told, or else for its name's words."""
    if literal in (known := _notes(formula)) and known[literal][0] == text:
        return known[literal][1]
    found, said = {}, tokens(text)
    with suppress(NotPlain):
        for phrase, entry in aligned(parse(said, _context([said])).formula, formula):
            key, _, voice = _spelling(
                isinstance(phrase, Atom), len(phrase.args), phrase.name, literal
            )
            found[key] = entry._replace(voice=voice)
    # After `fine(x)` for "has a fine", "is fine" is something else, unless this is a puzzle.
    told = set() if literal else {entry.name for entry in found.values()}
    for each in symbols(formula):
        words = [word.lower() for word in symbol_words(each.name)]
        words = words[len(words) > 1 and words[0] in ("is", "the") :]
        if each.name not in told:
            found.setdefault(
                _key(isinstance(each, Atom), len(each.args), words, literal), Sense(each.name)
            )
    known[literal] = text, list(found.items())
    return known[literal][1]


@per_formula
def _notes(formula: Formula) -> dict[bool, tuple[str, list[tuple[_Key, Sense]]]]:
    """So that a rule set's meanings are worked out once, and go with it."""
    return {}
