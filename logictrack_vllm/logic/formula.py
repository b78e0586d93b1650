"""The formula tree: first-order logic with equality and linear arithmetic."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, TypeVar, cast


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


@dataclass(frozen=True, slots=True)
class Atom:
    """A predicate applied to its arguments; with none, a proposition."""

    name: str
    args: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Comparison:
    relation: Relation
    left: Term
    right: Term


@dataclass(frozen=True, slots=True)
class Whole:
    """The statement that a number has no fractional part. It may be negative."""

    term: Term


@dataclass(frozen=True, slots=True)
class Not:
    body: Formula


@dataclass(frozen=True, slots=True)
class Compound:
    connective: Connective
    left: Formula
    right: Formula


@dataclass(frozen=True, slots=True)
class Quantified:
    quantifier: Quantifier
    variable: str
    body: Formula


Term = Variable | Number | Function | Arithmetic
Formula = Atom | Comparison | Whole | Not | Compound | Quantified
Node = Term | Formula
AnyNode = TypeVar("AnyNode", bound=Node)


class Symbol(NamedTuple):
    """A name with another number of arguments is another symbol."""

    name: str
    arity: int

    @classmethod
    def of(cls, node: Atom | Function) -> Symbol:
        return cls(node.name, len(node.args))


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
