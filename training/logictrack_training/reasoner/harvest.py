"""From traces to trajectories. docs/training.md gives the rules."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile

from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.paths import Paths
from logictrack_training.reasoner.places import problem_of
from logictrack_training.reasoner.sources import Attempt, Unreadable, attempts
from logictrack_training.reasoner.trajectory import Source, Trajectory
from logictrack_training.reasoner.turns import WrongTurn, unwritable, wrong_turns
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Status, StepStatus


@dataclass(frozen=True)
class Harvest:
    """Each trace gave a trajectory or is in `dropped`, where it may still have given wrong steps.

    `faults` has the first unreadable line of each source that has one.
    """

    trajectories: list[Trajectory] = field(default_factory=list)
    dropped: Counter[Drop] = field(default_factory=Counter)
    dropped_steps: Counter[Drop] = field(default_factory=Counter)
    faults: dict[Path, str] = field(default_factory=dict)


def harvest(sources: Iterable[Path]) -> Harvest:
    """A source is an `eval` folder or a file of traces. Each is read once, so it may be a pipe."""
    tally, paths = Harvest(), Paths()
    # Which wrong steps have a place is known only at the end, so they wait on disk.
    with TemporaryFile("w+", encoding="utf-8") as waiting:
        for attempt in _usable(sources, tally):
            if drop := _flaw(attempt) or paths.add(_path(attempt)):
                tally.dropped[drop] += 1
            for turn in wrong_turns(attempt.trace):
                if isinstance(turn, Drop):
                    tally.dropped_steps[turn] += 1
                else:
                    print(turn.model_dump_json(), file=waiting)
        waiting.seek(0)
        drops = map(paths.add_turn, map(WrongTurn.model_validate_json, waiting))
        tally.dropped_steps.update(filter(None, drops))
    return replace(tally, trajectories=paths.trajectories())


def _usable(sources: Iterable[Path], tally: Harvest) -> Iterator[Attempt]:
    """Nothing at all is taken from the others, not even a wrong step."""
    for source in sources:
        for each in attempts(source):
            if isinstance(each, Unreadable):
                tally.dropped[Drop.UNREADABLE] += 1
                tally.faults.setdefault(source, each.fault)
            elif each.held_out or each.trace.method != "ledger":
                tally.dropped[each.held_out or Drop.OTHER_METHOD] += 1
            elif each.trace.is_disputed:
                tally.dropped[Drop.DISPUTED] += 1
            else:
                yield each


def _flaw(attempt: Attempt) -> Drop | None:
    trace = attempt.trace
    verified = all(step.status is StepStatus.VERIFIED for step in trace.steps)
    if trace.status is not Status.VERIFIED or not verified or not trace.answer:
        return Drop.NOT_VERIFIED
    if not trace.steps:
        return Drop.NO_STEPS
    if attempt.missed:
        return Drop.WRONG_ANSWER
    return next(filter(None, map(unwritable, trace.steps)), None)


def _path(attempt: Attempt) -> Trajectory:
    trace = attempt.trace
    answer = Answer(str(trace.answer), trace.answer)
    return Trajectory(problem_of(trace), trace.steps, answer, Source.MODEL)
