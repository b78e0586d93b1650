"""Formulas to an SMT-LIB script.

Z3's reader is an interpreter that can touch files, so no name from a formula ever enters the
script: symbols are s0, s1…, variables v0, v1… and lines l0, l1…. Reusing those few names also
keeps Z3's process-wide name table from growing.
"""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from logictrack_vllm.logic.arithmetic import require_linear
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Not,
    Number,
    Quantified,
    Relation,
    Variable,
)
from logictrack_vllm.logic.sorts import Declaration, Signature, Sort, Symbol

SORT_NAMES = {Sort.THING: "Thing", Sort.NUMBER: "Real", Sort.TRUTH: "Bool"}

_WITH_CORES = "(set-option :produce-unsat-cores true)"
_SPELLINGS: Mapping[str, str] = {
    Connective.IMPLIES: "=>",
    Connective.IFF: "=",
    Relation.UNEQUAL: "distinct",
}


def to_smtlib(formulas: Sequence[Formula], signature: Signature) -> str:
    """Declarations, then one named assertion a formula. `signature` is `infer_sorts(formulas)`."""
    return "\n".join([_WITH_CORES, *declarations(signature), *assertions(formulas, signature)])


def declarations(signature: Signature) -> list[str]:
    names = symbol_names(signature)
    symbols = [_declaration(names[s], sorts) for s, sorts in signature.symbols.items()]
    return ["(declare-sort Thing 0)", *symbols]


def assertions(formulas: Sequence[Formula], signature: Signature) -> list[str]:
    printer = _Printer(symbol_names(signature), signature.variables)
    return [
        f"(assert (! {printer.text(formula, {})} :named l{index}))"
        for index, formula in enumerate(formulas)
    ]


def symbol_names(signature: Signature) -> dict[Symbol, str]:
    return {symbol: f"s{index}" for index, symbol in enumerate(signature.symbols)}


def line_index(name: str) -> int:
    """Which formula an assertion's name stands for."""
    return int(name.removeprefix("l"))


def _declaration(name: str, declaration: Declaration) -> str:
    args = " ".join(SORT_NAMES[sort] for sort in declaration.args)
    return f"(declare-fun {name} ({args}) {SORT_NAMES[declaration.result]})"


def _numeral(value: Fraction) -> str:
    if value < 0:
        return f"(- {_numeral(-value)})"
    top, bottom = value.as_integer_ratio()
    return f"{top}.0" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"


class _Printer:
    """Visits formulas in reading order, which is the order of the variables' sorts."""

    def __init__(self, names: Mapping[Symbol, str], variables: Iterable[Sort]) -> None:
        self._names = names
        self._variables = enumerate(variables)

    def text(self, node: Node, scope: Mapping[str, str]) -> str:
        match node:
            case Atom(args=args) | Function(args=args):
                name = self._names[Symbol.of(node)]
                return f"({name} {' '.join([self.text(a, scope) for a in args])})" if args else name
            case Variable(name):
                return scope[name]
            case Number(value):
                return _numeral(value)
            case Not(body):
                return f"(not {self.text(body, scope)})"
            case Compound(head, left, right) | Comparison(head, left, right):
                spelling = _SPELLINGS.get(head, head)
                return f"({spelling} {self.text(left, scope)} {self.text(right, scope)})"
            case Arithmetic(operator, left, right):
                # Checked again here, since a tree need not have come from the parser.
                require_linear(node)
                return f"({operator} {self.text(left, scope)} {self.text(right, scope)})"
            case Quantified(quantifier, variable, body):
                index, sort = next(self._variables)
                inner = self.text(body, {**scope, variable: f"v{index}"})
                return f"({quantifier} ((v{index} {SORT_NAMES[sort]})) {inner})"
