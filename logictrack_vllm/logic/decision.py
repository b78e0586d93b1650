"""What premises say about a claim. The solver is asked the same thing only once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Protocol

from cachetools import LRUCache

from logictrack_vllm.logic.check import Outcome, Satisfiable, Undecided, Unsatisfiable
from logictrack_vllm.logic.dates import is_date
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Function,
    Not,
    Number,
    Operator,
    Relation,
    Term,
    per_formula,
)

_MAX_OUTCOMES = 256

_hash = per_formula(hash)


class Prover(Protocol):
    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        """As `SolverPool.check`."""


class Outcomes(LRUCache[Hashable, tuple[Mapping[str, Formula], Outcome]]):
    """The latest checks that were decided, each with its lines."""

    def __init__(self) -> None:
        super().__init__(_MAX_OUTCOMES)


@dataclass(frozen=True)
class Remembering:
    pool: Prover
    outcomes: Outcomes

    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        key = scenario, *lines, *map(_hash, lines.values())
        if (known := self.outcomes.get(key)) and known[0] == lines:
            return known[1]
        outcome = await self.pool.check(lines, scenario=scenario)
        if not isinstance(outcome, Undecided):
            self.outcomes[key] = dict(lines), outcome
        return outcome


# No formula can spell this name.
_SOUGHT = Function("?value")
_FIRST_DAY = Date(Fraction(1))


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
    pool: Prover,
    premises: Mapping[str, Formula],
    claim: Formula,
    *,
    scenarios: bool = True,
    consistent: bool = False,
) -> Decision:
    """`TRUE` and `FALSE` come only from premises that were shown to be consistent.

    A caller that has shown it already, in the sorts that the claim gives them, says `consistent`.
    """
    claim_id = _spare_id(premises)

    async def assuming(formula: Formula, scenario: bool = False) -> Outcome:
        outcome = await pool.check({**premises, claim_id: formula}, scenario=scenario)
        if isinstance(outcome, Unsatisfiable):
            return Unsatisfiable(tuple(line for line in outcome.core if line != claim_id))
        return outcome

    fails = await assuming(Not(claim))
    if consistent and isinstance(fails, Unsatisfiable):
        return Decision(Result.TRUE, uses=fails.core)
    holds = await assuming(claim)
    # A scenario takes a model of every line, which costs more than all the rest.
    if scenarios and isinstance(holds, Satisfiable) and isinstance(fails, Satisfiable):
        holds, fails = await assuming(claim, True), await assuming(Not(claim), True)
    if consistent or isinstance(holds, Satisfiable) or isinstance(fails, Satisfiable):
        return _given_consistency(holds, fails)
    # The claim comes along as a tautology, since it has a say in the premises' sorts.
    match await assuming(Compound(Connective.OR, claim, Not(claim))):
        case Unsatisfiable(core):
            return Decision(Result.INCONSISTENT, uses=core)
        case Undecided(reason):
            return Decision(Result.UNDECIDED, reason=reason)
        case Satisfiable():
            return _given_consistency(holds, fails)


async def only_value(
    pool: Prover, premises: Mapping[str, Formula], term: Term
) -> tuple[Decision, Number | None]:
    """`TRUE` and the value, if consistent premises allow the term exactly one.

    `UNKNOWN` if several fit, or if the term is a thing. Raises `SortError` as `decide` does.
    """
    # Counting days lets a date be any number, even one that the calendar cannot show.
    wants_date = is_date(term, premises.values())
    amount = Arithmetic(Operator.MINUS, term, _FIRST_DAY) if wants_date else term
    probe_id = _spare_id(premises)
    match await pool.check({**premises, probe_id: Comparison(Relation.EQUAL, _SOUGHT, amount)}):
        case Unsatisfiable(core):
            uses = tuple(line for line in core if line != probe_id)
            return Decision(Result.INCONSISTENT, uses=uses), None
        case Undecided(reason):
            return Decision(Result.UNDECIDED, reason=reason), None
        # A scenario starts with its last line, and that line with the value sought.
        case Satisfiable((Comparison(_, left, Number() as value), *_)) if left == _SOUGHT:
            decision = await decide(pool, premises, Comparison(Relation.EQUAL, amount, value))
        case _:
            return Decision(Result.UNKNOWN), None
    if decision.result is not Result.TRUE:
        return decision, None
    if not wants_date:
        return decision, value
    day = value.value + _FIRST_DAY.value
    return decision, Date.numbered(day) or Number(day)


def denying(premises: Mapping[str, Formula], claim: Formula) -> dict[str, Formula]:
    """Lines that clash if the claim follows, and whose scenario is otherwise a counterexample."""
    return {**premises, _spare_id(premises): Not(claim)}


def _spare_id(premises: Mapping[str, Formula]) -> str:
    """Longer than any premise's id, and so different from them all."""
    return "?" * (1 + max(map(len, premises), default=0))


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
