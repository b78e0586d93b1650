"""What keeps arithmetic linear, and so within what Z3 decides."""

import operator
from collections.abc import Callable
from fractions import Fraction

from logictrack_vllm.logic.formula import Arithmetic, FormulaError, Number, Operator, Term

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
