"""Other ways in which a person might fairly read the same sentences."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import pairwise

from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.decision import Decision, Result, decide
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
    predicates,
    rewrite,
    walk,
)
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.sorts import Sort, Symbol, infer_sorts
from logictrack_vllm.reading.translation.words import split

_CAN_EITHER = re.compile(r"\bcan either\b|\beither can\b", re.IGNORECASE)
_HYPOTHETICAL = re.compile(r"\b(if|when|whenever|unless)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """`changes` are lines that join the premises, or replace those with the same id."""

    guard: str
    condition: str
    changes: Lines
    goal: Formula

    async def decision(self, pool: SolverPool, given: Lines) -> Decision:
        """Changes that clash with the premises cannot be meant. The others may still be."""
        changes = dict(self.changes)
        while True:
            decision = await decide(pool, given | changes, self.goal, scenarios=False)
            clashing = [name for name in decision.uses if name in changes]
            if decision.result is not Result.INCONSISTENT or not clashing:
                return decision
            del changes[clashing[-1]]


def other_readings(ledger: Ledger, goal: Given) -> Iterator[Reading]:
    """The readings that differ from the formulas as they stand."""
    assert goal.formula is not None
    if distinct := _distinct_names([*ledger.given.values(), goal.formula]):
        yield Reading(
            "distinct names", "different names are different things", distinct, goal.formula
        )
    if members := _members(ledger):
        yield Reading(
            "empty classes", "every class that is named has a member", members, goal.formula
        )
    for condition, reread in _EITHERS.items():
        changes = {
            str(premise.id): formula
            for premise in ledger.premises
            if premise.formula and (formula := _reread(premise, reread)) != premise.formula
        }
        if changes or _reread(goal, reread) != goal.formula:
            yield Reading("either", condition, changes, _reread(goal, reread))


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


def _reread(sentence: Given, reading: Callable[[str, Compound], Connective]) -> Formula:
    """Whoever reviewed a formula has chosen its reading."""
    assert sentence.formula is not None
    if sentence.reviewed:
        return sentence.formula

    def swap(node: Node) -> Node:
        if isinstance(node, Compound) and node.connective in (Connective.OR, Connective.XOR):
            return replace(node, connective=reading(sentence.text, node))
        return node

    return rewrite(sentence.formula, swap)


def _unmarked(connective: Connective, text: str, choice: Compound) -> Connective:
    """Each "but not both" or "or both" settles one "either"."""
    said = [word.text for word in split(text)]
    marks = sum(pair in (("not", "both"), ("or", "both")) for pair in pairwise(said))
    return connective if said.count("either") > marks else choice.connective


def _free_choice(text: str, choice: Compound) -> Connective:
    is_ability = all(name.startswith("can_") for name in predicates(choice))
    return Connective.AND if is_ability and _CAN_EITHER.search(text) else choice.connective


_EITHERS: dict[str, Callable[[str, Compound], Connective]] = {
    '"either" is inclusive': partial(_unmarked, Connective.OR),
    '"either" is exclusive': partial(_unmarked, Connective.XOR),
    '"can either" allows both': _free_choice,
}
