"""A second opinion, from cvc5.

Terms are built through its API, so a fault in our SMT-LIB printer cannot mislead both solvers.
"""

from collections.abc import Mapping, Sequence

import cvc5  # type: ignore[import-untyped]
from cvc5 import Kind

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Date,
    Formula,
    Function,
    Node,
    Not,
    Number,
    Quantified,
    Variable,
    Whole,
    walk,
)
from logictrack_vllm.logic.grounding import MAX_GROUND_SIZE, ground_size
from logictrack_vllm.logic.sorts import Declaration, Signature, Sort, Symbol, infer_sorts

_KINDS = {
    "and": Kind.AND,
    "or": Kind.OR,
    "xor": Kind.XOR,
    "->": Kind.IMPLIES,
    "<->": Kind.EQUAL,
    "=": Kind.EQUAL,
    "!=": Kind.DISTINCT,
    "<": Kind.LT,
    "<=": Kind.LEQ,
    ">": Kind.GT,
    ">=": Kind.GEQ,
    "+": Kind.ADD,
    "-": Kind.SUB,
    "*": Kind.MULT,
    "/": Kind.DIVISION,
    "forall": Kind.FORALL,
    "exists": Kind.EXISTS,
}
# Left to its defaults, cvc5 shows no quantified problem satisfiable. The first of these looks for
# a finite model, and the second also copes with rules about all numbers.
_STRATEGIES = ("finite-model-find", "mbqi")


def satisfiable(formulas: Sequence[Formula], timeout: float) -> bool | None:
    """None if cvc5 cannot tell within `timeout` seconds. It blocks."""
    signature = infer_sorts(formulas)
    if ground_size(formulas, signature) > MAX_GROUND_SIZE:
        return None
    builder = _Builder(signature)
    terms = [builder.term(formula, {}) for formula in formulas]
    has_integers = any(isinstance(node, Date | Whole) for each in formulas for node in walk(each))
    for strategy in _STRATEGIES:
        solver = cvc5.Solver(builder.manager)
        solver.setLogic("UFLIRA" if has_integers else "UFLRA")
        solver.setOption(strategy, "true")
        solver.setOption("tlimit-per", str(int(1000 * timeout / len(_STRATEGIES)) + 1))
        for term in terms:
            solver.assertFormula(term)
        if not (result := solver.checkSat()).isUnknown():
            return bool(result.isSat())
    return None


class _Builder:
    """Visits formulas in reading order, which is the order of the variables' sorts."""

    def __init__(self, signature: Signature) -> None:
        self.manager = cvc5.TermManager()
        self._sorts = {
            Sort.THING: self.manager.mkUninterpretedSort("Thing"),
            Sort.NUMBER: self.manager.getRealSort(),
            Sort.DATE: self.manager.getIntegerSort(),
            Sort.TRUTH: self.manager.getBooleanSort(),
        }
        self._symbols = {symbol: self._declare(each) for symbol, each in signature.symbols.items()}
        self._declarations = signature.symbols
        self._variables = iter(signature.variables)

    def term(self, node: Node, scope: Mapping[str, cvc5.Term]) -> cvc5.Term:
        make = self.manager.mkTerm
        match node:
            case Atom(args=args) | Function(args=args):
                head = self._symbols[Symbol.of(node)]
                places = self._declarations[Symbol.of(node)].args
                terms = [self._argument(*each, scope) for each in zip(args, places, strict=True)]
                return self._as_real(make(Kind.APPLY_UF, head, *terms) if args else head)
            case Variable(name):
                return self._as_real(scope[name])
            case Number(value):
                return self.manager.mkReal(str(value))
            case Whole(term):
                return make(Kind.IS_INTEGER, self.term(term, scope))
            case Not(body):
                return make(Kind.NOT, self.term(body, scope))
            case Compound(op, a, b) | Comparison(op, a, b) | Arithmetic(op, a, b):
                return make(_KINDS[op], self.term(a, scope), self.term(b, scope))
            case Quantified(quantifier, name, body):
                variable = self.manager.mkVar(self._sorts[next(self._variables)])
                inner = self.term(body, {**scope, name: variable})
                return make(_KINDS[quantifier], make(Kind.VARIABLE_LIST, variable), inner)

    def _as_real(self, term: cvc5.Term) -> cvc5.Term:
        return self.manager.mkTerm(Kind.TO_REAL, term) if term.getSort().isInteger() else term

    def _argument(self, node: Node, place: Sort, scope: Mapping[str, cvc5.Term]) -> cvc5.Term:
        term = self.term(node, scope)
        return self.manager.mkTerm(Kind.TO_INTEGER, term) if place is Sort.DATE else term

    def _declare(self, declaration: Declaration) -> cvc5.Term:
        args = [self._sorts[sort] for sort in declaration.args]
        result = self._sorts[declaration.result]
        return self.manager.mkConst(self.manager.mkFunctionSort(args, result) if args else result)
