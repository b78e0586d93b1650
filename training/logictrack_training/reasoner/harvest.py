"""From traces to trajectories. docs/training.md gives the rules."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from logictrack_benchmarks.data import digest
from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.paths import Paths
from logictrack_training.reasoner.places import problem_of
from logictrack_training.reasoner.sources import Attempt, Unreadable, attempts
from logictrack_training.reasoner.trajectory import Source, Trajectory
from logictrack_training.reasoner.turns import WrongTurn, unwritable, wrong_turns
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label, Status, StepStatus, Trace


@dataclass(frozen=True)
class Harvest:
    """Each trace gave a trajectory or is in `dropped`, where it may still have given wrong steps.

    `faults` has the first unreadable line of each source that has one.
    """

    trajectories: list[Trajectory] = field(default_factory=list)
    dropped: Counter[Drop] = field(default_factory=Counter)
    dropped_steps: Counter[Drop] = field(default_factory=Counter)
    faults: dict[Path, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Crop:
    """What one trace gives, unless another disputes its `reading`."""

    reading: str
    formulas: str
    path: Trajectory | Drop
    turns: list[WrongTurn | Drop]


def harvest(
    sources: Iterable[Path],
    *,
    salted: bool = False,
    is_held_out: Callable[[Trace], bool] = lambda _: False,
) -> Harvest:
    """A source is an `eval` folder or a file of traces. Each is read once, so it may be a pipe."""
    tally, disputed = Harvest(), set[str]()
    # Which readings are disputed, and which wrong steps have a place, is known only at the end.
    with TemporaryFile() as waiting:
        for attempt in _readable(sources, salted, tally):
            trace = attempt.trace
            if attempt.is_disputed:
                disputed.add(reading_of(trace))
            if bar := attempt.bar or (Drop.HELD_OUT if is_held_out(trace) else None):
                tally.dropped[bar] += 1
            else:
                pickle.dump(_crop(attempt), waiting)

        paths, trusted = Paths(), set[str]()
        for crop in _waiting(waiting):
            if crop.reading in disputed and crop.path is not Drop.WRONG_ANSWER:
                tally.dropped[Drop.DISPUTED] += 1
            elif isinstance(crop.path, Drop):
                tally.dropped[crop.path] += 1
            else:
                trusted.add(crop.formulas)
                tally.dropped.update(filter(None, [paths.add(crop.path)]))
        for crop in _waiting(waiting):
            for turn in crop.turns if crop.reading not in disputed else ():
                is_alike = crop.formulas in trusted
                drop = turn if isinstance(turn, Drop) else paths.add_turn(turn, is_alike)
                tally.dropped_steps.update(filter(None, [drop]))
    return replace(tally, trajectories=paths.trajectories())


def reading_of(trace: Trace) -> str:
    """The same for all traces in which the same words were read in the same way."""
    sources = [each.source for each in Ledger.of(trace).statements]
    return digest(_formulas_of(trace), sources, [each.text for each in trace.set_aside])


def _formulas_of(trace: Trace) -> str:
    """The same for all traces in which a step would get the same verdict."""
    lines = Ledger.of(trace).statements
    return digest(*((each.text, each.formula, each.assumed) for each in lines))


def _readable(sources: Iterable[Path], salted: bool, tally: Harvest) -> Iterator[Attempt]:
    for source in sources:
        for each in attempts(source, salted=salted):
            if isinstance(each, Unreadable):
                tally.dropped[Drop.UNREADABLE] += 1
                tally.faults.setdefault(source, each.fault)
            else:
                yield each


def _waiting(file: IO[bytes]) -> Iterator[_Crop]:
    file.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(file)


def _crop(attempt: Attempt) -> _Crop:
    trace = _open_case(attempt) or attempt.trace
    answer = Answer(str(trace.answer), trace.answer)
    path = _flaw(trace, attempt.right) or Trajectory(
        problem_of(trace), trace.steps, answer, Source.MODEL, system=attempt.system
    )
    return _Crop(reading_of(trace), _formulas_of(trace), path, list(wrong_turns(trace)))


def _open_case(attempt: Attempt) -> Trace | None:
    """A confirmed Unknown under a rule set, as if it were verified.

    It is `conditional` only because a fact may have been missed. The prompt has the facts that
    were found, read back from their formulas, so there it is the right answer. A reasoner that
    never saw one would learn that no case lacks a fact.
    """
    trace = attempt.trace
    is_open = trace.answer == Label.UNKNOWN and trace.status is Status.CONDITIONAL
    if not (trace.rules and is_open and attempt.is_settled):
        return None
    verified = {"status": StepStatus.VERIFIED}
    steps = tuple(step.model_copy(update=verified) if step.open else step for step in trace.steps)
    return trace.model_copy(update={"status": Status.VERIFIED, "steps": steps})


def _flaw(trace: Trace, right: bool | None) -> Drop | None:
    verified = all(step.status is StepStatus.VERIFIED for step in trace.steps)
    if trace.status is not Status.VERIFIED or not verified or not trace.answer:
        ledger = Ledger.of(trace)
        is_proved = trace.status is Status.CONDITIONAL and trace.answer != Label.UNKNOWN
        lacks_record = is_proved and not (ledger.is_exact or ledger.is_calibrated)
        return Drop.NOT_CALIBRATED if lacks_record else Drop.NOT_VERIFIED
    if not trace.steps:
        return Drop.NO_STEPS
    if right is False:
        return Drop.WRONG_ANSWER
    # The second opinion takes the place of a prompted reasoner's answer, whatever its steps say.
    if trace.first_answer != trace.answer and not any(map(trace.states_answer, trace.steps)):
        return Drop.HANDED_ANSWER
    return next(filter(None, map(unwritable, trace.steps)), None)
