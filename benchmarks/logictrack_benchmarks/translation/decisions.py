"""What the solver decides from a ledger or from gold logic."""

from collections.abc import Iterable
from dataclasses import dataclass

from logictrack_benchmarks.data import GoldLogic
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trust import doubt_about, solve
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.pool import SolverPool


@dataclass(frozen=True)
class Decided:
    """`answer` is in our words, as the keys of a row's labels are.

    `reason` says why there is none, or why the server would not verify it from this reading alone.
    """

    answer: str | None
    reason: str | None = None

    @property
    def is_verifiable(self) -> bool:
        return self.answer is not None and self.reason is None


async def decide_ledger(pool: SolverPool, ledger: Ledger) -> Decided:
    if ledger.clash:
        return Decided(_word(Result.INCONSISTENT), None if ledger.is_exact else ledger.obstacle)
    solution = await solve(pool, ledger)
    if solution.answer is None:
        return Decided(None, solution.caveat)
    return Decided(str(solution.answer), await doubt_about(pool, ledger, solution))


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


def _word(result: Result) -> str | None:
    return None if result is Result.UNDECIDED else result.capitalize()
