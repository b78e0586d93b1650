"""What a row's gold logic says about its claim, and about the steps of a trace."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from logictrack_benchmarks.data.rows import Row
from logictrack_benchmarks.gold import matching, templates
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError, Not
from logictrack_vllm.logic.pool import SolverError, SolverPool


@dataclass(frozen=True)
class Gold:
    """It reads a step's English. The trace's own formulas are never looked at."""

    pool: SolverPool
    premises: dict[str, Formula]
    claim: Formula | None
    read: Callable[[str], Formula | None]

    @classmethod
    def of(cls, pool: SolverPool, row: Row) -> Self | None:
        if (logic := templates.logic_of(row)) is None:
            return None
        reader = matching.match if row.logic else templates.read
        premises = {str(number): premise for number, (_, premise) in enumerate(logic.premises)}
        claim = logic.claim[1] if logic.claim else None
        return cls(pool, premises, claim, lambda text: reader(text, logic))

    async def decide(self, formula: Formula | None) -> Result:
        if formula is None:
            return Result.UNDECIDED
        try:
            return (await decide(self.pool, self.premises, formula, scenarios=False)).result
        except (FormulaError, SolverError):
            # Published formulas do not always fit together, and one such row must not end a run.
            return Result.UNDECIDED

    async def holds(self, step: Step | Rejected) -> bool | None:
        result = await self.decide(self.read(step.text))
        # Premises that clash entail every step, which says nothing about any of them.
        if result in (Result.UNDECIDED, Result.INCONSISTENT):
            return None
        return result is (Result.UNKNOWN if step.open else Result.TRUE)

    def settles(self, formula: Formula) -> bool:
        claim = self.claim
        return claim is not None and (claim in (formula, Not(formula)) or formula == Not(claim))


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
    """None where the row has no gold logic."""
    if (gold := Gold.of(pool, row)) is None:
        return None
    verified = [step for step in trace.steps if step.status is StepStatus.VERIFIED]
    holds = {str(step.id): await gold.holds(step) for step in verified}
    decision = await gold.decide(gold.claim)
    return GoldCheck(
        decision=None if decision is Result.UNDECIDED else decision.capitalize(),
        verified_steps=len(verified),
        checked_steps=sum(each is not None for each in holds.values()),
        wrong_steps=tuple(name for name, each in holds.items() if each is False),
    )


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
