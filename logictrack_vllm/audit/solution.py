"""The solver's own answer to a problem, from its formulas alone."""

from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import Label, Scenario
from logictrack_vllm.logic.decision import Decision, Result, only_value
from logictrack_vllm.logic.formula import Comparison
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import term_text

SEVERAL = "several options follow: "
UNREAD_QUESTION = "the question could not be read: "

_LABELS = {Result.TRUE: Label.TRUE, Result.FALSE: Label.FALSE, Result.UNKNOWN: Label.UNKNOWN}


@dataclass(frozen=True)
class Solution:
    """With no `answer`, `caveat` says why. With one, it says what the solver left unsettled."""

    answer: str | None
    uses: tuple[str, ...] = ()
    caveat: str | None = None
    example: Scenario = ()
    counterexample: Scenario = ()

    @property
    def is_proof(self) -> bool:
        return self.answer not in (None, Label.UNKNOWN)


async def solve(pool: SolverPool, ledger: Ledger) -> Solution:
    """The reader's assumptions come in only where the text alone settles nothing."""
    if ledger.obstacle:
        return Solution(None, caveat=ledger.obstacle)
    solution = await _solve(pool, ledger, ledger.stated)
    if solution.is_proof or ledger.stated == ledger.given:
        return solution
    return await _solve(pool, ledger, ledger.given)


async def _solve(pool: SolverPool, ledger: Ledger, premises: Lines) -> Solution:
    if ledger.options:
        return await _choose(pool, ledger, premises)
    goal = ledger.claim or ledger.quantity
    if ledger.fault and not (goal and goal.formula):
        return Solution(None, caveat=UNREAD_QUESTION + ledger.fault)
    if goal is None and ledger.policy:
        return Solution(None, caveat="no rule gives a yes, a no, an amount or a date for this")
    if goal is None:
        return Solution(
            None,
            caveat="only a yes or no, a choice, an amount or a date can be checked. "
            "Ask one such question at a time",
        )
    if goal.formula is None:
        return Solution(None, caveat=f"{UNREAD_QUESTION}{goal.reason}")
    if ledger.quantity and isinstance(goal.formula, Comparison):
        decision, value = await only_value(ledger.solver(pool), premises, goal.formula.left)
        return replace(_of(decision), answer=term_text(value)) if value else _of(decision)
    return _of(await ledger.decide(pool, premises, goal.formula))


def _of(decision: Decision) -> Solution:
    if decision.result not in _LABELS:
        return Solution(None, caveat=f"the solver could not decide: {decision.reason}")
    return Solution(_LABELS[decision.result], decision.uses, None, decision.holds, decision.fails)


async def _choose(pool: SolverPool, ledger: Ledger, premises: Lines) -> Solution:
    decisions = {
        str(option.id): await ledger.decide(pool, premises, option.formula, scenarios=False)
        for option in ledger.options
        if option.formula
    }
    entailed = [name for name, each in decisions.items() if each.result is Result.TRUE]
    if len(entailed) > 1:
        return Solution(None, caveat=SEVERAL + ", ".join(entailed))
    if not entailed:
        return Solution(None, caveat="the solver found no proof of any option")
    settled = {name for name, each in decisions.items() if each.result in _LABELS}
    lost = [str(each.id) for each in ledger.options if each.id not in settled]
    caveat = f"option {', '.join(lost)} could not be checked, and may follow too" if lost else None
    return Solution(entailed[0], decisions[entailed[0]].uses, caveat)
