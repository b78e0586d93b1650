"""A proof's actions, checked and read into the ledger's own steps."""

from dataclasses import dataclass

from logictrack_vllm.audit.actions.checks import Checked, check_actions
from logictrack_vllm.audit.actions.grades import Grade
from logictrack_vllm.audit.actions.records import Action, Proof
from logictrack_vllm.audit.actions.rules import Rule
from logictrack_vllm.audit.answers import check_answer, overall
from logictrack_vllm.audit.closure import closure
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.audit.verdicts import Verdict, check_conclusion, check_open
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.reading.problem import ProblemError, option_id, premise_id


@dataclass(frozen=True)
class Report:
    """`closure` has the proof's own ids, and goes by the dependencies that it declared.

    In `trace` the solver does the citing, as in any other, so a step may be `verified` there
    though its action failed. `steps` has each action's id in it, or None for a restated line.
    """

    grades: tuple[Grade, ...]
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
    return action.rule == Rule.OPEN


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
