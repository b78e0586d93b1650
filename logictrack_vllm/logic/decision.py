"""What premises say about a claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from logictrack_vllm.logic.formula import Compound, Connective, Formula, Not
from logictrack_vllm.logic.outcome import Outcome, Satisfiable, Undecided, Unsatisfiable
from logictrack_vllm.logic.pool import SolverPool


class Result(StrEnum):
    TRUE = "true"
    FALSE = "false"
    UNKNOWN = "unknown"
    INCONSISTENT = "inconsistent"
    UNDECIDED = "undecided"


@dataclass(frozen=True, slots=True)
class Decision:
    result: Result
    uses: tuple[str, ...] = ()
    """The premises that settle the claim, or that clash."""
    holds: tuple[Formula, ...] = ()
    """For `UNKNOWN`: a scenario that fits the premises, in which the claim holds."""
    fails: tuple[Formula, ...] = ()
    """For `UNKNOWN`: one in which it fails."""
    reason: str | None = None
    """For `UNDECIDED`: the limit that the solver met."""


async def decide(
    pool: SolverPool, premises: Mapping[str, Formula], claim: Formula, *, scenarios: bool = True
) -> Decision:
    """`TRUE` and `FALSE` come only from premises that were also shown to be consistent."""
    # Longer than any premise's id, and so different from them all.
    claim_id = "?" * (1 + max(map(len, premises), default=0))

    async def assuming(formula: Formula, scenario: bool = scenarios) -> Outcome:
        outcome = await pool.check({**premises, claim_id: formula}, scenario=scenario)
        if isinstance(outcome, Unsatisfiable):
            return Unsatisfiable(tuple(line for line in outcome.core if line != claim_id))
        return outcome

    holds, fails = await assuming(claim), await assuming(Not(claim))
    if isinstance(holds, Satisfiable) or isinstance(fails, Satisfiable):
        return _given_consistency(holds, fails)
    # The claim comes along as a tautology, since it has a say in the premises' sorts.
    match await assuming(Compound(Connective.OR, claim, Not(claim)), scenario=False):
        case Unsatisfiable(core):
            return Decision(Result.INCONSISTENT, uses=core)
        case Undecided(reason):
            return Decision(Result.UNDECIDED, reason=reason)
        case Satisfiable():
            return _given_consistency(holds, fails)


def _given_consistency(holds: Outcome, fails: Outcome) -> Decision:
    if isinstance(fails, Unsatisfiable):
        return Decision(Result.TRUE, uses=fails.core)
    if isinstance(holds, Unsatisfiable):
        return Decision(Result.FALSE, uses=holds.core)
    if isinstance(holds, Undecided):
        return Decision(Result.UNDECIDED, reason=holds.reason)
    if isinstance(fails, Undecided):
        return Decision(Result.UNDECIDED, reason=fails.reason)
    return Decision(Result.UNKNOWN, holds=holds.scenario, fails=fails.scenario)
