"""Formulas to an SMT-LIB script.

Z3's reader is an interpreter that can touch files, so no name from a formula ever enters the
script: symbols are s0, s1…, variables v0, v1… and lines l0, l1…. Reusing those few names also
keeps Z3's process-wide name table from growing.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from fractions import Fraction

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
    Operator,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    Whole,
    quantifiers,
    require_linear,
)
from logictrack_vllm.logic.sorts import Declaration, Signature, Sort, Symbol

SORT_NAMES = {Sort.THING: "Thing", Sort.NUMBER: "Real", Sort.DATE: "Int", Sort.TRUTH: "Bool"}

_MAX_CASES_LENGTH = 20_000
_WITH_CORES = "(set-option :produce-unsat-cores true)"
_SPELLINGS: Mapping[str, str] = {
    Connective.IMPLIES: "=>",
    Connective.IFF: "=",
    Relation.UNEQUAL: "distinct",
}


def to_smtlib(
    formulas: Sequence[Formula],
    signature: Signature,
    left_out: Container[int] = (),
    things: Sequence[Symbol] = (),
) -> str:
    """Declarations, then a named assertion for each formula whose index is not `left_out`.

    `signature` is `infer_sorts(formulas)`. Given `things`, variables may range over those alone.
    """
    chosen = assertions(formulas, signature, left_out, things)
    return "\n".join([_WITH_CORES, *declarations(signature), *chosen])


def declarations(signature: Signature) -> list[str]:
    names = symbol_names(signature)
    symbols = [_declaration(names[s], sorts) for s, sorts in signature.symbols.items()]
    return ["(declare-sort Thing 0)", *symbols]


def assertions(
    formulas: Sequence[Formula],
    signature: Signature,
    left_out: Container[int] = (),
    things: Sequence[Symbol] = (),
) -> Iterator[str]:
    printer = _Printer(signature, things)
    for index, formula in enumerate(formulas):
        if index in left_out:
            printer.skip(formula)
        else:
            yield f"(assert (! {printer.text(formula, {})} :named l{index}))"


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


Scope = Mapping[str, tuple[str, Sort]]


class _Printer:
    """Visits formulas in reading order, which is the order of the variables' sorts.

    Terms are reals: a date is converted as it leaves a symbol, and as it enters one.
    """

    def __init__(self, signature: Signature, things: Sequence[Symbol]) -> None:
        self._names = symbol_names(signature)
        self._things = [self._names[thing] for thing in things]
        self._declarations = signature.symbols
        self._counts = signature.counts
        self._has_integers = signature.has_dates or bool(signature.counts)
        self._variables = enumerate(signature.variables)

    def skip(self, formula: Formula) -> None:
        for _ in range(quantifiers(formula)):
            next(self._variables)

    def text(self, node: Node, scope: Scope) -> str:
        match node:
            case Atom() | Function():
                return _converted("to_real", *self._application(node, scope))
            case Variable(name):
                return _converted("to_real", *scope[name])
            case Number(value):
                return _numeral(value)
            case Comparison() | Whole():
                return self._about_terms(node, scope)
            case Not(body):
                return f"(not {self.text(body, scope)})"
            case Compound(head, left, right):
                return _applied(head, self.text(left, scope), self.text(right, scope))
            case Arithmetic(operator, left, right):
                # Checked again here, since a tree need not have come from the parser.
                require_linear(node)
                return _applied(operator, self.text(left, scope), self.text(right, scope))
            case Quantified(quantifier, variable, body):
                index, sort = next(self._variables)
                inner = self.text(body, {**scope, variable: (f"v{index}", sort)})
                if not 0 < len(self._things) * len(inner) <= _MAX_CASES_LENGTH:
                    return f"({quantifier} ((v{index} {SORT_NAMES[sort]})) {inner})"
                cases = (f"(let ((v{index} {thing})) {inner})" for thing in self._things)
                return _applied("and" if quantifier is Quantifier.FORALL else "or", *cases)

    def _application(self, node: Atom | Function, scope: Scope) -> tuple[str, Sort]:
        symbol = Symbol.of(node)
        name, (places, result) = self._names[symbol], self._declarations[symbol]
        args = [
            _converted("to_int", self.text(arg, scope), place)
            for arg, place in zip(node.args, places, strict=True)
        ]
        return _applied(name, *args) if args else name, result

    def _about_terms(self, node: Comparison | Whole, scope: Scope) -> str:
        """Put in integers where that means the same.

        Among reals, Z3 searches for ever for a whole number between n and n + 1.
        """
        terms = [node.term] if isinstance(node, Whole) else [node.left, node.right]
        head = "is_int" if isinstance(node, Whole) else node.relation
        in_reals = _applied(head, *(self.text(term, scope) for term in terms))
        if not self._has_integers:
            return in_reals
        conditions: list[str] = []
        sides = [side for term in terms if (side := self._integer(term, scope, conditions))]
        if len(sides) < len(terms) or conditions == [in_reals]:
            return in_reals
        in_integers = "true" if isinstance(node, Whole) else _applied(head, *sides)
        if not conditions:
            return in_integers
        all_whole = _applied("and", *conditions) if len(conditions) > 1 else conditions[0]
        return _applied("ite", all_whole, in_integers, in_reals)

    def _integer(self, term: Term, scope: Scope, conditions: list[str]) -> str | None:
        """The term as an integer, which it equals under the conditions that this adds."""
        match term:
            case Number(value) if value.denominator == 1:
                return str(value) if value >= 0 else f"(- {-value})"
            case Variable(name) if scope[name][1] is Sort.DATE:
                return scope[name][0]
            case Function():
                text, sort = self._application(term, scope)
                if sort is Sort.DATE:
                    return text
                if sort is Sort.NUMBER and not self._counts.isdisjoint((term, Symbol.of(term))):
                    conditions.append(f"(is_int {text})")
                    return f"(to_int {text})"
            case Arithmetic(operator, left, right) if operator is not Operator.DIVIDE:
                one, other = (self._integer(side, scope, conditions) for side in (left, right))
                return one and other and _applied(operator, one, other)
        return None


def _applied(head: str, *args: str) -> str:
    return f"({_SPELLINGS.get(head, head)} {' '.join(args)})"


def _converted(conversion: str, text: str, sort: Sort) -> str:
    return f"({conversion} {text})" if sort is Sort.DATE else text
