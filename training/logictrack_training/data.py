"""`train data`: from traces to verified paths, with the model's wrong steps put back in.

A path is a verified `ledger` trace that agrees with any gold label. A wrong step may come from any
trace of the same problem and formulas, and goes in where the steps before it are the path's. A
disputed reading gives neither, in any trace, since its verdicts may be the reader's fault.
"""

import argparse
import asyncio
import pickle
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, takewhile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from logictrack_benchmarks.data import digest
from logictrack_training.examples import (
    CONTROL,
    WITH_BACKTRACKS,
    Trajectory,
    Writer,
    unwritable,
    write_sets,
)
from logictrack_training.sources import BadLine, Drop, Traced, attempts, is_private, tally
from logictrack_training.warm import solved
from logictrack_vllm.audit.ledger import Ledger, name_gap
from logictrack_vllm.audit.methods.ledger_format import task
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import (
    Frozen,
    Label,
    Rejected,
    Sentence,
    Status,
    Step,
    StepStatus,
    Trace,
)
from logictrack_vllm.reading.problem import Problem

Place = str


def problem_of(trace: Trace) -> Problem:
    """As the reasoner was shown it."""
    return Ledger.of(trace).as_problem(trace.question)


def places(problem: Problem, steps: Iterable[Step]) -> list[Place]:
    """The start, which stands for the problem, and then the place after each step.

    They end at the first step that is not verified. The ledger does not trust that one, so the
    verdicts after it would not be those on a verified path, even one with the same words.
    """
    trusted = takewhile(lambda step: step.status is StepStatus.VERIFIED, steps)
    return list(accumulate(trusted, _after, initial=digest(task(problem))))


def _after(place: Place, step: Step) -> Place:
    return digest(place, step.open, step.text)


class WrongTurn(Frozen):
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


class Paths:
    """Add every path before the first wrong turn, which may come from any trace of its problem."""

    def __init__(self) -> None:
        self._paths: dict[object, Trajectory] = {}
        self._through: dict[Place, list[Trajectory]] = defaultdict(list)
        self._turns: dict[Place, WrongTurn] = {}

    def add(self, path: Trajectory) -> Drop | None:
        along = places(path.problem, path.steps)
        key = along[-1], tuple(frozenset(step.uses) for step in path.steps), path.answer
        if self._paths.setdefault(key, path) is not path:
            return Drop.DUPLICATE
        for place in along:
            self._through[place].append(path)
        return None

    def add_turn(self, turn: WrongTurn, is_read_alike: bool) -> Drop | None:
        """The reason is for this turn, or for the one that it pushes out.

        Its verdict counts only if its trace `is_read_alike`: with the formulas of some path.
        """
        if turn.problem not in self._through:
            return Drop.NO_PATH
        if not is_read_alike:
            return Drop.OTHER_READING
        if turn.place is None or not (paths := self._through.get(turn.place)):
            return Drop.OTHER_PREFIX
        if any(_vindicates(path, turn) for path in paths):
            return Drop.VERIFIED_ELSEWHERE
        rival = self._turns.setdefault(turn.place, turn)
        if _misled(turn, paths[0]) and not _misled(rival, paths[0]):
            self._turns[turn.place] = turn
        return None if rival is turn else Drop.PLACE_TAKEN

    def trajectories(self) -> list[Trajectory]:
        return list(map(self._with_turns, self._paths.values()))

    def _with_turns(self, path: Trajectory) -> Trajectory:
        turns = filter(None, map(self._turns.get, places(path.problem, path.steps)))
        return replace(path, wrong=tuple(turn.step for turn in turns))


def _misled(turn: WrongTurn, path: Trajectory) -> bool:
    return turn.answer not in (None, path.answer.value)


def _vindicates(path: Trajectory, turn: WrongTurn) -> bool:
    """Whether the path shows that the turn was right, so that its verdict was ours to blame."""
    wrong = turn.step
    alike = [step for step in path.steps if (step.text, step.open) == (wrong.text, wrong.open)]
    if turn.verdict not in (StepStatus.LEAP, StepStatus.REDUNDANT):
        # The same sentence follows here and not there: the two traces were translated apart.
        return bool(alike)
    here = (step for step in alike if step.id == wrong.id)
    return any(set(wrong.cited) in (set(step.uses), set(step.cited)) for step in here)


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
    found, disputed = Harvest(), set[str]()
    # Which readings are disputed, and which wrong steps have a place, is known only at the end.
    with TemporaryFile() as waiting:
        for attempt in _readable(sources, salted, found):
            trace = attempt.trace
            if attempt.is_disputed:
                disputed.add(reading_of(trace))
            if bar := attempt.bar or (Drop.HELD_OUT if is_held_out(trace) else None):
                found.dropped[bar] += 1
            else:
                pickle.dump(_crop(attempt), waiting)

        paths, trusted = Paths(), set[str]()
        for crop in _waiting(waiting):
            if crop.reading in disputed and crop.path is not Drop.WRONG_ANSWER:
                found.dropped[Drop.DISPUTED] += 1
            elif isinstance(crop.path, Drop):
                found.dropped[crop.path] += 1
            else:
                trusted.add(crop.formulas)
                found.dropped.update(filter(None, [paths.add(crop.path)]))
        for crop in _waiting(waiting):
            for turn in crop.turns if crop.reading not in disputed else ():
                is_alike = crop.formulas in trusted
                drop = turn if isinstance(turn, Drop) else paths.add_turn(turn, is_alike)
                found.dropped_steps.update(filter(None, [drop]))
    return replace(found, trajectories=paths.trajectories())


def reading_of(trace: Trace) -> str:
    """The same for all traces in which the same words were read in the same way."""
    sources = [each.source for each in Ledger.of(trace).statements]
    return digest(_formulas_of(trace), sources, [each.text for each in trace.set_aside])


def _formulas_of(trace: Trace) -> str:
    """The same for all traces in which a step would get the same verdict."""
    lines = Ledger.of(trace).statements
    return digest(*((each.text, each.formula, each.assumed) for each in lines))


def _readable(sources: Iterable[Path], salted: bool, found: Harvest) -> Iterator[Traced]:
    for source in sources:
        for each in attempts(source, salted=salted):
            if isinstance(each, BadLine):
                found.dropped[Drop.UNREADABLE] += 1
                found.faults.setdefault(source, each.fault)
            else:
                yield each


def _waiting(file: IO[bytes]) -> Iterator[_Crop]:
    file.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(file)


def _crop(attempt: Traced) -> _Crop:
    trace = _open_case(attempt) or attempt.trace
    answer = Answer(str(trace.answer), trace.answer)
    path = _flaw(trace, attempt.right) or Trajectory(
        problem_of(trace), trace.steps, answer, Writer.MODEL, system=attempt.system
    )
    return _Crop(reading_of(trace), _formulas_of(trace), path, list(wrong_turns(trace)))


def _open_case(attempt: Traced) -> Trace | None:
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


def summary(kept: Sequence[Trajectory], found: Harvest) -> str:
    lines = tally("Examples kept", Counter(f"{each.kind}, by the {each.source}" for each in kept))
    if kept:
        lines.append(f"Wrong steps in them: {sum(len(each.wrong) for each in kept):,}")
    for what, dropped in (("Traces", found.dropped), ("Wrong steps", found.dropped_steps)):
        lines += tally(f"{what} dropped", dropped) if dropped else []
    return "\n".join([*lines, *(f"First unreadable: {each}" for each in found.faults.values())])


def run(args: argparse.Namespace) -> int:
    if args.generated < 0:
        raise ValueError("--generated cannot be negative")
    if not args.sources and not args.generated:
        raise ValueError("give a source of traces, or --generated N")
    backtrack, control = args.out / WITH_BACKTRACKS, args.out / CONTROL
    for output in filter(Path.exists, (backtrack, control)):
        if any(source.exists() and source.samefile(output) for source in args.sources):
            raise ValueError(f"{output} is a source, and would be overwritten. Give another --out")
        if not args.overwrite:
            raise ValueError(f"{output} exists. Give another --out, or --overwrite to replace it")
    found = harvest(args.sources, salted=args.salted)
    trajectories = found.trajectories + asyncio.run(solved(args.generated, args.seed))
    print(summary(trajectories, found))
    if not trajectories:
        raise ValueError("nothing was kept, so nothing was written. --generated N needs no traces")
    write_sets(trajectories, args.out, private=any(map(is_private, args.sources)))
    print(f"Wrote {backtrack} and {control}")
    print(f"To train: logictrack train sft {shlex.quote(str(backtrack))} --recipe RECIPE")
    if not any(each.wrong for each in trajectories):
        print("No example has a wrong step, so these will teach no <backtrack>")
    return 0
