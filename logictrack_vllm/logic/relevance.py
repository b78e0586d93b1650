"""Which lines of a problem can matter to whether it is satisfiable."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Node,
    Not,
    Number,
    Quantified,
    Relation,
    Symbol,
    Variable,
    per_formula,
    require_linear,
    walk,
)
from logictrack_vllm.logic.shape import signed
from logictrack_vllm.logic.sorts import Sort, infer_sorts

_MAX_CLASH = 200
"""Trying each line takes quadratic time, which the solver's time limit cannot cut short."""

_Setting = tuple[str, int, bool]
"""A predicate's name and arity, and the truth value that it is given for everything."""


def relevant(lines: Mapping[str, Formula]) -> dict[str, Formula]:
    """The lines that could be part of a minimal clash, given the sorts of them all.

    If no line ever needs a predicate to fail, making it true of everything spoils no model, and
    leaves its things and numbers as they are. So a line that this makes true can go, which may
    free more predicates. The same holds with true and false exchanged.
    """
    harmed = Counter(each for line in lines.values() for each in _harmed_by(line))
    waiting = defaultdict(list)
    for name, line in lines.items():
        for setting in _made_true_by(line):
            waiting[setting].append(name)
    kept = dict(lines)
    harmless = [setting for setting in waiting if setting not in harmed]
    while harmless:
        for name in waiting[harmless.pop()]:
            for setting in _harmed_by(kept.pop(name)) if name in kept else ():
                harmed[setting] -= 1
                if not harmed[setting]:
                    harmless.append(setting)
    return kept


def are_all_needed(clash: Mapping[str, Formula]) -> bool:
    """Whether it is plain that without any one of the lines, nothing is left to clash."""
    rests = ({other: clash[other] for other in clash if other != name} for name in clash)
    return len(clash) <= _MAX_CLASH and not any(map(relevant, rests))


def are_separable(formulas: Iterable[Formula]) -> bool:
    """Whether they fit together, and any of them are as satisfiable alone as among the others.

    One formula can make another's symbol a number or a date. That shows only where dates make
    numbers whole, or where `forall x. x = a` limits how many things there are, as numbers are
    endless.
    """
    uses = list(map(_footprint, formulas))
    if any(each.dates for each in uses):
        return False
    if any(each.counts_things for each in uses) and any(each.numbers for each in uses):
        return False
    terms = frozenset[Symbol]().union(*(each.terms for each in uses))
    return all(terms.isdisjoint(each.statements) for each in uses)


class _Footprint(NamedTuple):
    statements: frozenset[Symbol]
    terms: frozenset[Symbol]
    numbers: bool
    dates: bool
    counts_things: bool


@per_formula
def _footprint(formula: Formula) -> _Footprint:
    """Raises what the solver would, so that leaving a formula out hides no fault in it."""
    signature, nodes = infer_sorts([formula]), list(walk(formula))
    for node in nodes:
        if isinstance(node, Arithmetic):
            require_linear(node)
    declared = signature.symbols
    statements = frozenset(each for each in declared if declared[each].result is Sort.TRUTH)
    sorts = {sort for args, result in declared.values() for sort in (*args, result)}
    return _Footprint(
        statements,
        frozenset(declared) - statements,
        numbers=Sort.NUMBER in (*sorts, *signature.variables),
        dates=signature.has_dates,
        counts_things=any(map(_equates_variable, nodes)),
    )


def _equates_variable(node: Node) -> bool:
    match node:
        case Comparison(Relation.EQUAL | Relation.UNEQUAL, left, right):
            is_numeric = any(isinstance(side, Number | Arithmetic) for side in (left, right))
            return not is_numeric and Variable in (type(left), type(right))
    return False


@per_formula
def _harmed_by(formula: Formula) -> frozenset[_Setting]:
    """The settings that could make the formula fail."""
    return frozenset(
        (part.name, len(part.args), not sign)
        for part, signs in signed(formula)
        if isinstance(part, Atom)
        for sign in signs
    )


@per_formula
def _made_true_by(formula: Formula) -> frozenset[_Setting]:
    return _forcing(formula, wanted=True)


def _forcing(formula: Formula, wanted: bool) -> frozenset[_Setting]:
    """Settings of which any one gives the formula the `wanted` value."""
    match formula:
        case Atom(name, args):
            return frozenset({(name, len(args), wanted)})
        case Not(body):
            return _forcing(body, not wanted)
        case Quantified(body=body):
            return _forcing(body, wanted)
        case Compound(Connective.AND | Connective.OR | Connective.IMPLIES as kind, left, right):
            one = _forcing(left, wanted != (kind is Connective.IMPLIES))
            other = _forcing(right, wanted)
            return one & other if wanted == (kind is Connective.AND) else one | other
    return frozenset()
