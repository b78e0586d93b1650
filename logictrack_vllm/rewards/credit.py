"""What each verdict of a trace is worth paying for."""

from logictrack_vllm.audit.ledger import Ledger, lines_of, name_gap
from logictrack_vllm.audit.trace import Label, Rejected, Step, StepStatus, Trace
from logictrack_vllm.logic.shape import AND, members
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.rewards.grounds import Grounded
from logictrack_vllm.rewards.scores import Credit
from logictrack_vllm.rewards.similarity import same_words


def as_written(trace: Trace) -> list[Step | Rejected]:
    """The steps of a finished chain's trace, with the dropped ones back in their places."""
    placed: list[tuple[int, Step | Rejected]] = [(each.position, each) for each in trace.rejected]
    return [step for _, step in sorted([*placed, *enumerate(trace.steps, 1)], key=lambda p: p[0])]


def untranslated(trace: Trace) -> str | None:
    """What of the problem itself the solver cannot see."""
    goals = [*filter(None, (trace.claim, trace.quantity)), *trace.options]
    if not goals:
        return "an open question has no proof that a step could serve"
    unseen = any(goal.formula is None for goal in goals)
    return name_gap(trace.premises) or ("the question could not be translated" if unseen else None)


def credit_of(step: Step | Rejected, grounds: Grounded, trace: Trace, gold: str | None) -> Credit:
    """For the step alone, before it is known whether the proof needs it."""
    if step.status is StepStatus.ERROR:
        return Credit.UNJUDGED
    if grounds.working and not grounds.working.is_right:
        return Credit.WRONG
    if isinstance(step, Rejected) or _restates(step, trace):
        return Credit.RESTATED
    if grounds.presumes:
        return Credit.PRESUMED
    if step.status.proved and is_guessed(step, trace):
        return Credit.UNREADABLE
    if step.status is StepStatus.CONDITIONAL and not step.open and _needs_all(step, grounds):
        return Credit.ASSUMED
    if grounds.draft.assumptions and step.status is not StepStatus.UNDECIDED:
        return Credit.PRESUMED
    match step.status:
        case StepStatus.VERIFIED:
            return Credit.PROVED
        case StepStatus.UNTRANSLATABLE if not untranslated(trace):
            return Credit.UNREADABLE
        case StepStatus.UNSUPPORTED | StepStatus.CONTRADICTED | StepStatus.LEAP:
            return Credit.WRONG
    return _doubtful_open(step, trace, gold) if step.open else Credit.UNJUDGED


def is_guessed(step: Step | Rejected, trace: Trace) -> bool:
    """Read by a model that is not known to be reliable. A policy could learn what that mends."""
    if isinstance(step, Rejected) or step.read_by is not ReadBy.MODEL:
        return False
    ledger = Ledger.of(trace)
    return not (
        ledger.is_calibrated_for_steps
        or any(same_words(step.text, e.text) for e in ledger.statements)
    )


def distrust(trace: Trace, gold: str | None) -> str | None:
    """Why nothing may be paid on this reading of the problem."""
    # Steps can use up the time in which the solver would have answered.
    found = trace.solver_answer or (trace.answer if trace.closure else None)
    if found and trace.second_opinion not in (None, found):
        return "the problem may have been misread: the second opinion is not the solver's answer"
    ledger = Ledger.of(trace)
    if found is None or ledger.is_exact:
        return None
    if gold not in (None, found):
        return "the problem may have been misread: the gold answer is not the solver's"
    if ledger.is_read_by_model and not (gold or trace.second_opinion):
        return "a model read the problem, and neither a second opinion nor a label bears it out"
    return None


def _doubtful_open(step: Step, trace: Trace, gold: str | None) -> Credit:
    """A mistranslation may be all that leaves it open. The label may settle that doubt."""
    if step.formula and not step.settles and not trace.states_answer(step):
        return Credit.IDLE
    if step.status.proved and step.settles == gold:
        return Credit.PROVED
    return Credit.UNJUDGED if gold in (None, Label.UNKNOWN) else Credit.WRONG


def _needs_all(step: Step, grounds: Grounded) -> bool:
    return set(grounds.draft.assumptions) <= {each.text for each in step.assumptions}


def _restates(step: Step, trace: Trace) -> bool:
    """What the audit lets by: known lines joined by "and", and a premise that has no formula."""
    if step.settles or step.open:
        return False
    if step.formula is None:
        return any(same_words(step.text, each.text) for each in trace.premises)
    lines = lines_of((*trace.premises, *trace.steps))
    used = {part for name in step.uses if name in lines for part in members(lines[name], AND)}
    is_option = any(option.formula == step.formula for option in trace.options)
    return step.status.proved and not is_option and set(members(step.formula, AND)) == used
