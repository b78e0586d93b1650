"""Sort inference: which symbols stand for things, and which for numbers.

Every argument place, result and bound variable is a slot. Slots that must agree are merged by
union-find, and a slot that nothing ties to a number holds things. Some of the numbers are dates.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from logictrack_vllm.logic.dates import Dates, infer_dates
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Date,
    Formula,
    Function,
    Not,
    Number,
    Quantified,
    Relation,
    SortError,
    Symbol,
    Term,
    Variable,
    Whole,
    per_formula,
    walk,
)

__all__ = ["Declaration", "Signature", "Sort", "SortError", "Symbol", "infer_sorts"]


class Sort(StrEnum):
    THING = "thing"
    NUMBER = "number"
    DATE = "date"
    """A whole number of days."""
    TRUTH = "truth"


class Declaration(NamedTuple):
    args: tuple[Sort, ...]
    result: Sort


@dataclass(frozen=True, slots=True)
class Signature:
    symbols: Mapping[Symbol, Declaration]
    """In order of first use."""
    variables: tuple[Sort, ...]
    """The sort of each quantifier's variable, in reading order through all the formulas."""
    counts: frozenset[Symbol | Function]
    """What `is whole` is said of, even under a condition: one term, or in a rule its symbol."""
    has_dates: bool = False


def infer_sorts(formulas: Iterable[Formula]) -> Signature:
    """The one signature that fits all the formulas, or a `SortError` that names the symbol."""
    formulas = list(formulas)
    inference = _Sorter()
    for formula in formulas:
        inference.formula(formula, {})
    signature = inference.signature()
    if not inference.saw_date:
        return signature
    places = (sort for each in signature.symbols.values() for sort in each.args)
    # Unless arguments or variables are numbers, only amounts can be dates.
    if Sort.NUMBER not in (*places, *signature.variables):
        formulas = list(filter(has_amounts, formulas))
    return _with_dates(signature, infer_dates(formulas))


@per_formula
def has_amounts(formula: Formula) -> bool:
    return any(isinstance(node, Comparison | Whole | Arithmetic | Number) for node in walk(formula))


def _with_dates(signature: Signature, dates: Dates) -> Signature:
    symbols = {
        symbol: Declaration(
            tuple(Sort.DATE if (symbol, n) in dates.places else s for n, s in enumerate(args)),
            Sort.DATE if symbol in dates.symbols else result,
        )
        for symbol, (args, result) in signature.symbols.items()
    }
    variables = (
        Sort.DATE if n in dates.variables else s for n, s in enumerate(signature.variables)
    )
    return replace(signature, symbols=symbols, variables=tuple(variables), has_dates=True)


class _Slot:
    __slots__ = ("parent",)

    def __init__(self) -> None:
        self.parent = self

    def root(self) -> "_Slot":
        slot = self
        while slot.parent is not slot:
            slot.parent = slot.parent.parent
            slot = slot.parent
        return slot

    def merge(self, other: "_Slot") -> None:
        other.root().parent = self.root()


class _Sorter:
    def __init__(self) -> None:
        self.saw_date = False
        self._number = _Slot()
        self._truth = _Slot()
        self._symbols: dict[Symbol, tuple[list[_Slot], _Slot]] = {}
        self._variables: list[_Slot] = []
        self._counts: set[Symbol | Function] = set()

    def signature(self) -> Signature:
        sorts = {self._number.root(): Sort.NUMBER, self._truth: Sort.TRUTH}

        def sort(slot: _Slot) -> Sort:
            return sorts.get(slot.root(), Sort.THING)

        symbols = {
            symbol: Declaration(tuple(map(sort, args)), sort(result))
            for symbol, (args, result) in self._symbols.items()
        }
        return Signature(symbols, tuple(map(sort, self._variables)), frozenset(self._counts))

    def formula(self, formula: Formula, scope: Mapping[str, _Slot]) -> None:
        match formula:
            case Atom():
                self._application(formula, scope)
            case Compound(_, left, right):
                self.formula(left, scope)
                self.formula(right, scope)
            case Not(body):
                self.formula(body, scope)
            case Quantified(_, variable, body):
                self._variables.append(slot := _Slot())
                self.formula(body, {**scope, variable: slot})
            case Comparison(Relation.EQUAL | Relation.UNEQUAL, left, right):
                self._term(left, scope).merge(self._term(right, scope))
            case Comparison():
                self._numeric(formula, scope)
            case Whole(term):
                self._number.merge(self._term(term, scope))
                if isinstance(term, Function):
                    is_general = any(isinstance(part, Variable) for part in walk(term))
                    self._counts.add(Symbol.of(term) if is_general else term)

    def _term(self, term: Term, scope: Mapping[str, _Slot]) -> _Slot:
        match term:
            case Function():
                return self._application(term, scope)
            case Variable(name) if name in scope:
                return scope[name]
            case Variable(name):
                raise SortError(f"no quantifier binds the variable {name!r}")
            case Arithmetic():
                self._numeric(term, scope)
            case Date():
                self.saw_date = True
        return self._number

    def _numeric(self, node: Arithmetic | Comparison, scope: Mapping[str, _Slot]) -> None:
        self._number.merge(self._term(node.left, scope))
        self._number.merge(self._term(node.right, scope))

    def _application(self, node: Atom | Function, scope: Mapping[str, _Slot]) -> _Slot:
        symbol, is_statement = Symbol.of(node), isinstance(node, Atom)
        if symbol not in self._symbols:
            result = self._truth if is_statement else _Slot()
            self._symbols[symbol] = [_Slot() for _ in node.args], result
        places, result = self._symbols[symbol]
        if is_statement != (result is self._truth):
            raise SortError(f"{node.name!r} is used both as a statement and as a thing or number")
        for place, arg in zip(places, node.args, strict=True):
            place.merge(self._term(arg, scope))
        return result
