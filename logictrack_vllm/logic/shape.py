"""One shape for the formulas that differ only in how their logic is written down."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from logictrack_vllm.logic.formula import (
    AnyNode,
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
    Relation,
    Term,
    Variable,
    rewrite,
    walk,
)

AND, OR, IMPLIES, IFF = Connective.AND, Connective.OR, Connective.IMPLIES, Connective.IFF
Symbol = Atom | Function
Signs = frozenset[bool]


def normal(formula: Formula) -> Formula:
    """An equivalent formula with negations pushed inward, and conditions gathered."""
    match formula:
        case Not(body):
            return negate(normal(body))
        case Comparison(Relation.UNEQUAL):
            return Not(replace(formula, relation=Relation.EQUAL))
        case Compound(Connective.IMPLIES, first, Compound(Connective.IMPLIES, second, result)):
            return normal(Compound(IMPLIES, Compound(AND, first, second), result))
        case Compound(connective, left, right):
            return Compound(connective, normal(left), normal(right))
        case Quantified():
            return replace(formula, body=normal(formula.body))
    return formula


def negate(formula: Formula) -> Formula:
    """The normal negation of a normal formula."""
    match formula:
        case Not(body):
            return body
        case Compound(Connective.AND | Connective.OR as connective, left, right):
            return Compound(OR if connective is AND else AND, negate(left), negate(right))
        case Compound(Connective.IMPLIES, condition, result):
            return Compound(AND, condition, negate(result))
        case Quantified(Quantifier.FORALL, variable, body):
            return Quantified(Quantifier.EXISTS, variable, negate(body))
        case Quantified(Quantifier.EXISTS, variable, body):
            *conditions, last = members(body, AND)
            rule = Compound(IMPLIES, join(conditions), negate(last)) if conditions else None
            return Quantified(Quantifier.FORALL, variable, rule or negate(last))
    return Not(formula)


def opposite(formula: Formula) -> Formula:
    return formula.body if isinstance(formula, Not) else Not(formula)


def plainly_equivalent(left: Formula, right: Formula) -> bool | None:
    """Whether they hold in the same cases, or None if it takes a solver to tell."""
    (one, sign), (other, other_sign) = _unsigned(left), _unsigned(right)
    if one == other:
        return sign == other_sign
    # An atom can be made true or false without touching a formula that is about something else.
    for atom, rest in ((one, other), (other, one)):
        if isinstance(atom, Atom) and all(atom.name != each.name for each in symbols(rest)):
            return False
    if isinstance(one, Atom) and isinstance(other, Atom):
        return False if all(map(is_constant, one.args + other.args)) else None
    return None


def _unsigned(formula: Formula, sign: bool = True) -> tuple[Formula, bool]:
    return _unsigned(formula.body, not sign) if isinstance(formula, Not) else (formula, sign)


def signed(formula: Formula, signs: Signs = frozenset({True})) -> Iterator[tuple[Formula, Signs]]:
    """Each part, with the truth values that it may need if the formula is to hold."""
    yield formula, signs
    flipped = frozenset(not sign for sign in signs)
    match formula:
        case Not(body):
            yield from signed(body, flipped)
        case Quantified(body=body):
            yield from signed(body, signs)
        case Compound(connective, left, right):
            if connective in (Connective.XOR, IFF):
                signs |= flipped
            yield from signed(left, flipped if connective is IMPLIES else signs)
            yield from signed(right, signs)


def members(formula: Formula, connective: Connective) -> list[Formula]:
    if isinstance(formula, Compound) and formula.connective is connective:
        return members(formula.left, connective) + members(formula.right, connective)
    return [formula]


def join(formulas: Sequence[Formula], connective: Connective = AND) -> Formula:
    return reduce(lambda left, right: Compound(connective, left, right), formulas)


def subject_of(formula: Formula) -> Term | None:
    """The first argument that all of a formula's parts share, if they share one."""
    match formula:
        case Atom(_, (subject, *_)) | Comparison(_, Function(_, (subject, *_))):
            return subject
        case Not(body) | Quantified(body=Compound(right=body)) | Quantified(body=body):
            return subject_of(body)
        case Compound(_, left, right) if (shared := subject_of(left)) == subject_of(right):
            return shared
    return None


def generalised(formula: Formula) -> tuple[list[str], Formula]:
    """The variables of the `forall`s that it starts with, and what it says of them."""
    variables = []
    while isinstance(formula, Quantified) and formula.quantifier is Quantifier.FORALL:
        variables.append(formula.variable)
        formula = formula.body
    return variables, formula


def said_of(body: Formula, things: Mapping[str, Term]) -> Formula:
    """With each of these free variables replaced by its thing."""
    match body:
        case Quantified(variable=bound):
            free = {name: thing for name, thing in things.items() if name != bound}
            return replace(body, body=said_of(body.body, free))
        case Not(inner):
            return Not(said_of(inner, things))
        case Compound(connective, left, right):
            return Compound(connective, said_of(left, things), said_of(right, things))
    return rewrite(body, lambda n: things.get(n.name, n) if isinstance(n, Variable) else n)


def condition_met(rule: Formula | None) -> Formula | None:
    """That something meets the rule's condition, if it has one."""
    match rule:
        case Compound(Connective.IMPLIES, condition):
            return condition
        case Quantified(Quantifier.FORALL, variable, body) if inner := condition_met(body):
            return Quantified(Quantifier.EXISTS, variable, inner)
    return None


def consequence(rule: Formula) -> Formula:
    """What a rule says, without its conditions."""
    match rule:
        case Compound(Connective.IMPLIES, _, body) | Quantified(body=body):
            return consequence(body)
        case Compound(Connective.AND, left, right):
            return Compound(AND, consequence(left), consequence(right))
    return rule


def symbols(tree: Node) -> list[Symbol]:
    return [node for node in walk(tree) if isinstance(node, Atom | Function)]


def is_ground(tree: Node) -> bool:
    return not any(isinstance(node, Variable) for node in walk(tree))


def is_constant(node: Node) -> bool:
    return isinstance(node, Function) and not node.args


def rename(tree: AnyNode, name: Callable[[Symbol], str]) -> AnyNode:
    def change(node: Node) -> Node:
        return replace(node, name=name(node)) if isinstance(node, Atom | Function) else node

    return rewrite(tree, change)
