"""What one satisfiability check can come to."""

from dataclasses import dataclass

from logictrack_vllm.logic.formula import Formula


class SolverError(RuntimeError):
    """Z3 failed, which says nothing about the formulas."""


@dataclass(frozen=True, slots=True)
class Satisfiable:
    scenario: tuple[Formula, ...] = ()
    """A few facts from one model of the lines, those about the last line first."""


@dataclass(frozen=True, slots=True)
class Unsatisfiable:
    core: tuple[str, ...]
    """The ids of lines that clash, in input order. None is spare unless time ran out."""


@dataclass(frozen=True, slots=True)
class Undecided:
    reason: str


Outcome = Satisfiable | Unsatisfiable | Undecided
