"""The same checks for the ledger's own steps, read off their verdicts. No solver is needed."""

from logictrack_vllm.audit.actions.grades import Check, Fault, Grade
from logictrack_vllm.audit.actions.rules import Rule
from logictrack_vllm.audit.actions.state import Move, ProofState
from logictrack_vllm.audit.ledger import lines_of
from logictrack_vllm.audit.trace import Step, StepStatus, Trace


def grade_steps(trace: Trace) -> list[Grade]:
    """A grade for each step of a `ledger` trace. They name no rule, so any one may fit."""
    state = ProofState(lines_of(trace.premises))
    for premise in trace.premises:
        if premise.formula is None:
            state.refuse(premise.id, Fault(Check.SCHEMA, "it could not be translated", ours=True))
    lost = any(premise.formula is None for premise in trace.premises)
    return [_grade(state, step, trace.states_answer(step), lost) for step in trace.steps]


def _grade(state: ProofState, step: Step, final: bool, lost: bool) -> Grade:
    if step.formula is None:
        # A translator that fails on the premises is the likelier culprit of failing on a step.
        ours = lost or step.status is not StepStatus.UNTRANSLATABLE
        return state.refuse(step.id, Fault(Check.SCHEMA, step.reason or step.status, ours))
    if fault := state.dangling(step.cited):
        return state.refuse(step.id, fault)
    rule = Rule.OPEN if step.open else None
    move = Move(str(step.id), step.formula, step.cited, rule, final or step.settles is not None)
    return state.admit(move, _semantics(step))


def _semantics(step: Step) -> Fault | None:
    """The auditor prefers cited lines, so it uses others only where those do not suffice."""
    if step.status is not StepStatus.VERIFIED:
        doubted = step.open and step.status is StepStatus.CONDITIONAL
        return Fault(Check.SEMANTICS, step.reason or step.status, step.status.is_ours or doubted)
    if uncited := [name for name in step.uses if name not in step.cited]:
        return Fault(Check.SEMANTICS, f"it needs {', '.join(uncited)}, which it does not cite")
    return None
