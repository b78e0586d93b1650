"""The checks that a proof action or a ledger step must pass, and what each outcome is worth."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from logictrack_vllm.audit.actions.rules import Inference, attempted, canonical, fitting
from logictrack_vllm.audit.ledger import Lines, lines_of
from logictrack_vllm.audit.trace import Step, StepStatus, Trace
from logictrack_vllm.logic.formula import Formula, Not


class Criterion(StrEnum):
    SCHEMA = auto()
    SEMANTICS = auto()
    RULE = auto()
    PROGRESS = auto()
    GOAL = auto()


SIGNALS = {
    Criterion.SCHEMA: 0.0,
    Criterion.SEMANTICS: 0.1,
    Criterion.RULE: 0.3,
    Criterion.PROGRESS: 0.3,
    Criterion.GOAL: 0.3,
    None: 1.0,
}


@dataclass(frozen=True)
class Fault:
    """It is `ours` if a limit or a failure of ours kept the check from being made."""

    check: Criterion
    reason: str
    ours: bool = False


@dataclass(frozen=True)
class ActionGrade:
    """`fault` is the first check that failed. `rule` is the one declared, or else attempted."""

    id: str | None
    rule: Inference | None = None
    fault: Fault | None = None

    @property
    def failed(self) -> Criterion | None:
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
        return self.passed(Criterion.SCHEMA) and not self.undecided

    def passed(self, check: Criterion) -> bool:
        order = list(Criterion)
        return self.failed is None or order.index(check) < order.index(self.failed)


@dataclass(frozen=True)
class ActionRates:
    """Counts of eligible actions, and of those that passed the semantic and the rule check."""

    eligible: int
    valid: int
    faithful: int

    @classmethod
    def of(cls, grades: Iterable[ActionGrade]) -> Self:
        eligible = [grade for grade in grades if grade.eligible]
        valid = sum(grade.passed(Criterion.SEMANTICS) for grade in eligible)
        return cls(len(eligible), valid, sum(grade.passed(Criterion.RULE) for grade in eligible))

    @property
    def fvr(self) -> float:
        return self.valid / self.eligible if self.eligible else 0

    @property
    def rvr(self) -> float:
        return self.faithful / self.eligible if self.eligible else 0


@dataclass(frozen=True)
class Move:
    """A well-formed action. With no `rule`, any may fit. A `final` one may say a line again."""

    id: str
    conclusion: Formula
    dependencies: tuple[str, ...]
    rule: str | None = None
    final: bool = False


class ProofState:
    """A conclusion that follows may be built on. Only one that passed every check is trusted."""

    def __init__(self, premises: Lines) -> None:
        self._lines = dict(premises)
        self._faults: dict[str, Fault] = {}
        self._known = {canonical(line): name for name, line in premises.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._lines or name in self._faults

    def grounds(self, move: Move) -> Lines:
        return {name: self._lines[name] for name in move.dependencies if name in self._lines}

    def dangling(self, dependencies: tuple[str, ...]) -> Fault | None:
        missing = [name for name in dependencies if name not in self]
        return (
            Fault(Criterion.SCHEMA, f"no earlier line is called {missing[0]}") if missing else None
        )

    def refuse(self, name: str | None, fault: Fault) -> ActionGrade:
        """For an action that could not be read as a move."""
        if name is not None and name not in self:
            self._faults[name] = fault
        return ActionGrade(name, fault=fault)

    def admit(self, move: Move, semantics: Fault | None, last: Fault | None = None) -> ActionGrade:
        """`semantics` is what the solver found, and `last` what counts once all else has passed."""
        grounds = list(self.grounds(move).values())
        rule = attempted(grounds, move.conclusion) if move.rule is None else _named(move.rule)
        fault = self._unfounded(move) or semantics or self._misuse(move) or self._idle(move) or last
        if rule is Inference.OPEN:
            self._faults[move.id] = Fault(Criterion.SEMANTICS, "it states no fact")
            if not fault:
                # To say that a statement is open is to say that its negation is.
                for side in (move.conclusion, Not(move.conclusion)):
                    self._known.setdefault(canonical(side), move.id)
            return ActionGrade(move.id, rule, fault)
        self._lines[move.id] = move.conclusion
        if fault:
            self._faults[move.id] = fault
        else:
            self._known.setdefault(canonical(move.conclusion), move.id)
        return ActionGrade(move.id, rule, fault)

    def _unfounded(self, move: Move) -> Fault | None:
        unproved = [
            Fault(Criterion.SEMANTICS, f"it depends on {name}, which was not proved", fault.ours)
            for name, fault in self._faulty(move)
            if fault.check in (Criterion.SCHEMA, Criterion.SEMANTICS)
        ]
        return min(unproved, key=lambda fault: fault.ours, default=None)

    def _misuse(self, move: Move) -> Fault | None:
        for name, fault in self._faulty(move):
            return Fault(
                Criterion.RULE, f"it depends on {name}, which failed the {fault.check} check"
            )
        if move.rule == Inference.OPEN:
            return None
        fits = fitting(self.grounds(move).values(), move.conclusion)
        if move.rule in fits or (fits and move.rule is None):
            return None
        if move.rule is None:
            return Fault(Criterion.RULE, "it is not one use of any rule")
        cause = "it is not" if _named(move.rule) else "there is no rule"
        advice = f"it fits {min(fits)}" if fits else "it is not one use of any rule"
        return Fault(Criterion.RULE, f"{cause} {move.rule}; {advice}")

    def _idle(self, move: Move) -> Fault | None:
        earlier = None if move.final else self._known.get(canonical(move.conclusion))
        return Fault(Criterion.PROGRESS, f"it says {earlier} again") if earlier else None

    def _faulty(self, move: Move) -> list[tuple[str, Fault]]:
        return [(name, self._faults[name]) for name in move.dependencies if name in self._faults]


def _named(name: str) -> Inference | None:
    return next((rule for rule in Inference if rule == name), None)


def grade_steps(trace: Trace) -> list[ActionGrade]:
    """A grade for each step of a `ledger` trace. They name no rule, so any one may fit."""
    state = ProofState(lines_of(trace.premises))
    for premise in trace.premises:
        if premise.formula is None:
            state.refuse(
                premise.id, Fault(Criterion.SCHEMA, "it could not be translated", ours=True)
            )
    lost = any(premise.formula is None for premise in trace.premises)
    return [_grade(state, step, trace.states_answer(step), lost) for step in trace.steps]


def _grade(state: ProofState, step: Step, final: bool, lost: bool) -> ActionGrade:
    if step.formula is None:
        # A translator that fails on the premises is the likelier culprit of failing on a step.
        ours = lost or step.status is not StepStatus.UNTRANSLATABLE
        return state.refuse(step.id, Fault(Criterion.SCHEMA, step.reason or step.status, ours))
    if fault := state.dangling(step.cited):
        return state.refuse(step.id, fault)
    rule = Inference.OPEN if step.open else None
    move = Move(str(step.id), step.formula, step.cited, rule, final or step.settles is not None)
    return state.admit(move, _semantics(step))


def _semantics(step: Step) -> Fault | None:
    """The auditor prefers cited lines, so it uses others only where those do not suffice."""
    if step.status is not StepStatus.VERIFIED:
        doubted = step.open and step.status is StepStatus.CONDITIONAL
        return Fault(
            Criterion.SEMANTICS, step.reason or step.status, step.status.is_ours or doubted
        )
    if uncited := [name for name in step.uses if name not in step.cited]:
        return Fault(Criterion.SEMANTICS, f"it needs {', '.join(uncited)}, which it does not cite")
    return None
