"""How well a model's own `<backtrack>` tells bad steps from good ones, by the gold logic."""

from dataclasses import dataclass

from logictrack_benchmarks.data.row import Row
from logictrack_benchmarks.gold.checker import Gold
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.logic.pool import SolverPool


@dataclass(frozen=True)
class Backtracks:
    """Counts of steps. One that cannot be put in the gold symbols is only among `retracted`."""

    retracted: int
    caught: int
    """Bad, and retracted."""
    needless: int
    """Good, and retracted."""
    missed: int
    """Bad, and left standing by the model, whatever an audit then did."""


async def count_backtracks(pool: SolverPool, row: Row, trace: Trace) -> Backtracks | None:
    """None where the row has no gold logic."""
    if (gold := Gold.of(pool, row)) is None:
        return None
    written: list[tuple[int, Step | Rejected]] = [*enumerate(trace.steps, 1)]
    written += [(each.position, each) for each in trace.rejected if each.kind == "step"]
    outcomes = [
        (step.status is StepStatus.RETRACTED, await _is_bad(gold, step, trace.steps[: place - 1]))
        for place, step in written
    ]
    return Backtracks(
        retracted=sum(retracted for retracted, _ in outcomes),
        caught=outcomes.count((True, True)),
        needless=outcomes.count((True, False)),
        missed=outcomes.count((False, True)),
    )


async def _is_bad(gold: Gold, step: Step | Rejected, before: tuple[Step, ...]) -> bool | None:
    """It is if it does not hold, or says a line again. A premise may be cited as the answer."""
    formula, holds = gold.read(step.text), await gold.holds(step)
    if formula is None or holds is None:
        return None
    if not holds or any(
        (gold.read(each.text), each.open) == (formula, step.open) for each in before
    ):
        return True
    return formula in gold.premises.values() and not gold.settles(formula)
