"""Which of a plain sentence's phrases each symbol of its given formula stands for."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.phrases import phrase_words
from logictrack_vllm.english.words import symbol_words
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Quantified,
    Variable,
    constants,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import Symbol, members, normal, symbols


class Voice(NamedTuple):
    """Whether a phrase is a noun, adjective or verb, and where it has articles and names."""

    part: str
    marks: str | None


class Entry(NamedTuple):
    """`places` says which of a phrase's arguments the symbol takes, in its order.

    It takes none of the `fixed` ones, as `may_enter(x)` does not take the lab.
    """

    name: str
    voice: Voice | None = None
    places: tuple[int, ...] | None = None
    fixed: tuple[Node, ...] = ()


def aligned(parsed: Formula, given: Formula) -> list[tuple[Symbol, Entry]]:
    """Which phrase each symbol stands for. None does, unless the two formulas then are one."""
    if sum(isinstance(node, Quantified) for node in walk(given)) > 1:
        return []
    given = rewrite(given, _with_x)
    things = _paired([Function(c) for c in constants(parsed)], map(Function, constants(given)))
    parsed = _swapped(parsed, things)
    said = _paired(*([each for each in symbols(side) if each.args] for side in (parsed, given)))
    if _outline(normal(_swapped(parsed, said))) != _outline(normal(given)):
        return []
    entries = [(phrase, Entry(symbol.name)) for phrase, symbol in things.items()]
    for phrase, symbol in said.items():
        if type(phrase) is not type(symbol) or not {*symbol.args} <= {*phrase.args}:
            return []
        places = tuple(map(phrase.args.index, symbol.args))
        fixed = tuple(_unmarked(arg) for arg in phrase.args if arg not in symbol.args)
        if len({*places}) == len(places) and not any(isinstance(a, Variable) for a in fixed):
            entries.append((phrase, Entry(symbol.name, None, places, fixed)))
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
