"""Formula to text in the ASCII spelling, with only the brackets that the parser needs."""

from decimal import Decimal, localcontext
from fractions import Fraction

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Function,
    Not,
    Number,
    Operator,
    Quantified,
    Term,
    Variable,
    Whole,
    has_decimal_form,
)

_BINDING = {connective: rank for rank, connective in enumerate(reversed(Connective))}
_TIGHTEST = len(_BINDING)
_SUM, _PRODUCT = 0, 1


def to_text(formula: Formula) -> str:
    """The text that `parse` reads back as the same tree."""
    return _formula(formula, binding=0, last=True)


def term_text(term: Term) -> str:
    """The term as it is written in a formula."""
    return _term(term)


def number_text(value: Fraction) -> str:
    """An exact numeral: a decimal where there is one, otherwise a fraction."""
    if not has_decimal_form(value):
        return str(value)
    with localcontext(prec=value.numerator.bit_length() + value.denominator.bit_length()):
        return f"{Decimal(value.numerator) / value.denominator:f}"


def _formula(formula: Formula, binding: int, last: bool) -> str:
    """`binding` is how tightly the place binds; `last`, that nothing follows in its brackets."""
    match formula:
        case Atom(name, args):
            return _application(name, args)
        case Comparison(relation, left, right):
            return f"{_term(left)} {relation} {_term(right)}"
        case Whole(term):
            return f"{_term(term)} is whole"
        case Not(body):
            return f"not {_formula(body, _TIGHTEST, last)}"
        case Quantified(quantifier, variable, body) if last:
            return f"{quantifier} {variable}. {to_text(body)}"
        case Compound(connective) if _BINDING[connective] >= binding:
            return _compound(formula, last)
    return f"({to_text(formula)})"


def _compound(formula: Compound, last: bool) -> str:
    own = _BINDING[formula.connective]
    on_left, on_right = (
        (own + 1, own) if formula.connective is Connective.IMPLIES else (own, own + 1)
    )
    left, right = _formula(formula.left, on_left, False), _formula(formula.right, on_right, last)
    return f"{left} {formula.connective} {right}"


def _term(term: Term, binding: int = _SUM) -> str:
    match term:
        case Variable(name):
            return name
        case Function(name, args):
            return _application(name, args)
        case Date():
            return term.day.isoformat()
        case Number(value) if has_decimal_form(value):
            return number_text(value)
        case Number(value):
            own, text = _PRODUCT, number_text(value)
        case Arithmetic(operator, left, right):
            own = _SUM if operator in (Operator.PLUS, Operator.MINUS) else _PRODUCT
            text = f"{_term(left, own)} {operator} {_term(right, own + 1)}"
    return text if own >= binding else f"({text})"


def _application(name: str, args: tuple[Term, ...]) -> str:
    return f"{name}({', '.join(map(_term, args))})" if args else name
