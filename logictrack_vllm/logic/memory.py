"""Asking the solver the same thing only once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Protocol

from cachetools import LRUCache

from logictrack_vllm.logic.formula import Formula, per_formula
from logictrack_vllm.logic.outcome import Outcome, Undecided

_MAX_OUTCOMES = 256

_hash = per_formula(hash)


class Checker(Protocol):
    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        """As `SolverPool.check`."""


class Outcomes(LRUCache[Hashable, tuple[Mapping[str, Formula], Outcome]]):
    """The latest checks that were decided, each with its lines."""

    def __init__(self) -> None:
        super().__init__(_MAX_OUTCOMES)


@dataclass(frozen=True)
class Remembering:
    pool: Checker
    outcomes: Outcomes

    async def check(self, lines: Mapping[str, Formula], *, scenario: bool = True) -> Outcome:
        key = scenario, *lines, *map(_hash, lines.values())
        if (known := self.outcomes.get(key)) and known[0] == lines:
            return known[1]
        outcome = await self.pool.check(lines, scenario=scenario)
        if not isinstance(outcome, Undecided):
            self.outcomes[key] = dict(lines), outcome
        return outcome
