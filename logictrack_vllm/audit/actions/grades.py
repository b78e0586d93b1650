"""The checks that a proof action must pass, in order, and what each outcome is worth."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from logictrack_vllm.audit.actions.rules import Rule


class Check(StrEnum):
    SCHEMA = auto()
    SEMANTICS = auto()
    RULE = auto()
    PROGRESS = auto()
    GOAL = auto()


SIGNALS = {
    Check.SCHEMA: 0.0,
    Check.SEMANTICS: 0.1,
    Check.RULE: 0.3,
    Check.PROGRESS: 0.3,
    Check.GOAL: 0.3,
    None: 1.0,
}


@dataclass(frozen=True)
class Fault:
    """It is `ours` if a limit or a failure of ours kept the check from being made."""

    check: Check
    reason: str
    ours: bool = False


@dataclass(frozen=True)
class Grade:
    """`fault` is the first check that failed. `rule` is the one declared, or else attempted."""

    id: str | None
    rule: Rule | None = None
    fault: Fault | None = None

    @property
    def failed(self) -> Check | None:
        return self.fault.check if self.fault else None

    @property
    def undecided(self) -> bool:
        return self.fault is not None and self.fault.ours

    @property
    def signal(self) -> float | None:
        return None if self.undecided else SIGNALS[self.failed]

    @property
    def eligible(self) -> bool:
        """Whether it counts in FVR and RVR: it is well formed, and the solver ruled on it."""
        return self.passed(Check.SCHEMA) and not self.undecided

    def passed(self, check: Check) -> bool:
        order = list(Check)
        return self.failed is None or order.index(check) < order.index(self.failed)


@dataclass(frozen=True)
class ActionRates:
    """Counts of eligible actions, and of those that passed the semantic and the rule check."""

    eligible: int
    valid: int
    faithful: int

    @classmethod
    def of(cls, grades: Iterable[Grade]) -> Self:
        eligible = [grade for grade in grades if grade.eligible]
        valid = sum(grade.passed(Check.SEMANTICS) for grade in eligible)
        return cls(len(eligible), valid, sum(grade.passed(Check.RULE) for grade in eligible))

    @property
    def fvr(self) -> float:
        return self.valid / self.eligible if self.eligible else 0

    @property
    def rvr(self) -> float:
        return self.faithful / self.eligible if self.eligible else 0
