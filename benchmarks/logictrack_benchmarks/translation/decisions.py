"""What the solver decides from a ledger or from gold logic, and what the product doubts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from logictrack_benchmarks.row import GoldLogic
from logictrack_vllm.audit.answers import check_answer
from logictrack_vllm.audit.doubts import PRESUMPTION, Doubt, doubts_about, doubts_about_claim
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Status
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.pool import SolverPool


@dataclass(frozen=True)
class Decided:
    """`answer` is in our words, as the keys of a row's labels are. `presumed` is the answer if
    what a text may take for granted is added. An `obstacle` keeps it from standing."""

    answer: str | None = None
    presumed: str | None = None
    doubts: tuple[Doubt, ...] = ()
    obstacle: str | None = None

    def is_verifiable(self, ignoring: Iterable[str] = ()) -> bool:
        doubted = {doubt.guard for doubt in self.doubts}.difference(ignoring)
        return self.answer is not None and not self.obstacle and not doubted


async def decide_ledger(pool: SolverPool, ledger: Ledger) -> Decided:
    if ledger.clash:
        ruling = await check_answer(pool, ledger, None)
        answer = _word(Result.INCONSISTENT)
        stands = ruling.status is Status.INCONSISTENT
        return Decided(answer, answer, obstacle=None if stands else ruling.reason)
    results, presumed, doubts = {}, {}, []
    for goal in [ledger.claim] if ledger.claim else ledger.options:
        if goal.formula is not None:
            decision = await decide(pool, ledger.given, goal.formula, scenarios=False)
            own = await _doubts(pool, ledger, goal, decision)
            results[goal], presumed[goal] = decision.result, _presuming(decision.result, own)
            doubts += own
    answers = _answer(ledger, results), _answer(ledger, presumed)
    return Decided(*answers, tuple(dict.fromkeys(doubts)), ledger.obstacle)


async def decide_gold(pool: SolverPool, logic: GoldLogic | None) -> str | None:
    if logic is None or logic.claim is None:
        return None
    return _word((await from_gold(pool, logic.premises, logic.claim[1])).result)


async def from_gold(
    pool: SolverPool, premises: Iterable[tuple[str, Formula]], formula: Formula
) -> Decision:
    """The lines that it `uses` are named by their sentences."""
    try:
        return await decide(pool, dict(premises), formula, scenarios=False)
    except FormulaError as error:
        # Published formulas do not always fit together.
        return Decision(Result.UNDECIDED, reason=str(error))


async def _doubts(pool: SolverPool, ledger: Ledger, goal: Given, decision: Decision) -> list[Doubt]:
    if ledger.claim:
        return await doubts_about_claim(pool, ledger, goal, decision)
    return await doubts_about(pool, ledger, {goal: decision})


def _presuming(result: Result, doubts: Iterable[Doubt]) -> Result:
    guesses = {doubt.result for doubt in doubts if doubt.guard == PRESUMPTION}
    settled = (each for each in (Result.TRUE, Result.FALSE) if each in guesses)
    return next(settled, result) if result is Result.UNKNOWN else result


def _answer(ledger: Ledger, results: Mapping[Given, Result]) -> str | None:
    if ledger.claim:
        return _word(results.get(ledger.claim, Result.UNDECIDED))
    entailed = [option.id for option, result in results.items() if result is Result.TRUE]
    return entailed[0] if len(entailed) == 1 else None


def _word(result: Result) -> str | None:
    return None if result is Result.UNDECIDED else result.capitalize()
