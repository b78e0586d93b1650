"""Applying rules to facts, with no solver. It suggests steps, and proves nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count, product
from typing import NamedTuple

from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    Term,
    Variable,
    constants,
    per_formula,
)

_MAX_CLAUSES = 32
_MAX_PARTS = 200
_MAX_TRIES = 20_000
"""Of a fact in a rule. This runs on the event loop, so it must end soon whatever it is given."""


class Literal(NamedTuple):
    """An argument is a constant's name, or a variable's number."""

    holds: bool
    name: str
    args: tuple[str | int, ...]

    @property
    def opposite(self) -> "Literal":
        return Literal(not self.holds, self.name, self.args)

    @property
    def formula(self) -> Formula:
        atom = Atom(self.name, tuple(Function(str(arg)) for arg in self.args))
        return atom if self.holds else Not(atom)

    def given(self, values: "_Values") -> "Literal":
        return Literal(self.holds, self.name, tuple(values.get(arg, arg) for arg in self.args))


class Derivation(NamedTuple):
    line: str
    grounds: tuple[Literal, ...]


_Values = Mapping[str | int, str | int]
_Clause = tuple[Literal | None, ...]
"""One of these holds. None stands for a part that only a solver can read, such as `n > 3`."""


class Chaining:
    """What the `rules` add to the `facts`, shortest derivations first, until the goal is reached.

    A `bold` one also uses rules backwards, and hopes that the conditions it cannot read are met.
    """

    def __init__(
        self, facts: Mapping[str, Formula], rules: Mapping[str, Formula], goal: Formula, bold: bool
    ) -> None:
        self.known: dict[Literal, Derivation] = {}
        self._about: dict[tuple[bool, str], list[Literal]] = defaultdict(list)
        self._tries = count()
        for name, fact in facts.items():
            units = (clause[0] for clause in _clauses(fact) if len(clause) == 1)
            self._learn((each, Derivation(name, ())) for each in units if each)
        self.stated = frozenset(self.known)
        denials = [clause for clause in _clauses(Not(goal)) if None not in clause]
        uses = [(name, *use) for name, rule in rules.items() for use in _uses(rule, bold)]
        named = (sorted(constants(each)) for each in (goal, *facts.values()))
        self._things = list(dict.fromkeys(name for names in named for name in names))
        while (reached := self._refuting(denials)) is None and self._learn(self._round(uses)):
            pass
        self.goal_grounds = reached
        """The literals that make the goal true, if it was reached."""

    def first_steps(self, wanted: Iterable[Literal]) -> list[Literal]:
        """Those on the way to the `wanted` ones that follow from stated facts by one rule."""
        steps, seen, pending = [], set(self.stated), list(wanted)[::-1]
        while pending:
            if (literal := pending.pop()) not in seen:
                seen.add(literal)
                grounds = self.known[literal].grounds
                pending += reversed(grounds)
                steps += [literal] if self.stated.issuperset(grounds) else []
        return steps

    def _learn(self, found: Iterable[tuple[Literal, Derivation]]) -> bool:
        before = len(self.known)
        for literal, derivation in list(found):
            if literal not in self.known and literal.opposite not in self.known:
                self.known[literal] = derivation
                self._about[literal.holds, literal.name].append(literal)
        return len(self.known) > before

    def _round(
        self, uses: Iterable[tuple[str, Literal, tuple[Literal, ...]]]
    ) -> Iterator[tuple[Literal, Derivation]]:
        for name, result, conditions in uses:
            for values in self._matches(conditions):
                derivation = Derivation(name, tuple(each.given(values) for each in conditions))
                partial = result.given(values)
                free = list(dict.fromkeys(arg for arg in partial.args if isinstance(arg, int)))
                for things in product(self._things, repeat=len(free)):
                    if self._is_spent():
                        return
                    yield partial.given(dict(zip(free, things, strict=True))), derivation

    def _refuting(self, clauses: Iterable[_Clause]) -> tuple[Literal, ...] | None:
        for clause in clauses:
            opposites = [each.opposite for each in clause if each]
            for values in self._matches(opposites):
                return tuple(each.given(values) for each in opposites)
        return None

    def _matches(self, conditions: Sequence[Literal]) -> list[_Values]:
        found: list[_Values] = [{}]
        for condition in conditions:
            if self._is_spent():
                return []
            found = [more for values in found for more in self._meeting(condition, values)]
        return found

    def _meeting(self, condition: Literal, values: _Values) -> Iterator[_Values]:
        for fact in self._about.get((condition.holds, condition.name), ()):
            if self._is_spent():
                return
            pairs = zip(condition.args, fact.args, strict=False)
            more = {arg: thing for arg, thing in pairs if isinstance(arg, int)} | dict(values)
            if condition.given(more) == fact:
                yield more

    def _is_spent(self) -> bool:
        return next(self._tries) > _MAX_TRIES


def _uses(rule: Formula, bold: bool) -> Iterator[tuple[Literal, tuple[Literal, ...]]]:
    """Each result that the rule can give, with its conditions."""
    for clause in _clauses(rule):
        if clause[-1] and (bold or None not in clause):
            literals = [each for each in clause if each]
            for result in literals[::-1] if bold else literals[-1:]:
                yield result, tuple(each.opposite for each in literals if each != result)


@per_formula
def _clauses(formula: Formula) -> list[_Clause]:
    numbers = count()

    def clauses(part: Formula, holds: bool, scope: Mapping[str, int]) -> list[_Clause]:
        if next(numbers) > _MAX_PARTS:
            return [(None,)]
        match part:
            case Atom(name, args):
                names = [each for arg in args if (each := _name(arg, scope)) is not None]
                return [(Literal(holds, name, tuple(names)) if len(names) == len(args) else None,)]
            case Not(body):
                return clauses(body, not holds, scope)
            case Quantified(quantifier, name, body) if holds == (quantifier is Quantifier.FORALL):
                return clauses(body, holds, {**scope, name: next(numbers)})
            case Compound(Connective.IFF | Connective.XOR as kind, left, right):
                alike = holds == (kind is Connective.IFF)
                return [
                    *_either(clauses(left, False, scope), clauses(right, alike, scope)),
                    *_either(clauses(right, not alike, scope), clauses(left, True, scope)),
                ]
            case Compound(kind, left, right):
                one = clauses(left, holds != (kind is Connective.IMPLIES), scope)
                other = clauses(right, holds, scope)
                return one + other if holds == (kind is Connective.AND) else _either(one, other)
        return [(None,)]

    return clauses(formula, True, {})


def _either(left: list[_Clause], right: list[_Clause]) -> list[_Clause]:
    if len(left) * len(right) > _MAX_CLAUSES:
        return [(None,)]
    return [one + other for one in left for other in right]


def _name(term: Term, scope: Mapping[str, int]) -> str | int | None:
    match term:
        case Variable(name):
            return scope.get(name)
        case Function(name, ()):
            return name
    return None
