"""What a run stores. docs/evaluation.md describes the format."""

from typing import Any, Literal, NamedTuple

from pydantic import Field, NonNegativeInt, PositiveInt

from logictrack_benchmarks.gold import Backtracks, GoldCheck
from logictrack_vllm.audit.trace import Record, Trace
from logictrack_vllm.reading.problem import RuleSetId

Phase = Literal["answer", "audit"]
"""Every arm answers. The steps of some are audited afterwards."""
WEIGHTS = "the hash of the weights"


class Setup(Record):
    """A server's account of itself. `weights` is a hash of its own, if it has any to show."""

    model: str
    weights: str | None = None
    dtype: str
    device: str
    versions: dict[str, str]
    settings: dict[str, Any]

    @property
    def terms(self) -> dict[str, object]:
        """What two servers must share for their answers to count as one run's."""
        weights = {WEIGHTS: self.weights} if self.weights else {}
        return {"model": self.model, **weights, **self.settings}


class Manifest(Record):
    """What a folder's records share. `salt` keeps a run out of the caches of earlier ones.

    Version 2 adds `rules`. Version 3 adds the setup's `weights`, and its seed chose no split.
    """

    version: Literal[1, 2, 3] = 3
    seed: int
    split: str
    rules: RuleSetId | None = None
    salt: str
    setup: Setup


class Key(NamedTuple):
    benchmark: str
    row: str
    arm: str
    phase: Phase
    sample: int = 0


class Result(Record):
    """One request. `prediction` and `gold` are in the benchmark's words.

    `digest` tells whether the row is still the one that was asked, and `tokens` counts all that
    any model decoded. `reference_steps` is the length of the row's gold proof, if it has one.
    Version 2 adds the setup's `weights`.
    """

    version: Literal[1, 2] = 2
    benchmark: str
    row: str
    arm: str
    phase: Phase
    sample: NonNegativeInt = 0
    digest: str
    gold: str
    reference_steps: PositiveInt | None = None
    prediction: str | None
    content: str
    tokens: int
    seconds: float
    setup: Setup
    gold_check: GoldCheck | None
    backtracks: Backtracks | None = None
    trace: Trace = Field(validation_alias="logictrack", serialization_alias="logictrack")

    @property
    def key(self) -> Key:
        return Key(self.benchmark, self.row, self.arm, self.phase, self.sample)
