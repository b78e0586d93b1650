"""Words with their meaning, and the convention that names a symbol after its words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from logictrack_vllm.logic.formula import Atom, Connective, Formula, Function, Not, Variable
from logictrack_vllm.logic.shape import join, members

SUBJECT = Variable("x")

_UNSPELLED = frozenset(["a", "an", "the", "is", "are"])
_PREPOSITION = "(?:after|at|before|by|during|for|from|in|of|on|to|with)"
_NAME = re.compile(rf"\bthe(?: (?!{_PREPOSITION}\b)[\w-]+)+|[A-Z][\w.-]*(?: [A-Z0-9][\w.-]*)*")


@dataclass(frozen=True)
class Phrase:
    text: str
    formula: Formula
    """What the text says of `SUBJECT`."""
    reaches: bool = False
    """Its first words could govern a verb that follows, as in "can swim and dive"."""


def symbol(text: str) -> str:
    plain = unicodedata.normalize("NFD", text.lower()).encode("ascii", "ignore").decode()
    return "_".join(word for word in re.findall(r"\w+", plain) if word not in _UNSPELLED)


def constant(name: str) -> Function:
    return Function(symbol(name))


def atom(text: str) -> Atom:
    """Of "may enter the lab", `may_enter(x, lab)`."""
    return Atom(symbol(_NAME.sub("", text)), (SUBJECT, *map(constant, _NAME.findall(text))))


def signed(formula: Formula, negated: bool) -> Formula:
    return Not(formula) if negated else formula


def joined(formulas: Iterable[Formula], connective: Connective = Connective.AND) -> Formula:
    """One flat list, which needs no brackets."""
    return join([item for one in formulas for item in members(one, connective)], connective)
