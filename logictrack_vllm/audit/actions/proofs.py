"""A proof's actions, checked and read into the ledger's own steps."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from pydantic import JsonValue, ValidationError

from logictrack_vllm.audit.actions.grades import ActionGrade, Criterion, Fault, Move, ProofState
from logictrack_vllm.audit.actions.records import Action, Proof, id_of
from logictrack_vllm.audit.actions.rules import Inference, canonical
from logictrack_vllm.audit.answers import check_answer, overall
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import Label, Rejected, Step, StepStatus, Trace, closure
from logictrack_vllm.audit.verdicts import Verdict, check_conclusion, check_open
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.files import explain
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.relevance import are_separable
from logictrack_vllm.logic.sorts import SortError, infer_sorts
from logictrack_vllm.reading.problem import ProblemError, option_id, premise_id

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
    grade: ActionGrade


async def check_actions(pool: SolverPool, proof: Proof) -> AsyncIterator[Checked]:
    """Each action in turn. The premises are taken to be consistent."""
    checker = _Grader(pool, proof)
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


class _Grader:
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
        is_open = action.rule == Inference.OPEN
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
            return Fault(Criterion.SCHEMA, explain(error))
        except SortError as error:
            return Fault(Criterion.SCHEMA, f"conclusion: {error}")
        if action.id in self._state:
            return Fault(Criterion.SCHEMA, f"an earlier line is also called {action.id}")
        return self._state.dangling(action.dependencies) or action

    async def _decide(self, lines: Lines, formula: Formula) -> Decision:
        try:
            return await decide(self._pool, lines, formula, scenarios=False)
        except SolverError as error:
            return Decision(Result.UNDECIDED, reason=f"the solver failed: {error}")

    def _unbound(self, action: Action) -> Fault | None:
        answer, goals = str(self._proof.selected), self._proof.goals
        if answer not in goals:
            return Fault(Criterion.GOAL, f"{answer} is not one of the answers: {', '.join(goals)}")
        if action.id != answer:
            return Fault(Criterion.GOAL, f"the last action must have the answer's id, {answer}")
        if canonical(action.conclusion) != canonical(goals[answer]):
            return Fault(Criterion.GOAL, f"its conclusion is not what the answer {answer} says")
        unknown = self._proof.claim is not None and answer == Label.UNKNOWN
        if (action.rule == Inference.OPEN) != unknown:
            return Fault(
                Criterion.GOAL, f"the rule {Inference.OPEN} goes with Unknown, and no other does"
            )
        return None


def _unless(wanted: Result, decision: Decision) -> Fault | None:
    if decision.result is Result.UNDECIDED:
        return Fault(Criterion.SEMANTICS, str(decision.reason), ours=True)
    return (
        None if decision.result is wanted else Fault(Criterion.SEMANTICS, _CAUSES[decision.result])
    )


def _tautology(decision: Decision) -> Fault | None:
    idle = decision.result is Result.TRUE and not decision.uses
    return Fault(Criterion.PROGRESS, "it is a tautology") if idle else None


@dataclass(frozen=True)
class Report:
    """`closure` has the proof's own ids, and goes by the dependencies that it declared.

    In `trace` the solver does the citing, as in any other, so a step may be `verified` there
    though its action failed. `steps` has each action's id in it, or None for a restated line.
    """

    grades: tuple[ActionGrade, ...]
    closure: tuple[str, ...]
    steps: tuple[str | None, ...]
    trace: Trace

    @property
    def passed(self) -> bool:
        return bool(self.grades) and not any(grade.fault for grade in self.grades)


async def check_proof(pool: SolverPool, proof: Proof) -> Report:
    """Raises `ProblemError` unless the premises are consistent, as all would follow from them."""
    ledger = await _ledger(proof).checked(pool)
    names = dict(zip(proof.premise_ids, ledger.given, strict=True))
    if ledger.clash:
        clash = ", ".join(theirs for theirs, ours in names.items() if ours in ledger.clash)
        raise ProblemError(f"the premises contradict each other ({clash})")
    if ledger.obstacle:
        raise ProblemError(ledger.obstacle)

    checked = [each async for each in check_actions(pool, proof)]
    steps: list[str | None] = []
    restated: list[Rejected] = []
    for each in checked:
        step = await _step(pool, ledger, each, names)
        if step.status.dropped:
            shared = {name: value for name, value in step if name in Rejected.model_fields}
            restated.append(Rejected(position=len(ledger.steps) + 1, rewound=False, **shared))
            steps.append(None)
        else:
            ledger = ledger.add(step)
            steps.append(step.id)
        # What depends on a restated line depends on the line itself.
        if each.action and (name := steps[-1] or next(iter(step.uses), None)):
            names[each.action.id] = name
    trace = await _trace(pool, ledger, _answer(proof), tuple(restated))
    grades = tuple(each.grade for each in checked)
    return Report(grades, _closure(proof, checked), tuple(steps), trace)


def _ledger(proof: Proof) -> Ledger:
    return Ledger(
        premises=tuple(line.given(premise_id(i)) for i, line in enumerate(proof.premises)),
        claim=proof.claim.given(None) if proof.claim else None,
        options=tuple(line.given(option_id(i)) for i, line in enumerate(proof.options)),
    )


async def _step(pool: SolverPool, ledger: Ledger, each: Checked, names: dict[str, str]) -> Step:
    step = Step(id=ledger.next_id, text=each.grade.id or "", status=StepStatus.UNTRANSLATABLE)
    if (action := each.action) is None:
        return step.model_copy(update={"reason": each.grade.fault and each.grade.fault.reason})
    cited = dict.fromkeys(names[name] for name in action.dependencies if name in names)
    written = {"text": to_english(action.conclusion), "formula": action.conclusion}
    step = step.model_copy(update=written | {"cited": tuple(cited), "open": _is_open(action)})
    try:
        if step.open:
            verdict = await check_open(pool, ledger, action.conclusion)
        else:
            verdict = await check_conclusion(pool, ledger, action.conclusion, step.cited)
    except SolverError as error:
        verdict = Verdict(StepStatus.ERROR, f"the solver failed: {error}")
    return verdict.marking(step, None)


def _is_open(action: Action) -> bool:
    return action.rule == Inference.OPEN


def _answer(proof: Proof) -> str | None:
    if proof.selected is None or proof.selected not in proof.answers:
        return None
    return proof.selected if proof.claim else option_id(proof.answers.index(proof.selected))


async def _trace(
    pool: SolverPool, ledger: Ledger, answer: str | None, restated: tuple[Rejected, ...]
) -> Trace:
    ruling = await check_answer(pool, ledger, answer)
    status, reason = overall(ledger, ruling)
    return Trace(
        status=status,
        reason=reason,
        answer=answer,
        answer_text=answer,
        answer_status=ruling.status,
        first_answer=answer,
        solver_answer=ruling.solver_answer,
        premises=ledger.premises,
        claim=ledger.claim,
        options=ledger.options,
        steps=ledger.steps,
        rejected=restated,
        example=ruling.example,
        counterexample=ruling.counterexample,
    )


def _closure(proof: Proof, checked: list[Checked]) -> tuple[str, ...]:
    grounds: dict[str, tuple[str, ...]] = dict.fromkeys(proof.premise_ids, ())
    grounds |= {each.action.id: each.action.dependencies for each in checked if each.action}
    final = checked[-1].action if checked else None
    return closure(final.id if final else None, grounds)
