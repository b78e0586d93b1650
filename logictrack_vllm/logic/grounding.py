"""How large a problem grows once its rules are applied to everything that it names.

Z3 has no memory limit for one context, so a problem that could outgrow memory is never started.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from logictrack_vllm.logic.formula import (
    Compound,
    Formula,
    Not,
    Quantified,
    Quantifier,
    per_formula,
)
from logictrack_vllm.logic.shape import signed
from logictrack_vllm.logic.sorts import Signature, Sort, Symbol

MAX_GROUND_SIZE = 500_000
_MAX_WRITTEN_OUT = 12_000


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


def few_things(signature: Signature, size: int) -> list[Symbol]:
    """The constants of a finite problem of that `ground_size`, if its rules are best written out.

    Any model is still one when cut down to the things that are named. Z3 finds such a model many
    times faster than one of the rules themselves.
    """
    things = [s for s, sorts in signature.symbols.items() if sorts == ((), Sort.THING)]
    return things if size <= _MAX_WRITTEN_OUT else []


def is_finite(formulas: Sequence[Formula], signature: Signature) -> bool:
    """Whether variables range over the constants alone, so that applying rules comes to an end.

    With `forall x. p(x) -> p(father(x))` it does not: each use names a new thing to use it on.
    """
    endless = {Sort.NUMBER, Sort.DATE} | {d.result for d in signature.symbols.values() if d.args}
    if endless.intersection(signature.variables):
        return False
    return not any(map(creates_things, formulas))


@per_formula
def creates_things(formula: Formula) -> bool:
    """Whether it may say that something exists."""
    return any(
        isinstance(part, Quantified) and (part.quantifier is Quantifier.EXISTS) in signs
        for part, signs in signed(formula)
    )
