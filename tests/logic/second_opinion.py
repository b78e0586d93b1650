"""cvc5's verdict on formulas, built through its API and sharing no code with our SMT-LIB printer.

It knows one fixed vocabulary: `age` and `limit` are numbers, and every other term is a thing.
"""

from functools import cache

import cvc5
from cvc5 import Kind

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Function,
    Not,
    Number,
    Quantified,
    Variable,
)

KINDS = {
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


def satisfiable(formulas):
    """True or False, or None if cvc5 cannot tell."""
    terms = cvc5.TermManager()
    thing = terms.mkUninterpretedSort("Thing")

    @cache
    def symbol(name, arity, is_predicate):
        result = terms.getRealSort() if name in ("age", "limit") else thing
        result = terms.getBooleanSort() if is_predicate else result
        return terms.mkConst(
            terms.mkFunctionSort([thing] * arity, result) if arity else result, name
        )

    def build(node, scope):
        match node:
            case Atom(name, args) | Function(name, args):
                head = symbol(name, len(args), isinstance(node, Atom))
                built = [build(arg, scope) for arg in args]
                return terms.mkTerm(Kind.APPLY_UF, head, *built) if args else head
            case Variable(name):
                return scope[name]
            case Number(value):
                return terms.mkReal(str(value))
            case Not(body):
                return terms.mkTerm(Kind.NOT, build(body, scope))
            case Compound(op, a, b) | Comparison(op, a, b) | Arithmetic(op, a, b):
                return terms.mkTerm(KINDS[op], build(a, scope), build(b, scope))
            case Quantified(quantifier, name, body):
                variable = terms.mkVar(thing, name)
                bound = terms.mkTerm(Kind.VARIABLE_LIST, variable)
                return terms.mkTerm(
                    KINDS[quantifier], bound, build(body, {**scope, name: variable})
                )

    solver = cvc5.Solver(terms)
    solver.setLogic("UFLRA")
    solver.setOption("finite-model-find", "true")
    solver.setOption("tlimit-per", "2000")
    for formula in formulas:
        solver.assertFormula(build(formula, {}))
    result = solver.checkSat()
    return None if result.isUnknown() else result.isSat()
