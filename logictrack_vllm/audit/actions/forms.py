"""Formulas compared by their form, which is all that a rule of inference may look at."""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count, islice

from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Not,
    Quantified,
    Quantifier,
    Variable,
    children,
    per_formula,
    rewrite,
    walk,
)

MAX_INSTANCES = 64
"""Of one quantified line, in one step."""

_TRUTH_TABLES: dict[Connective, Callable[[bool, bool], bool]] = {
    Connective.AND: operator.and_,
    Connective.OR: operator.or_,
    Connective.XOR: operator.ne,
    Connective.IMPLIES: operator.le,
    Connective.IFF: operator.eq,
}

Place = tuple[str, int]
"""A predicate, function or relation, and one of its arguments."""
Things = dict[Place, list[Node]]


def canonical(formula: Formula) -> Formula:
    """One spelling, whatever the double negations, the variables' names and the sides' order."""
    return rewrite(rewrite(formula, _renamed), _ordered)


def negated(formula: Formula) -> Formula:
    return formula.body if isinstance(formula, Not) else Not(formula)


def truth(formula: Formula, facts: Collection[Formula]) -> bool | None:
    """What the facts make of it by the truth tables alone, or None if they leave it open."""
    if formula in facts:
        return True
    if negated(formula) in facts:
        return False
    match formula:
        case Not(body):
            return None if (inner := truth(body, facts)) is None else not inner
        case Compound():
            return truth_by_parts(formula, facts)
    return None


def truth_by_parts(formula: Compound, facts: Collection[Formula]) -> bool | None:
    left, right = (truth(side, facts) for side in (formula.left, formula.right))
    values = {
        _TRUTH_TABLES[formula.connective](one, other)
        for one in ((True, False) if left is None else (left,))
        for other in ((True, False) if right is None else (right,))
    }
    return values.pop() if len(values) == 1 else None


def things_in(formulas: Iterable[Formula]) -> Things:
    """The terms that stand in each place, and so are worth trying for a variable in that place."""
    things: Things = defaultdict(list)
    for place, term in (each for formula in formulas for each in _places(formula)):
        if not any(isinstance(node, Variable) for node in walk(term)):
            things[place].append(term)
    return things


def instances(formula: Formula, quantifier: Quantifier, things: Things) -> list[Formula]:
    """The formula, then what it says of the things as each leading `quantifier` is taken off."""
    return list(islice(_instances(formula, quantifier, things), MAX_INSTANCES))


def opened(formula: Formula, quantifier: Quantifier) -> Formula:
    """What it says of new things, with names that no written formula can have."""
    numbers = count()
    while isinstance(formula, Quantified) and formula.quantifier is quantifier:
        formula = _about(formula, Function(f"?{quantifier}{next(numbers)}"))
    return formula


def _instances(formula: Formula, quantifier: Quantifier, things: Things) -> Iterator[Formula]:
    yield formula
    if isinstance(formula, Quantified) and formula.quantifier is quantifier:
        places = (place for place, term in _places(formula) if term == Variable(formula.variable))
        fitting = dict.fromkeys(thing for place in places for thing in things.get(place, ()))
        for thing in fitting or [Function("?anything")]:
            yield from _instances(_about(formula, thing), quantifier, things)


def _about(formula: Quantified, thing: Node) -> Formula:
    variable = Variable(formula.variable)
    return canonical(rewrite(formula.body, lambda node: thing if node == variable else node))


def _places(formula: Formula) -> Iterator[tuple[Place, Node]]:
    for node in walk(formula):
        if isinstance(node, Atom | Function | Comparison):
            name = node.relation if isinstance(node, Comparison) else node.name
            yield from (((name, index), term) for index, term in enumerate(children(node)))


def _renamed(node: Node) -> Node:
    """A variable is named by the quantifiers inside its own, so a part reads the same anywhere."""
    if not isinstance(node, Quantified):
        return node
    name = f"?{sum(isinstance(part, Quantified) for part in walk(node))}"
    old, new = Variable(node.variable), Variable(name)
    return Quantified(node.quantifier, name, rewrite(node.body, lambda n: new if n == old else n))


def _ordered(node: Node) -> Node:
    match node:
        case Not(Not(body)):
            return body
        case Compound(connective, left, right) if connective is not Connective.IMPLIES:
            return Compound(connective, *sorted((left, right), key=_spelling))
    return node


@per_formula
def _spelling(formula: Formula) -> str:
    """Built from those of its sides, so that a long chain is not printed again at every link."""
    if isinstance(formula, Compound):
        left, right = _spelling(formula.left), _spelling(formula.right)
        return f"Compound({formula.connective}, {left}, {right})"
    return repr(formula)
