"""The four checks on a proof's actions: schema, semantics, rule and progress, and goal binding."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import JsonValue, ValidationError

from logictrack_vllm.audit.actions.forms import canonical
from logictrack_vllm.audit.actions.grades import Check, Fault, Grade
from logictrack_vllm.audit.actions.records import Action, Proof, id_of
from logictrack_vllm.audit.actions.rules import Rule
from logictrack_vllm.audit.actions.state import Move, ProofState
from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.relevance import are_separable
from logictrack_vllm.logic.sorts import SortError, infer_sorts
from logictrack_vllm.settings import explain

_CAUSES = {
    Result.TRUE: "the premises prove it",
    Result.FALSE: "the opposite follows",
    Result.UNKNOWN: "it does not follow from its dependencies",
    Result.INCONSISTENT: "the lines that it rests on contradict each other",
}


@dataclass(frozen=True)
class Checked:
    """`action` is None if it failed the schema check."""

    action: Action | None
    grade: Grade


async def check_actions(pool: SolverPool, proof: Proof) -> AsyncIterator[Checked]:
    """Each action in turn. The premises are taken to be consistent."""
    checker = _Checker(pool, proof)
    for number, written in enumerate(proof.actions, 1):
        yield await checker.check(written, final=number == len(proof.actions))


async def first_fault(pool: SolverPool, proof: Proof) -> tuple[int, Fault] | None:
    """The index of the first action that fails, and why. Later ones are not checked."""
    index = 0
    async for checked in check_actions(pool, proof):
        if checked.grade.fault:
            return index, checked.grade.fault
        index += 1
    return None


class _Checker:
    def __init__(self, pool: SolverPool, proof: Proof) -> None:
        self._pool = pool
        self._proof = proof
        self._premises = {
            name: line.formula for name, line in zip(proof.premise_ids, proof.premises, strict=True)
        }
        self._formulas = proof.formulas
        self._state = ProofState(self._premises)

    async def check(self, written: JsonValue, final: bool) -> Checked:
        action = self._read(written)
        if isinstance(action, Fault):
            return Checked(None, self._state.refuse(id_of(written), action))
        self._formulas.append(action.conclusion)
        move = Move(action.id, action.conclusion, action.dependencies, action.rule, final)
        is_open = action.rule == Rule.OPEN
        lines = self._premises if is_open else self._state.grounds(move)
        decision = await self._decide(lines, action.conclusion)
        semantics = _unless(Result.UNKNOWN if is_open else Result.TRUE, decision)
        last = self._unbound(action) if final else _tautology(decision)
        return Checked(action, self._state.admit(move, semantics, last))

    def _read(self, written: JsonValue) -> Action | Fault:
        try:
            action = Action.model_validate(written)
            if not are_separable(formulas := [*self._formulas, action.conclusion]):
                infer_sorts(formulas)
        except ValidationError as error:
            return Fault(Check.SCHEMA, explain(error))
        except SortError as error:
            return Fault(Check.SCHEMA, f"conclusion: {error}")
        if action.id in self._state:
            return Fault(Check.SCHEMA, f"an earlier line is also called {action.id}")
        return self._state.dangling(action.dependencies) or action

    async def _decide(self, lines: Lines, formula: Formula) -> Decision:
        try:
            return await decide(self._pool, lines, formula, scenarios=False)
        except SolverError as error:
            return Decision(Result.UNDECIDED, reason=f"the solver failed: {error}")

    def _unbound(self, action: Action) -> Fault | None:
        answer, goals = str(self._proof.selected), self._proof.goals
        if answer not in goals:
            return Fault(Check.GOAL, f"{answer} is not one of the answers: {', '.join(goals)}")
        if action.id != answer:
            return Fault(Check.GOAL, f"the last action must have the answer's id, {answer}")
        if canonical(action.conclusion) != canonical(goals[answer]):
            return Fault(Check.GOAL, f"its conclusion is not what the answer {answer} says")
        unknown = self._proof.claim is not None and answer == Label.UNKNOWN
        if (action.rule == Rule.OPEN) != unknown:
            return Fault(Check.GOAL, f"the rule {Rule.OPEN} goes with Unknown, and no other does")
        return None


def _unless(wanted: Result, decision: Decision) -> Fault | None:
    if decision.result is Result.UNDECIDED:
        return Fault(Check.SEMANTICS, str(decision.reason), ours=True)
    return None if decision.result is wanted else Fault(Check.SEMANTICS, _CAUSES[decision.result])


def _tautology(decision: Decision) -> Fault | None:
    idle = decision.result is Result.TRUE and not decision.uses
    return Fault(Check.PROGRESS, "it is a tautology") if idle else None
