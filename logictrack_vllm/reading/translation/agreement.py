"""Strict mode: several translations of one sentence must say the same."""

from collections.abc import Sequence

from logictrack_vllm.logic.formula import Compound, Connective, FormulaError
from logictrack_vllm.logic.outcome import Satisfiable, Undecided
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.translation.glossary import Glossary, Translation


async def agreed(
    pool: SolverPool, first: Translation, others: Sequence[Translation]
) -> Translation:
    """The first translation, unless one of the others failed or is not equivalent to it."""
    assert first.formula is not None
    vocabulary = Glossary().add(first)
    for other in others:
        if other.formula is None:
            return other
        if (formula := vocabulary.adopt(other.formula)) == first.formula:
            continue
        both = f"`{to_text(first.formula)}` and `{to_text(formula)}`"
        difference = Compound(Connective.XOR, first.formula, formula)
        try:
            outcome = await pool.check({"difference": difference}, scenario=False)
        except FormulaError:
            outcome = Satisfiable()
        except SolverError as error:
            outcome = Undecided(str(error))
        match outcome:
            case Satisfiable():
                return Translation(first.text, None, reason=f"the translations {both} disagree")
            case Undecided(reason):
                reason = f"the solver could not compare {both}: {reason}"
                return Translation(first.text, None, reason=reason, fault=True)
    return first
