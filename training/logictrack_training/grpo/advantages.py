"""From lines and outcomes to an advantage for each token. It needs no torch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from logictrack_training.grpo.lines import Line
from logictrack_vllm.audit.actions.grades import Grade
from logictrack_vllm.audit.actions.rules import Rule

PRIOR_STEPS = 4
"""A rule's baseline is drawn towards the batch's, as if by so many average steps."""


@dataclass(frozen=True)
class Attempt:
    """A rollout. `outcome` says how much better its answer is than the others of its group."""

    lines: Sequence[Line]
    outcome: float


@dataclass(frozen=True)
class Advantage:
    """What one line gets from its own checks, and from the answer."""

    tokens: tuple[int, ...]
    step: float
    outcome: float


def advantages(attempts: Sequence[Attempt], group: int) -> list[list[Advantage]]:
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


def _baselines(grades: Iterable[Grade]) -> dict[Rule | None, float]:
    """Without the prior, a rule that was only ever got wrong would cost nothing."""
    signals = defaultdict[Rule | None, list[float]](list)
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


def _centred(line: Line, baselines: dict[Rule | None, float]) -> float:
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


def _share(line: Line, outcome: float) -> float:
    if not line.supports or (line.grade and line.grade.undecided):
        return 0
    return outcome if line.sound else min(outcome, 0)
