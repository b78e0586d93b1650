"""The steps of a trace that a model should learn to take back."""

from collections.abc import Iterator

from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.places import Place, places, problem_of
from logictrack_vllm.audit.ledger import name_gap
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.audit.trace import Record, Rejected, Sentence, Step, StepStatus, Trace


class WrongTurn(Record):
    """`step` is as the model wrote it, and `answer` is the first that its trace gave.

    It has no `place` if a step before it was not verified.
    """

    problem: Place
    place: Place | None
    step: Step
    verdict: StepStatus
    answer: str | None


def wrong_turns(trace: Trace) -> Iterator[WrongTurn | Drop]:
    """One item for each step that was rejected, or went forward with no proof."""
    along = dict(enumerate(places(problem_of(trace), trace.steps), 1))
    for position, line in _suspects(trace):
        step = _as_written(position, line)
        drop = _excuse(line, trace) or unwritable(step)
        yield drop or WrongTurn(
            problem=along[1],
            place=along.get(position),
            step=step,
            verdict=line.status,
            answer=trace.first_answer or trace.answer,
        )


def unwritable(step: Step) -> Drop | None:
    """Why a served reasoner could not write this step, and so must not learn it."""
    if BACKTRACK in TrainedFormat().show_step(step):
        return Drop.HOLDS_TOKEN
    grounds = step.uses if step.status.proved else step.cited
    return None if step.text and (step.open or grounds) else Drop.INCOMPLETE


def _suspects(trace: Trace) -> Iterator[tuple[int, Rejected | Step]]:
    yield from ((each.position, each) for each in trace.rejected if each.kind == "step")
    yield from ((n, each) for n, each in enumerate(trace.steps, 1) if not each.status.proved)


def _excuse(line: Rejected | Step, trace: Trace) -> Drop | None:
    match line.status:
        case StepStatus.CONTRADICTED | StepStatus.LEAP:
            return None
        case StepStatus.UNSUPPORTED | StepStatus.UNTRANSLATABLE:
            return Drop.OUR_FAULT if name_gap(trace.premises) else None
        case StepStatus.REDUNDANT:
            return None if isinstance(line, Rejected) and line.rewound else Drop.RESTATED
        case _:
            return Drop.OUR_FAULT if line.status.is_ours else Drop.UNCHECKED


def _as_written(position: int, line: Rejected | Step) -> Step:
    return Step(
        id=f"S{position}",
        text=line.text,
        status=StepStatus.NOT_AUDITED,
        open=line.open,
        cited=line.cited,
        assumptions=tuple(Sentence(text=each.text) for each in line.assumptions),
    )
