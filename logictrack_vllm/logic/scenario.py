"""Which facts of a model to show, so that a person can see why the last line can hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, count, islice, product

from boltons.iterutils import unique_iter

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Function,
    Node,
    Not,
    Number,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    predicates,
    walk,
)
from logictrack_vllm.logic.grounding import creates_things
from logictrack_vllm.logic.shape import said_of, symbols
from logictrack_vllm.logic.sorts import Signature, Sort, Symbol


def name_witnesses(formulas: Sequence[Formula]) -> list[Formula]:
    """Turn `exists x. p(x)` into `p(some_x)`, and `not forall x. p(x)` into `not p(some_x)`.

    Each name is new, so any subset of the formulas is exactly as satisfiable as before. What exists
    only for each of something else has no one name, and is left to Z3.
    """
    namer = _Namer(formulas)
    # The last formula's witnesses lead the scenario, so they get the plainest names.
    named = [namer.formula(f, asserted=True) if creates_things(f) else f for f in formulas[::-1]]
    return named[::-1]


class _Namer:
    def __init__(self, formulas: Sequence[Formula]) -> None:
        self._formulas = formulas
        self._suffixes = count(2)

    def formula(self, formula: Formula, asserted: bool) -> Formula:
        match formula:
            case Not(body):
                return Not(self.formula(body, not asserted))
            case Compound(Connective.AND | Connective.OR | Connective.IMPLIES, left, right):
                on_left = asserted != (formula.connective is Connective.IMPLIES)
                sides = self.formula(left, on_left), self.formula(right, asserted)
                return Compound(formula.connective, *sides)
            case Quantified(kind, variable, body) if (kind is Quantifier.EXISTS) == asserted:
                return self.formula(said_of(body, {variable: self._fresh(variable)}), asserted)
        return formula

    def _fresh(self, variable: str) -> Function:
        name = f"some_{variable}"
        while name in self._taken:
            name = f"some_{variable}_{next(self._suffixes)}"
        self._taken.add(name)
        return Function(name)

    @cached_property
    def _taken(self) -> set[str]:
        return {each.name for formula in self._formulas for each in symbols(formula)}


MAX_FACTS = 12
_MAX_NAMES_COMPARED = 16
_NUMERIC = frozenset({Sort.NUMBER, Sort.DATE})

Topic = Atom | Comparison | Function
"""What one fact reports: a ground atom's truth, whether two things are one, or a number's value."""

Evaluate = Callable[[Topic], bool | Fraction | None]
"""A topic's value in the model, or None where the model gives no plain value."""


def describe(
    formulas: Sequence[Formula], signature: Signature, evaluate: Evaluate
) -> tuple[Formula, ...]:
    """At most `MAX_FACTS` ground literals and values that are true together in the model."""
    if not formulas:
        return ()
    topics = unique_iter(_Topics(formulas, signature, evaluate).by_relevance())
    facts = (_fact(topic, evaluate(topic), signature) for topic in topics)
    return tuple(islice(filter(None, facts), MAX_FACTS))


def _fact(topic: Topic, value: bool | Fraction | None, signature: Signature) -> Formula | None:
    match topic, value:
        case Function() as term, Fraction() as number:
            is_date = signature.symbols[Symbol.of(term)].result is Sort.DATE
            # A date that nothing pins down may fall outside the calendar, and is left out.
            shown = Date.numbered(number) if is_date else Number(number)
            return Comparison(Relation.EQUAL, term, shown) if shown else None
        case Comparison(_, left, right), bool(same):
            return Comparison(Relation.EQUAL if same else Relation.UNEQUAL, left, right)
        case Atom() as atom, bool(holds):
            return atom if holds else Not(atom)
    return None


def _is_ground(node: Node) -> bool:
    return not any(isinstance(part, Variable | Arithmetic) for part in walk(node))


class _Topics:
    def __init__(self, formulas: Sequence[Formula], signature: Signature, evaluate: Evaluate):
        self._last = list(walk(formulas[-1]))
        self._all = self._last + [node for formula in formulas[:-1] for node in walk(formula)]
        said = predicates(formulas[-1])
        related = (formula for formula in formulas[:-1] if predicates(formula) & said)
        self._near = [node for formula in related for node in walk(formula)]
        self._declarations = signature.symbols
        self._evaluate = evaluate

    def by_relevance(self) -> Iterator[Topic]:
        """Lazily, since there may be very many and only the first few are shown."""
        yield from self._written(self._last)
        named, everyone = self._constants(self._last), self._constants(self._all)
        if any(isinstance(node, Variable) for node in self._last):
            yield from self._applied(self._last, everyone)
        yield from self._aliases(everyone)
        yield from self._applied(self._near, named)
        yield from self._applied(self._all, named or everyone)
        yield from self._written(self._all)

    def _written(self, nodes: Iterable[Node]) -> Iterator[Topic]:
        for node in nodes:
            match node:
                case Atom() if _is_ground(node):
                    yield node
                case Function() if self._sort(node) in _NUMERIC and _is_ground(node):
                    yield node
                case Comparison(_, left, right) if self._is_thing(left) and _is_ground(node):
                    yield Comparison(Relation.EQUAL, left, right)

    def _applied(self, nodes: Iterable[Node], things: Sequence[Function]) -> Iterator[Topic]:
        """Each predicate and numeric function among the nodes, on each choice of the things."""
        for symbol in unique_iter(Symbol.of(n) for n in nodes if isinstance(n, Atom | Function)):
            places, result = self._declarations[symbol]
            if places and _NUMERIC.isdisjoint(places) and result is not Sort.THING:
                build = Atom if result is Sort.TRUTH else Function
                for args in product(things, repeat=symbol.arity):
                    yield build(symbol.name, args)

    def _aliases(self, things: Sequence[Function]) -> Iterator[Topic]:
        """Two names for one thing. Without equality in the formulas that is only an accident."""
        if any(isinstance(node, Comparison) and self._compares_things(node) for node in self._all):
            pairs = combinations(things[:_MAX_NAMES_COMPARED], 2)
            yield from filter(self._evaluate, (Comparison(Relation.EQUAL, *p) for p in pairs))

    def _constants(self, nodes: Iterable[Node]) -> list[Function]:
        constants = (node for node in nodes if isinstance(node, Function) and not node.args)
        return list(filter(self._is_thing, dict.fromkeys(constants)))

    def _compares_things(self, comparison: Comparison) -> bool:
        sides = comparison.left, comparison.right
        return any(map(self._is_thing, sides)) or all(isinstance(s, Variable) for s in sides)

    def _is_thing(self, term: Term) -> bool:
        return isinstance(term, Function) and self._sort(term) is Sort.THING

    def _sort(self, term: Function) -> Sort:
        return self._declarations[Symbol.of(term)].result
