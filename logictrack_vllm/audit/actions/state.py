"""The proof state: which conclusions later actions may build on."""

from dataclasses import dataclass

from logictrack_vllm.audit.actions.forms import canonical
from logictrack_vllm.audit.actions.grades import Check, Fault, Grade
from logictrack_vllm.audit.actions.rules import Rule, attempted, fitting
from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.logic.formula import Formula, Not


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
        return Fault(Check.SCHEMA, f"no earlier line is called {missing[0]}") if missing else None

    def refuse(self, name: str | None, fault: Fault) -> Grade:
        """For an action that could not be read as a move."""
        if name is not None and name not in self:
            self._faults[name] = fault
        return Grade(name, fault=fault)

    def admit(self, move: Move, semantics: Fault | None, last: Fault | None = None) -> Grade:
        """`semantics` is what the solver found, and `last` what counts once all else has passed."""
        grounds = list(self.grounds(move).values())
        rule = attempted(grounds, move.conclusion) if move.rule is None else _named(move.rule)
        fault = self._unfounded(move) or semantics or self._misuse(move) or self._idle(move) or last
        if rule is Rule.OPEN:
            self._faults[move.id] = Fault(Check.SEMANTICS, "it states no fact")
            if not fault:
                # To say that a statement is open is to say that its negation is.
                for side in (move.conclusion, Not(move.conclusion)):
                    self._known.setdefault(canonical(side), move.id)
            return Grade(move.id, rule, fault)
        self._lines[move.id] = move.conclusion
        if fault:
            self._faults[move.id] = fault
        else:
            self._known.setdefault(canonical(move.conclusion), move.id)
        return Grade(move.id, rule, fault)

    def _unfounded(self, move: Move) -> Fault | None:
        unproved = [
            Fault(Check.SEMANTICS, f"it depends on {name}, which was not proved", fault.ours)
            for name, fault in self._faulty(move)
            if fault.check in (Check.SCHEMA, Check.SEMANTICS)
        ]
        return min(unproved, key=lambda fault: fault.ours, default=None)

    def _misuse(self, move: Move) -> Fault | None:
        for name, fault in self._faulty(move):
            return Fault(Check.RULE, f"it depends on {name}, which failed the {fault.check} check")
        if move.rule == Rule.OPEN:
            return None
        fits = fitting(self.grounds(move).values(), move.conclusion)
        if move.rule in fits or (fits and move.rule is None):
            return None
        if move.rule is None:
            return Fault(Check.RULE, "it is not one use of any rule")
        cause = "it is not" if _named(move.rule) else "there is no rule"
        advice = f"it fits {min(fits)}" if fits else "it is not one use of any rule"
        return Fault(Check.RULE, f"{cause} {move.rule}; {advice}")

    def _idle(self, move: Move) -> Fault | None:
        earlier = None if move.final else self._known.get(canonical(move.conclusion))
        return Fault(Check.PROGRESS, f"it says {earlier} again") if earlier else None

    def _faulty(self, move: Move) -> list[tuple[str, Fault]]:
        return [(name, self._faults[name]) for name in move.dependencies if name in self._faults]


def _named(name: str) -> Rule | None:
    return next((rule for rule in Rule if rule == name), None)
