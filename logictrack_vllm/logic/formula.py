"""The formula tree: first-order logic with equality and linear arithmetic."""

from __future__ import annotations

import datetime
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast


class FormulaError(ValueError):
    """A formula cannot be used. The message tells its author why."""


class SortError(FormulaError):
    """Formulas use one symbol in ways that do not fit together."""


class Operator(StrEnum):
    PLUS = "+"
    MINUS = "-"
    TIMES = "*"
    DIVIDE = "/"


class Relation(StrEnum):
    EQUAL = "="
    UNEQUAL = "!="
    LESS = "<"
    AT_MOST = "<="
    GREATER = ">"
    AT_LEAST = ">="


class Connective(StrEnum):
    """Listed from the tightest binding to the loosest."""

    AND = "and"
    OR = "or"
    XOR = "xor"
    IMPLIES = "->"
    IFF = "<->"


class Quantifier(StrEnum):
    FORALL = "forall"
    EXISTS = "exists"


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Number:
    value: Fraction


@dataclass(frozen=True, slots=True)
class Date(Number):
    """A day. Its value counts from 0001-01-01, which is 1, so dates differ by days."""

    @classmethod
    def of(cls, day: datetime.date) -> Date:
        return cls(Fraction(day.toordinal()))

    @classmethod
    def numbered(cls, value: Fraction) -> Date | None:
        """None unless the value is a whole day in the years 1 to 9999."""
        is_day = value.denominator == 1 and 1 <= value <= datetime.date.max.toordinal()
        return cls(value) if is_day else None

    @property
    def day(self) -> datetime.date:
        return datetime.date.fromordinal(int(self.value))


@dataclass(frozen=True, slots=True)
class Function:
    """A function applied to its arguments; with none, a constant."""

    name: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Arithmetic:
    operator: Operator
    left: Term
    right: Term


class _Noted:
    """Room for `per_formula`. It is no field, so it is never compared, copied or saved."""

    __slots__ = ("_notes",)
    _notes: dict[object, Any]


@dataclass(frozen=True, slots=True)
class Atom(_Noted):
    """A predicate applied to its arguments; with none, a proposition."""

    name: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Comparison(_Noted):
    relation: Relation
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Whole(_Noted):
    """The statement that a number has no fractional part. It may be negative."""

    term: Term


@dataclass(frozen=True, slots=True)
class Not(_Noted):
    body: Formula


@dataclass(frozen=True, slots=True)
class Compound(_Noted):
    connective: Connective
    left: Formula
    right: Formula


@dataclass(frozen=True, slots=True)
class Quantified(_Noted):
    quantifier: Quantifier
    variable: str
    body: Formula


Term = Variable | Number | Function | Arithmetic
Formula = Atom | Comparison | Whole | Not | Compound | Quantified
Node = Term | Formula
AnyNode = TypeVar("AnyNode", bound=Node)
_Note = TypeVar("_Note")


class Symbol(NamedTuple):
    """A name with another number of arguments is another symbol."""

    name: str
    arity: int

    @classmethod
    def of(cls, node: Atom | Function) -> Symbol:
        return cls(node.name, len(node.args))


def per_formula(compute: Callable[[Formula], _Note]) -> Callable[[Formula], _Note]:
    """Keep each result on its formula, so that a rule set's are worked out once, and go with it."""

    @wraps(compute)
    def noted(formula: Formula) -> _Note:
        try:
            note: _Note = formula._notes[compute]
        except (AttributeError, KeyError):
            note = compute(formula)
            object.__setattr__(formula, "_notes", {**getattr(formula, "_notes", {}), compute: note})
        return note

    return noted


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Atom() | Function():
            return node.args
        case Arithmetic() | Comparison() | Compound():
            return node.left, node.right
        case Not() | Quantified():
            return (node.body,)
        case Whole():
            return (node.term,)
        case Variable() | Number():
            return ()


def walk(node: Node) -> Iterator[Node]:
    """Every node of the tree in reading order, parents first."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def rewrite(node: AnyNode, change: Callable[[Node], Node]) -> AnyNode:
    """Rebuild the tree from the leaves up. `change` maps terms to terms, formulas to formulas."""
    rebuilt: Node = node
    match rebuilt:
        case Atom() | Function():
            rebuilt = replace(rebuilt, args=tuple(rewrite(arg, change) for arg in rebuilt.args))
        case Arithmetic() | Comparison() | Compound():
            left, right = rewrite(rebuilt.left, change), rewrite(rebuilt.right, change)
            rebuilt = replace(rebuilt, left=left, right=right)  # type: ignore[arg-type]
        case Not() | Quantified():
            rebuilt = replace(rebuilt, body=rewrite(rebuilt.body, change))
        case Whole():
            rebuilt = Whole(rewrite(rebuilt.term, change))
    return cast(AnyNode, change(rebuilt))


def predicates(formula: Formula) -> set[str]:
    """The names of what is said about things: predicates, and functions that take arguments."""
    return {
        node.name
        for node in walk(formula)
        if isinstance(node, Atom) or (isinstance(node, Function) and node.args)
    }


def constants(formula: Formula) -> set[str]:
    return {node.name for node in walk(formula) if isinstance(node, Function) and not node.args}


@per_formula
def quantifiers(formula: Formula) -> int:
    return sum(isinstance(node, Quantified) for node in walk(formula))


_OPERATIONS: dict[Operator, Callable[[Fraction, Fraction], Fraction]] = {
    Operator.PLUS: operator.add,
    Operator.MINUS: operator.sub,
    Operator.TIMES: operator.mul,
    Operator.DIVIDE: operator.truediv,
}


def fixed_value(term: Term) -> Fraction | None:
    """The value of a term made of numbers alone; None if it holds a name or divides by zero."""
    if isinstance(term, Number):
        return term.value
    if not isinstance(term, Arithmetic):
        return None
    if (right := fixed_value(term.right)) is None or (left := fixed_value(term.left)) is None:
        return None
    if term.operator is Operator.DIVIDE and right == 0:
        return None
    return _OPERATIONS[term.operator](left, right)


def require_linear(term: Arithmetic) -> None:
    """Refuse the term's own operation unless it is linear; its operands are not looked into."""
    if term.operator is Operator.TIMES:
        if fixed_value(term.left) is None and fixed_value(term.right) is None:
            raise FormulaError("arithmetic must be linear: one side of '*' must be a number")
    elif term.operator is Operator.DIVIDE:
        divisor = fixed_value(term.right)
        if divisor is None:
            raise FormulaError("arithmetic must be linear: the right side of '/' must be a number")
        # SMT-LIB lets x / 0 be any number, which would prove things that nobody meant.
        if divisor == 0:
            raise FormulaError("division by zero")


def has_decimal_form(value: Fraction) -> bool:
    """Whether the value's decimal expansion ends, as that of 1/8 does and that of 1/3 does not."""
    return pow(10, value.denominator.bit_length(), value.denominator) == 0
