"""Which terms stand for dates.

A date is a number of days to the solver, so `born(ann) < 2020` would compare about 737,000 with
2020 and prove nonsense. Dates are therefore told from plain numbers, as units are in physics.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Date,
    Formula,
    Function,
    Node,
    Number,
    Operator,
    Quantified,
    SortError,
    Symbol,
    Term,
    Variable,
    children,
    walk,
)
from logictrack_vllm.logic.text import term_text, to_text

_MAX_DATING_LINES = 8


class Dates(NamedTuple):
    """Everything that has to be a date for the formulas to make sense."""

    symbols: set[Symbol]
    places: set[tuple[Symbol, int]]
    variables: set[int]
    """Quantifiers are counted from 0, in reading order through all the formulas."""


def is_date(term: Term, formulas: Iterable[Formula]) -> bool:
    """Whether the formulas make the term a date. Raises as `infer_dates` does."""
    nodes: list[Node] = [*formulas, term]
    if not _has_dates(nodes):
        return False
    inference = _DateInference()
    *_, slot = (inference.visit(node, {}) for node in nodes)
    return slot in inference.dates()


def infer_dates(formulas: Iterable[Formula]) -> Dates:
    """Raises `SortError` if a date is compared with a plain number, added to a date or scaled."""
    formulas = list(formulas)
    if not _has_dates(formulas):
        return Dates(set(), set(), set())
    inference = _DateInference()
    for formula in formulas:
        inference.visit(formula, {})
    dates = inference.dates()
    return Dates(
        {symbol for symbol, slot in inference.symbols.items() if slot in dates},
        {place for place, slot in inference.places.items() if slot in dates},
        {index for index, slot in enumerate(inference.variables) if slot in dates},
    )


def dating(lines: Mapping[str, Formula], kept: Collection[str]) -> tuple[str, ...]:
    """The `kept` ids, and just enough others that all the dates in the kept lines stay dates."""

    def dates_within(ids: Iterable[str]) -> tuple[object, ...]:
        # The kept lines come first, so that their quantifiers keep their numbers.
        dates = infer_dates([*formulas, *(lines[line] for line in ids)])
        places = {place for place in dates.places if place[0] in symbols}
        return dates.symbols & symbols, places, {n for n in dates.variables if n < quantifiers}

    formulas = [lines[line] for line in kept]
    nodes = [node for formula in formulas for node in walk(formula)]
    symbols = {Symbol.of(node) for node in nodes if isinstance(node, Atom | Function)}
    quantifiers = sum(isinstance(node, Quantified) for node in nodes)
    others = [line for line in lines if line not in kept]
    wanted = dates_within(others)
    added: list[str] = []
    # More lines never make fewer dates, so halving finds the last line that is needed.
    while dates_within(added) != wanted:
        if len(added) == _MAX_DATING_LINES:
            # Spare lines are better than a search that outlasts the solver's time limit.
            return tuple(lines)
        last = bisect_left(
            range(len(others)), True, key=lambda n: dates_within(added + others[: n + 1]) == wanted
        )
        added.append(others[last])
    return tuple(line for line in lines if line in kept or line in added)


def _has_dates(nodes: Iterable[Node]) -> bool:
    return any(isinstance(part, Date) for node in nodes for part in walk(node))


class _Unit:
    """A symbol, an argument place, a variable or a term: a date, no date, or not yet known."""

    def __init__(self, is_date: bool | None = None) -> None:
        self.is_date = is_date


_Ways = tuple[tuple[bool, ...], ...]

_ALIKE: _Ways = ((False, False), (True, True))
# Which of the left side, the right side and the result can be dates together.
_PLAIN = (False, False, False)
_OPERATIONS: Mapping[Operator, _Ways] = {
    Operator.PLUS: (_PLAIN, (True, False, True), (False, True, True)),
    Operator.MINUS: (_PLAIN, (True, False, True), (True, True, False)),
    Operator.TIMES: (_PLAIN,),
    Operator.DIVIDE: (_PLAIN,),
}


class _Constraint(NamedTuple):
    node: Node
    slots: tuple[_Unit, ...]
    ways: _Ways

    def settle(self) -> list[_Unit]:
        """Fills the slots on which all the ways that still fit agree, and returns them."""
        known = [slot.is_date for slot in self.slots]
        ways = [w for w in self.ways if all(k in (None, v) for k, v in zip(known, w, strict=True))]
        if not ways:
            raise SortError(self._misfit())
        settled = []
        for slot, values in zip(self.slots, zip(*ways, strict=True), strict=True):
            if slot.is_date is None and len(set(values)) == 1:
                slot.is_date = values[0]
                settled.append(slot)
        return settled

    def _misfit(self) -> str:
        text = term_text(self.node) if isinstance(self.node, Term) else to_text(self.node)
        left, right = (slot.is_date for slot in self.slots[:2])
        match self.node:
            case Arithmetic(Operator.TIMES | Operator.DIVIDE) if left or right:
                return f"'{text}' multiplies or divides a date: subtract another date from it first"
            case Arithmetic(Operator.PLUS) if left and right:
                return f"'{text}' adds two dates: only a number of days can be added to a date"
        return (
            f"'{text}' mixes a date with a plain number, by itself or with the other formulas: "
            "write every date in full, as in 2027-02-15, and subtract two dates to count days"
        )


class _DateInference:
    def __init__(self) -> None:
        self.symbols: dict[Symbol, _Unit] = defaultdict(_Unit)
        self.places: dict[tuple[Symbol, int], _Unit] = defaultdict(_Unit)
        self.variables: list[_Unit] = []
        self._rules: list[_Constraint] = []
        self._slots: set[_Unit] = set()

    def visit(self, node: Node, scope: Mapping[str, _Unit]) -> _Unit:
        """The slot of the node's value. That of a statement is never a date."""
        if isinstance(node, Quantified):
            self.variables.append(bound := _Unit())
            scope = {**scope, node.variable: bound}
        parts = [self.visit(child, scope) for child in children(node)]
        slot = _Unit()
        match node:
            case Number():
                slot = _Unit(isinstance(node, Date))
            case Variable(name):
                slot = scope.get(name, slot)
            case Atom() | Function():
                symbol = Symbol.of(node)
                slot = self.symbols[symbol]
                for index, part in enumerate(parts):
                    self._rules.append(
                        _Constraint(node, (self.places[symbol, index], part), _ALIKE)
                    )
            case Arithmetic(operator):
                self._rules.append(_Constraint(node, (*parts, slot), _OPERATIONS[operator]))
            case Comparison():
                self._rules.append(_Constraint(node, tuple(parts), _ALIKE))
        self._slots.add(slot)
        return slot

    def dates(self) -> set[_Unit]:
        rules_on = defaultdict(list)
        for rule in self._rules:
            for slot in rule.slots:
                rules_on[slot].append(rule)
        pending = deque(self._rules)
        while pending:
            for slot in pending.popleft().settle():
                pending.extend(rules_on[slot])
        return {slot for slot in (*self._slots, *rules_on) if slot.is_date}
