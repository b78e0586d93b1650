"""Where the solver's word on the formulas may not hold for the sentences."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from logictrack_vllm.audit.ledger import Ledger, name_gap
from logictrack_vllm.audit.loose_ends import lone_pair, unmentioned
from logictrack_vllm.audit.presumptions import presumptions
from logictrack_vllm.audit.readings import Reading, other_readings
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.decision import Decision, Result
from logictrack_vllm.logic.pool import SolverPool

PRESUMPTION = "presumption"


@dataclass(frozen=True)
class Doubt:
    """`guard` names the check that raised it. `result` is the decision on another reading."""

    guard: str
    reason: str
    result: Result | None = None


def summary(doubts: Iterable[Doubt]) -> str | None:
    return "; ".join(dict.fromkeys(doubt.reason.removesuffix(".") for doubt in doubts)) or None


async def doubts_about(
    pool: SolverPool, ledger: Ledger, decisions: dict[Given, Decision]
) -> list[Doubt]:
    """Why the solver's decisions might not be those of the problem that the user meant."""
    doubts = [Doubt("reader", reason) for reason in ledger.doubts]
    doubts += [Doubt("gap", gap) for gap in (ledger.gap, name_gap(ledger.options)) if gap]
    for goal, decision in decisions.items():
        doubts += [doubt async for doubt in _about_goal(pool, ledger, goal, decision.result)]
    return doubts


async def doubts_about_claim(
    pool: SolverPool, ledger: Ledger, claim: Given, decision: Decision
) -> list[Doubt]:
    doubts = await doubts_about(pool, ledger, {claim: decision})
    # A premise that was not translated may well mention the symbols.
    if decision.result is Result.UNKNOWN and not ledger.gap:
        for guard, check in (("unmentioned symbol", unmentioned), ("lone symbols", lone_pair)):
            if reason := check(ledger.premises, claim):
                doubts.append(Doubt(guard, reason))
    return doubts


async def _about_goal(
    pool: SolverPool, ledger: Ledger, goal: Given, result: Result
) -> AsyncIterator[Doubt]:
    assert goal.formula is not None
    if result is Result.UNDECIDED:
        yield Doubt("solver limit", f"the solver could not decide option {goal.id}")
    for reading in other_readings(ledger, goal):
        if (other := (await reading.decision(pool, ledger.given)).result) is not result:
            yield Doubt(reading.guard, f"the decision is {other} if {reading.condition}", other)
    if result is not Result.UNKNOWN:
        return
    if presumed := presumptions(ledger.premises, goal):
        guess = await Reading(PRESUMPTION, "", presumed, goal.formula).decision(pool, ledger.given)
        if guess.result is not result:
            needed = " and ".join(line for line in guess.uses if line in presumed)
            reason = f"the decision is {guess.result} if {needed or 'more goes without saying'}"
            yield Doubt(PRESUMPTION, reason, guess.result)
    if ledger.similar_symbols:
        pair = ledger.similar_symbols[0]
        yield Doubt("near duplicates", "{} and {} may mean the same".format(*pair))
