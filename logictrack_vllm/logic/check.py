"""One question for any solver: what it can come to, and the SMT-LIB file that asks it."""

from dataclasses import dataclass
from typing import NamedTuple

from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.smtlib import assertions, declarations, symbol_names
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.logic.text import to_text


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


class Assertion(NamedTuple):
    label: str
    formula: Formula


@dataclass(frozen=True)
class Check:
    """It `shows` that much if the lines can all be true, or cannot, as `satisfiable` says."""

    shows: str
    lines: tuple[Assertion, ...]
    satisfiable: bool

    @property
    def formulas(self) -> list[Formula]:
        return [line.formula for line in self.lines]

    def as_smtlib(self, source: str) -> str:
        """A whole script. Users' text and names appear in its comments alone."""
        signature = infer_sorts(self.formulas)
        status = "sat" if self.satisfiable else "unsat"
        script = [
            _comment(f"LogicTrack check, version 1, of {source}"),
            _comment(f"The answer {status} shows that {self.shows}."),
            "(set-info :smt-lib-version 2.6)",
            "(set-logic ALL)",
            f"(set-info :status {status})",
            "",
            *(_comment(f"{new} is {old.name}") for old, new in symbol_names(signature).items()),
            *declarations(signature),
        ]
        for line, assertion in zip(self.lines, assertions(self.formulas, signature), strict=True):
            script += ["", _comment(line.label), _comment(to_text(line.formula)), assertion]
        return "\n".join([*script, "", "(check-sat)", ""])


def _comment(text: str) -> str:
    """A comment ends with its line, so whatever any reader might take for a break is escaped."""
    return "; " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
