"""Names for the things that formulas say exist, so that a scenario can speak of them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    walk,
)
from logictrack_vllm.logic.grounding import creates_things
from logictrack_vllm.logic.shape import said_of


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
        nodes = (node for formula in self._formulas for node in walk(formula))
        return {node.name for node in nodes if isinstance(node, Atom | Function)}
