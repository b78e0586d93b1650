"""Where the solver's word on the formulas may not hold for the sentences."""

from logictrack_vllm.audit.ledger import Ledger, name_gap
from logictrack_vllm.audit.loose_ends import loose_end
from logictrack_vllm.audit.readings import other_readings
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.decision import Decision, Result
from logictrack_vllm.logic.pool import SolverPool


async def doubts_about(
    pool: SolverPool, ledger: Ledger, decisions: dict[Given, Decision]
) -> str | None:
    """Why the solver's decisions might not be those of the problem that the user meant."""
    doubts = [*ledger.doubts, ledger.gap, name_gap(ledger.options)]
    for goal, decision in decisions.items():
        if decision.result is Result.UNDECIDED:
            doubts.append(f"the solver could not decide option {goal.id}")
        if decision.result is Result.UNKNOWN and ledger.similar_symbols:
            doubts.append("{} and {} may mean the same".format(*ledger.similar_symbols[0]))
        for reading in other_readings(ledger, goal):
            if (other := await reading.result(pool, ledger.given)) is not decision.result:
                doubts.append(f"the decision is {other} if {reading.condition}")
    return "; ".join(dict.fromkeys(each.removesuffix(".") for each in doubts if each)) or None


async def doubts_about_claim(
    pool: SolverPool, ledger: Ledger, claim: Given, decision: Decision
) -> str | None:
    loose = loose_end(ledger.premises, claim) if decision.result is Result.UNKNOWN else None
    return await doubts_about(pool, ledger, {claim: decision}) or loose
