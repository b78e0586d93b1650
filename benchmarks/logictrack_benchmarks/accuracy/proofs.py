"""Proof-R1's metrics: how often samples are right, and how good their proofs are."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from statistics import fmean
from typing import Self

from logictrack_benchmarks.accuracy.metrics import Estimate
from logictrack_vllm.audit.actions.grades import Grade, grade_steps
from logictrack_vllm.audit.trace import Trace


@dataclass(frozen=True)
class Proof:
    """One sample's steps, and by how much its closure differs in size from the gold proof."""

    grades: tuple[Grade, ...]
    deviation: float | None

    @classmethod
    def of(cls, trace: Trace, reference_steps: int | None) -> Self | None:
        """Only the ledger's steps name their dependencies."""
        if trace.method != "ledger":
            return None
        closure = set(trace.closure)
        steps = sum(step.id in closure for step in trace.steps)
        deviation = (
            None if reference_steps is None else granularity_deviation(steps, reference_steps)
        )
        return cls(tuple(grade_steps(trace)), deviation)


def granularity_deviation(steps: int, reference: int) -> float:
    """RGD. A ratio treats too many and too few alike, and the ones allow for an empty proof."""
    return abs(log((1 + steps) / (1 + reference)))


def average_at_k(rows: Sequence[Sequence[bool]]) -> Estimate:
    return Estimate.of([fmean(samples) for samples in rows])


def pass_at_k(rows: Sequence[Sequence[bool]]) -> Estimate:
    return Estimate.of([any(samples) for samples in rows])
