"""Other ways in which a person might fairly read the same sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import (
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Number,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.sorts import Sort, Symbol, infer_sorts

_EITHER = re.compile(r"\beither\b(?!.*\bboth\b)", re.IGNORECASE)
_HYPOTHETICAL = re.compile(r"\b(if|when|whenever|unless)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """`changes` are lines that join the premises, or replace those with the same id."""

    condition: str
    changes: Lines
    goal: Formula

    async def result(self, pool: SolverPool, given: Lines) -> Result:
        """Changes that clash with the premises cannot be meant. The others may still be."""
        changes = dict(self.changes)
        while True:
            decision = await decide(pool, given | changes, self.goal, scenarios=False)
            clashing = [name for name in decision.uses if name in changes]
            if decision.result is not Result.INCONSISTENT or not clashing:
                return decision.result
            del changes[clashing[-1]]


def other_readings(ledger: Ledger, goal: Given) -> Iterator[Reading]:
    """The readings that differ from the formulas as they stand."""
    assert goal.formula is not None
    if distinct := _distinct_names([*ledger.given.values(), goal.formula]):
        yield Reading("different names are different things", distinct, goal.formula)
    if members := _members(ledger):
        yield Reading("every class that is named has a member", members, goal.formula)
    for connective, kind in ((Connective.OR, "inclusive"), (Connective.XOR, "exclusive")):
        changes = {
            str(premise.id): formula
            for premise in ledger.premises
            if premise.formula and (formula := _read_either(premise, connective)) != premise.formula
        }
        reread = _read_either(goal, connective)
        if changes or reread != goal.formula:
            yield Reading(f'"either" is {kind}', changes, reread)


def _distinct_names(formulas: list[Formula]) -> Lines:
    """Gives each named thing a serial number: linear, where pairwise `!=` is quadratic."""
    symbols = infer_sorts(formulas).symbols

    def is_thing(term: Term) -> bool:
        if isinstance(term, Function):
            return symbols[Symbol.of(term)].result is Sort.THING
        return isinstance(term, Variable)

    # Unless things are compared, no decision depends on whether two names are one thing.
    nodes = (node for formula in formulas for node in walk(formula))
    if not any(isinstance(node, Comparison) and is_thing(node.left) for node in nodes):
        return {}
    names = [name for name, arity in symbols if not arity and is_thing(Function(name))]
    return {f"name {name}": _serial(name, number) for number, name in enumerate(names)}


def _serial(name: str, number: int) -> Formula:
    serial = Function("serial number", (Function(name),))
    return Comparison(Relation.EQUAL, serial, Number(Fraction(number)))


def _members(ledger: Ledger) -> Lines:
    """To say "all pilots fly" suggests that there are pilots; "if someone is a pilot" does not."""
    members: Lines = {}
    for premise in ledger.premises:
        match premise.formula:
            case Quantified(Quantifier.FORALL, variable, Compound(Connective.IMPLIES, subject)):
                if not _HYPOTHETICAL.search(premise.text):
                    members[f"member {premise.id}"] = Quantified(
                        Quantifier.EXISTS, variable, subject
                    )
    return members


def _read_either(sentence: Given, connective: Connective) -> Formula:
    """Whoever reviewed a formula has chosen its reading."""
    assert sentence.formula is not None
    if sentence.reviewed or not _EITHER.search(sentence.text):
        return sentence.formula

    def swap(node: Node) -> Node:
        if isinstance(node, Compound) and node.connective in (Connective.OR, Connective.XOR):
            return Compound(connective, node.left, node.right)
        return node

    return rewrite(sentence.formula, swap)
