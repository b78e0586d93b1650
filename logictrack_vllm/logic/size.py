"""How large a problem grows once its rules are applied to everything that it names.

Z3 has no memory limit for one context, so a problem that could outgrow memory is never started.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from logictrack_vllm.logic.formula import Compound, Formula, Not, Quantified
from logictrack_vllm.logic.sorts import Signature

MAX_GROUND_SIZE = 500_000


def ground_size(formulas: Sequence[Formula], signature: Signature) -> int:
    """The number of literals once each variable is replaced by every constant of its sort."""
    constants = Counter(d.result for d in signature.symbols.values() if not d.args)
    choices = (max(constants[sort], 1) for sort in signature.variables)
    return sum(_size(formula, choices) for formula in formulas)


def _size(formula: Formula, choices: Iterator[int]) -> int:
    match formula:
        case Quantified(body=body):
            return next(choices) * _size(body, choices)
        case Compound(_, left, right):
            return _size(left, choices) + _size(right, choices)
        case Not(body):
            return _size(body, choices)
    return 1
