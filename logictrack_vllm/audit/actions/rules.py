"""The rules of inference, and which of them lead from some lines to a conclusion. No solver."""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from enum import StrEnum, auto
from itertools import count, islice, permutations

from logictrack_vllm.audit.verdicts import is_rule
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
    Whole,
    children,
    per_formula,
    predicates,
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


FORALL, EXISTS = Quantifier.FORALL, Quantifier.EXISTS


class Inference(StrEnum):
    """The rules of inference that an action may name."""

    MODUS_PONENS = auto()
    MODUS_TOLLENS = auto()
    DISJUNCTIVE_SYLLOGISM = auto()
    CONJUNCTIVE_SYLLOGISM = auto()
    CONJUNCTION_ELIMINATION = auto()
    EXCLUSIVE_ELIMINATION = auto()
    BICONDITIONAL_ELIMINATION = auto()
    DE_MORGAN = auto()
    CONJUNCTION_INTRODUCTION = auto()
    DISJUNCTION_INTRODUCTION = auto()
    EXCLUSIVE_INTRODUCTION = auto()
    IMPLICATION_INTRODUCTION = auto()
    BICONDITIONAL_INTRODUCTION = auto()
    HYPOTHETICAL_SYLLOGISM = auto()
    CONTRAPOSITION = auto()
    UNIVERSAL_INSTANTIATION = auto()
    EXISTENTIAL_INTRODUCTION = auto()
    EXISTENTIAL_ELIMINATION = auto()
    ARITHMETIC = auto()
    REITERATION = auto()
    OPEN = auto()


INTRODUCTIONS = {
    Connective.AND: Inference.CONJUNCTION_INTRODUCTION,
    Connective.OR: Inference.DISJUNCTION_INTRODUCTION,
    Connective.XOR: Inference.EXCLUSIVE_INTRODUCTION,
    Connective.IMPLIES: Inference.IMPLICATION_INTRODUCTION,
    Connective.IFF: Inference.BICONDITIONAL_INTRODUCTION,
}
_ELIMINATIONS = {
    Connective.AND: Inference.CONJUNCTION_ELIMINATION,
    Connective.OR: Inference.DISJUNCTIVE_SYLLOGISM,
    Connective.XOR: Inference.EXCLUSIVE_ELIMINATION,
    Connective.IMPLIES: Inference.MODUS_PONENS,
    Connective.IFF: Inference.BICONDITIONAL_ELIMINATION,
}

Release = tuple[Inference, Formula]


def fitting(dependencies: Iterable[Formula], conclusion: Formula) -> set[Inference]:
    """The rules whose schema the step has. All but `ARITHMETIC` thereby prove it."""
    lines, goal = [canonical(each) for each in dependencies], canonical(conclusion)
    rules = {Inference.REITERATION} if goal in lines else set()
    # What holds of a new thing holds of all.
    for each in {goal, opened(goal, FORALL)}:
        rules.update(_fitting(lines, each))
    if any(_has_witness([*lines, opened(line, EXISTS)], goal) for line in filter(_exists, lines)):
        rules.add(Inference.EXISTENTIAL_ELIMINATION)
    if not any(map(is_rule, lines)) and any(map(_compares, (*lines, goal))):
        rules.add(Inference.ARITHMETIC)
    return rules


def attempted(dependencies: Iterable[Formula], conclusion: Formula) -> Inference:
    """The rule that a step looks like, by its first dependency that is more than a fact.

    Unlike `fitting`, it has a name for a wrong step too.
    """
    for line in dependencies:
        match opened(canonical(line), FORALL):
            case Compound(Connective.IMPLIES, _, result) if not _overlap(result, conclusion):
                return Inference.MODUS_TOLLENS
            case Compound(connective):
                return _ELIMINATIONS[connective]
    if isinstance(body := _unsigned(canonical(conclusion)), Compound):
        return INTRODUCTIONS[body.connective]
    return Inference.REITERATION


def _fitting(given: Sequence[Formula], goal: Formula) -> Iterator[Inference]:
    lines = _instantiated(given, goal)
    facts = _unpacked(lines, ())
    for line in lines:
        for rule, released in _releases(line, facts):
            if goal in _unpacked([released], facts):
                yield rule
    if isinstance(body := _unsigned(goal), Compound):
        holds = truth_by_parts(body, facts)
        if holds is (body is goal):
            yield INTRODUCTIONS[body.connective]
    if goal in lines and goal not in given:
        yield Inference.UNIVERSAL_INSTANTIATION
    if _exists(goal) and _is_instance(goal, facts):
        yield Inference.EXISTENTIAL_INTRODUCTION
    yield from _between_implications(lines, goal)


def _releases(line: Formula, facts: Collection[Formula]) -> Iterator[Release]:
    """What one use of the line's outermost connective gives, in the light of the facts."""
    match line:
        case Compound(Connective.IMPLIES, condition, result):
            if truth(condition, facts):
                yield Inference.MODUS_PONENS, result
            if truth(result, facts) is False:
                yield Inference.MODUS_TOLLENS, negated(condition)
        case Compound(Connective.AND, left, right):
            yield from ((Inference.CONJUNCTION_ELIMINATION, side) for side in (right, left))
        case Compound(connective, left, right):
            for one, other in ((left, right), (right, left)):
                if released := _other_side(connective, truth(one, facts), other):
                    yield _ELIMINATIONS[connective], released
        case Not(Compound(Connective.AND, left, right)):
            for one, other in ((left, right), (right, left)):
                if truth(one, facts):
                    yield Inference.CONJUNCTIVE_SYLLOGISM, negated(other)
    if isinstance(line, Not) and (inward := _denial(line.body)):
        yield Inference.DE_MORGAN, canonical(inward)


def _other_side(connective: Connective, one: bool | None, other: Formula) -> Formula | None:
    match connective, one:
        case (Connective.OR | Connective.XOR, False) | (Connective.IFF, True):
            return other
        case (Connective.XOR, True) | (Connective.IFF, False):
            return negated(other)
    return None


def _denial(formula: Formula) -> Formula | None:
    """Its negation, with the `not` moved one level in."""
    match formula:
        case Compound(Connective.AND, left, right):
            return Compound(Connective.OR, Not(left), Not(right))
        case Compound(Connective.OR, left, right):
            return Compound(Connective.AND, Not(left), Not(right))
        case Compound(Connective.IMPLIES, left, right):
            return Compound(Connective.AND, left, Not(right))
        case Compound(Connective.XOR, left, right):
            return Compound(Connective.IFF, left, right)
        case Compound(Connective.IFF, left, right):
            return Compound(Connective.XOR, left, right)
        case Quantified(quantifier, variable, body):
            return Quantified(EXISTS if quantifier is FORALL else FORALL, variable, Not(body))
    return None


def _unpacked(lines: Iterable[Formula], facts: Collection[Formula]) -> set[Formula]:
    """The lines, and each part of them that the facts set free."""
    found: set[Formula] = set()
    pending = list(lines)
    while pending:
        if (line := pending.pop()) not in found:
            found.add(line)
            pending += [released for _, released in _releases(line, facts)]
    return found


def _between_implications(lines: Iterable[Formula], goal: Formula) -> Iterator[Inference]:
    if not (wanted := _sides(goal)):
        return
    start, end = wanted
    links = {sides for line in lines if (sides := _sides(line))}
    if (negated(end), negated(start)) in links:
        yield Inference.CONTRAPOSITION
    if any(one == (start, other[0]) and other[1] == end for one, other in permutations(links, 2)):
        yield Inference.HYPOTHETICAL_SYLLOGISM


def _has_witness(given: Sequence[Formula], goal: Formula) -> bool:
    """Whether the goal holds of something after one use of each line."""
    lines = _instantiated(given, goal)
    return _exists(goal) and _is_instance(goal, _unpacked(lines, _unpacked(lines, ())))


def _is_instance(goal: Formula, facts: Collection[Formula]) -> bool:
    _, *cases = instances(goal, EXISTS, things_in(sorted(facts, key=repr)))
    return any(truth(case, facts) for case in cases)


def _instantiated(lines: Sequence[Formula], goal: Formula) -> list[Formula]:
    things = things_in([goal, *lines])
    return [instance for line in lines for instance in instances(line, FORALL, things)]


def _sides(formula: Formula) -> tuple[Formula, Formula] | None:
    match formula:
        case Compound(Connective.IMPLIES, condition, result):
            return condition, result
    return None


def _unsigned(formula: Formula) -> Formula:
    return formula.body if isinstance(formula, Not) else formula


def _exists(formula: Formula) -> bool:
    return isinstance(formula, Quantified) and formula.quantifier is EXISTS


def _compares(formula: Formula) -> bool:
    return any(isinstance(node, Comparison | Whole) for node in walk(formula))


def _overlap(one: Formula, other: Formula) -> bool:
    return not predicates(one).isdisjoint(predicates(other))
