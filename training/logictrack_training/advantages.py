"""From a rollout's lines and its outcome to an advantage for each token, after Proof-R1."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from transformers import PreTrainedTokenizerBase

from logictrack_vllm.audit.actions.grades import ActionGrade, Criterion, Fault, grade_steps
from logictrack_vllm.audit.actions.rules import Inference
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.rewards import ChainScore, Credit, Span, StepScore, distrust

PRIOR_STEPS = 4
"""A rule's baseline is drawn towards the batch's, as if by so many average steps."""
_STRAY = ActionGrade(None, fault=Fault(Criterion.SCHEMA, "it is not a step"))
_RESTATED = ActionGrade(None, fault=Fault(Criterion.PROGRESS, "it says a line again"))
_PRESUMED = Fault(Criterion.SEMANTICS, "it presumes what it may not")
_IDLE = Fault(Criterion.PROGRESS, "the proof does not use it")


@dataclass(frozen=True)
class GradedLine:
    """`tokens` are positions in the rollout. The answer has no `grade`.

    Only a line that `supports` the answer shares in its outcome. Only a `sound` one can gain
    anything: it is part of a proof of the answer, and passed its checks.
    """

    tokens: tuple[int, ...]
    grade: ActionGrade | None
    supports: bool
    sound: bool


@dataclass(frozen=True)
class Decoded:
    """The text, and where in it each token starts. `end` is the position of the last, if it is
    the end of the turn; otherwise the rollout was cut off."""

    text: str
    positions: tuple[int, ...]
    starts: tuple[int, ...]
    end: int | None

    @classmethod
    def of(
        cls,
        ids: Sequence[int],
        tokenizer: PreTrainedTokenizerBase,
        ends: Collection[int],
        silent: Collection[int],
    ) -> Self:
        """The sampled tokens are never encoded again, which might cut the text elsewhere."""
        positions = tuple(i for i, each in enumerate(ids) if not (each in silent or each in ends))
        spoken = [ids[i] for i in positions]
        prefixes = [spoken[:length] for length in range(len(spoken) + 1)]
        *before, text = tokenizer.batch_decode(prefixes, clean_up_tokenization_spaces=False)
        # A token may end within a character, which then decodes as a replacement mark.
        starts = tuple(len(each.rstrip("\ufffd")) for each in before)
        return cls(text, positions, starts, len(ids) - 1 if ids and ids[-1] in ends else None)

    def tokens(self, span: Span) -> tuple[int, ...]:
        first, last = (bisect_left(self.starts, place) for place in span)
        return self.positions[first:last]


def graded_lines(
    decoded: Decoded, score: ChainScore, right: Sequence[str] = ()
) -> list[GradedLine]:
    """There are none if the audit failed, or its reading is disputed, as the `right` answers may.

    A line that the token limit cut short is left out.
    """
    if score.trace is None:
        return []
    found = score.trace.solver_answer
    if distrust(score.trace, found if found in right else next(iter(right), None)):
        return []
    answer = decoded.tokens(score.answer) if score.answer else ()
    ending = answer if decoded.end is None else (*answer, decoded.end)
    whole = [
        step
        for step in score.steps
        if decoded.end is not None or decoded.text[: step.span.end].endswith("\n")
    ]
    last = GradedLine(ending, None, supports=True, sound=bool(score.proof))
    lines = [*_steps(decoded, whole, score.trace, score.proof), last]
    return [line for line in lines if line.tokens]


def _steps(
    decoded: Decoded, steps: Sequence[StepScore], trace: Trace, proof: frozenset[str]
) -> Iterator[GradedLine]:
    grades = {grade.id: grade for grade in grade_steps(trace)}
    closure = trace.closure
    for step in steps:
        grade = _with_credit(grades[step.id] if step.id else _STRAY, step.credit, bool(proof))
        sound = step.id in proof and not grade.fault
        yield GradedLine(decoded.tokens(step.span), grade, step.id in closure, sound)


def _with_credit(grade: ActionGrade, credit: Credit, proved: bool) -> ActionGrade:
    """The faults that a step's verdict does not show. With no proof, none is known to be idle."""
    if credit is Credit.RESTATED:
        return _RESTATED
    if credit is Credit.PRESUMED and (grade.passed(Criterion.SEMANTICS) or grade.undecided):
        return replace(grade, fault=_PRESUMED)
    if credit is Credit.IDLE and proved and (grade.undecided or not grade.fault):
        return replace(grade, fault=_IDLE)
    return grade


@dataclass(frozen=True)
class Episode:
    """A rollout. `outcome` says how much better its answer is than the others of its group."""

    lines: Sequence[GradedLine]
    outcome: float


@dataclass(frozen=True)
class Advantage:
    """What one line gets from its own checks, and from the answer."""

    tokens: tuple[int, ...]
    step: float
    outcome: float


def advantages(attempts: Sequence[Episode], group: int) -> list[list[Advantage]]:
    """For each line of a batch, in which each run of `group` attempts is on one problem."""
    baselines = _baselines(line.grade for each in attempts for line in each.lines if line.grade)
    steps = _capped([[_centred(line, baselines) for line in each.lines] for each in attempts])
    shares = [[_share(line, each.outcome) for line in each.lines] for each in attempts]
    groups = (shares[start : start + group] for start in range(0, len(shares), group))
    outcomes = (capped for each in groups for capped in _capped(each))
    return [
        list(map(Advantage, (line.tokens for line in attempt.lines), step, outcome))
        for attempt, step, outcome in zip(attempts, steps, outcomes, strict=True)
    ]


def spread(
    lines: Iterable[Advantage], length: int, step_weight: float, outcome_weight: float
) -> list[float]:
    """Each line's advantage is shared among its tokens, so a long line counts for no more."""
    tokens = [0.0] * length
    for line in lines:
        share = (step_weight * line.step + outcome_weight * line.outcome) / len(line.tokens)
        for position in line.tokens:
            tokens[position] = share
    return tokens


def _baselines(grades: Iterable[ActionGrade]) -> dict[Inference | None, float]:
    """Without the prior, a rule that was only ever got wrong would cost nothing."""
    signals = defaultdict[Inference | None, list[float]](list)
    for grade in grades:
        if grade.signal is not None:
            signals[grade.rule].append(grade.signal)
    overall = fmean([signal for each in signals.values() for signal in each] or [0])
    by_rule = {
        rule: (sum(each) + PRIOR_STEPS * overall) / (len(each) + PRIOR_STEPS)
        for rule, each in signals.items()
    }
    # Lines that attempt no rule have all failed, so among themselves they would look average.
    return by_rule | {None: overall}


def _centred(line: GradedLine, baselines: dict[Inference | None, float]) -> float:
    """Valid steps are free to come by, so outside a proof they must not pay."""
    if line.grade is None or line.grade.signal is None:
        return 0
    centred = line.grade.signal - baselines[line.grade.rule]
    return centred if line.sound else min(centred, 0)


def _capped(shares: Sequence[Sequence[float]]) -> list[list[float]]:
    """Blame is scaled down to the credit, or failed attempts would teach silence."""
    credit = sum(share for each in shares for share in each if share > 0)
    blame = -sum(share for each in shares for share in each if share < 0)
    scale = min(1, credit / blame) if blame else 1
    return [[share * scale if share < 0 else share for share in each] for each in shares]


def _share(line: GradedLine, outcome: float) -> float:
    if not line.supports or (line.grade and line.grade.undecided):
        return 0
    return outcome if line.sound else min(outcome, 0)
