"""What a run is to measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.generated import Pair

GENERATED = "generated"
SETTINGS = ("strict", "repairs", "solver_timeout")
"""Those that the results depend on, beside the model."""


@dataclass(frozen=True)
class Plan:
    """`thresholds` counts the threshold problems.

    `familiar` has the sentences that a train split holds word for word.
    """

    items: Sequence[Row | Pair]
    thresholds: int
    familiar: frozenset[str]
    split: str
    seed: int
    concurrency: int
