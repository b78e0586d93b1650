"""What a row's gold logic says about its claim and about the verified steps of a trace."""

from dataclasses import dataclass

from logictrack_benchmarks.gold import matching, templates
from logictrack_benchmarks.row import GoldLogic, Row
from logictrack_vllm.audit.trace import StepStatus, Trace
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.pool import SolverError, SolverPool


@dataclass(frozen=True)
class GoldCheck:
    decision: str | None
    """`True`, `False`, `Unknown` or `Inconsistent`; None if undecided, or with no claim formula."""
    verified_steps: int
    checked_steps: int
    """The verified steps whose English could be put in the gold symbols, and was decided."""
    wrong_steps: tuple[str, ...]
    """The ids of checked steps that do not follow or, if they say "open", that are settled."""


async def check(pool: SolverPool, row: Row, trace: Trace) -> GoldCheck | None:
    """None where the row has no gold logic. The trace's own formulas are never looked at."""
    logic, read = templates.logic_of(row), matching.match if row.logic else templates.read
    if logic is None:
        return None
    verified = [step for step in trace.steps if step.status is StepStatus.VERIFIED]
    results = [(step, await _decide(pool, logic, read(step.text, logic))) for step in verified]
    # Premises that clash entail every step, which says nothing about any of them.
    checked = [pair for pair in results if pair[1] not in (Result.UNDECIDED, Result.INCONSISTENT)]
    decision = await _decide(pool, logic, logic.claim[1] if logic.claim else None)
    return GoldCheck(
        decision=None if decision is Result.UNDECIDED else decision.capitalize(),
        verified_steps=len(verified),
        checked_steps=len(checked),
        wrong_steps=tuple(
            str(step.id)
            for step, result in checked
            if result is not (Result.UNKNOWN if step.open else Result.TRUE)
        ),
    )


async def _decide(pool: SolverPool, logic: GoldLogic, formula: Formula | None) -> Result:
    if formula is None:
        return Result.UNDECIDED
    premises = {str(number): premise for number, (_, premise) in enumerate(logic.premises)}
    try:
        return (await decide(pool, premises, formula, scenarios=False)).result
    except (FormulaError, SolverError):
        # Published formulas do not always fit together, and one such row must not end a run.
        return Result.UNDECIDED
