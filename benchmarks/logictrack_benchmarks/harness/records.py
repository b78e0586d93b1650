"""What `eval` and `bench` store."""

import math
from datetime import datetime
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from logictrack_benchmarks.gold import Backtracks, GoldCheck
from logictrack_vllm.audit.trace import Frozen, Trace
from logictrack_vllm.reading.problem import RuleSetId

Phase = Literal["answer", "audit"]
"""Every arm answers. The steps of some are audited afterwards."""
WEIGHTS = "the hash of the weights"


class Setup(Frozen):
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
        settings = self.settings
        if settings.get("hook", False) is None:  # In version 1, that meant on a CPU only.
            settings = settings | {"hook": self.device == "cpu"}
        return {"model": self.model, **weights, **settings}


class Machine(Frozen):
    """Where the command ran, which is the server's machine only if it started the server."""

    cpu: str
    cores: int
    memory_gib: float
    gpus: tuple[str, ...]
    system: str
    versions: dict[str, str]


class RunManifest(Frozen):
    """What a folder's records share. `salt` keeps a run out of the caches of earlier ones.

    Version 2 adds `rules`. Version 3 adds the setup's `weights`, and its seed chose no split.
    Version 4 adds `machine`.
    """

    version: Literal[1, 2, 3, 4] = 4
    seed: int
    split: str
    rules: RuleSetId | None = None
    salt: str
    setup: Setup
    machine: Machine | None = None

    @property
    def terms(self) -> dict[str, object]:
        """What may not change within a folder."""
        rules = {"the rule set's hash": self.rules.sha256[:12] if self.rules else "none"}
        return {"seed": self.seed, "split": self.split, **rules, **self.setup.terms}


class RequestKey(NamedTuple):
    benchmark: str
    row: str
    arm: str
    phase: Phase
    sample: int = 0

    def __str__(self) -> str:
        return f"{self.arm} on row {self.row} of {self.benchmark}"


class EvalRecord(Frozen):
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
    def key(self) -> RequestKey:
        return RequestKey(self.benchmark, self.row, self.arm, self.phase, self.sample)


Sweep = Literal["concurrency", "rate"]

_FEWEST_REQUESTS = 16
_REQUESTS_PER_UNIT: dict[Sweep, int] = {"concurrency": 4, "rate": 30}


class Level(Frozen):
    """One point of a sweep, and the number of requests in each of its blocks."""

    sweep: Sweep
    value: float
    requests: int

    @classmethod
    def of(cls, sweep: Sweep, value: float, requests: int | None) -> Self:
        requests = requests or max(_FEWEST_REQUESTS, math.ceil(_REQUESTS_PER_UNIT[sweep] * value))
        if sweep == "concurrency" and requests < value:
            raise ValueError(f"{requests} requests cannot reach a concurrency of {value:g}")
        return cls(sweep=sweep, value=value, requests=requests)

    def __str__(self) -> str:
        return f"{self.sweep} {self.value:g}"


class Workload(Frozen):
    benchmark: str
    rules: RuleSetId | None = None
    split: str
    seed: int
    arms: tuple[str, ...]
    levels: tuple[Level, ...]
    rounds: int
    warm_up: int
    max_tokens: int
    timeout: float


class Tokens(Frozen):
    """All are decoded tokens but `recomputed`, which were read again after a rewind."""

    kept: float = 0
    discarded: float = 0
    translation: float = 0
    judge: float = 0
    recomputed: float = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(**{name: count + getattr(other, name) for name, count in self})

    @property
    def decoded(self) -> float:
        return self.kept + self.discarded + self.translation + self.judge


class Sample(Frozen):
    """One request. It was `due` that long into its block, and its other times count from then."""

    row: str
    gold: str
    due: float
    seconds: float
    prediction: str | None = None
    verified: bool = False
    ran_out: bool = False
    first_verified_step: float | None = None
    tokens: Tokens = Tokens()
    failure: str | None = None


class Block(Frozen):
    """One arm's turn. `counters` has what the server's own counters gained meanwhile."""

    arm: str
    level: Level
    round: int
    seconds: float
    load_average: float
    repeated_premises: float
    counters: dict[str, float]
    memory: dict[str, int]
    samples: tuple[Sample, ...]


class LoadRun(Frozen):
    """`serve_flags` is None for a server that was already running.

    Version 2 adds the workload's `rules`, and version 3 the setup's `weights`. Version 4 adds
    `calibration`, which says in words how the one made for this run ended.
    """

    version: Literal[1, 2, 3, 4] = 4
    started: datetime
    workload: Workload
    setup: Setup
    serve_flags: tuple[str, ...] | None
    machine: Machine
    calibration: str | None = None
    blocks: tuple[Block, ...] = ()


def difference(old: dict[str, object], new: dict[str, object]) -> str | None:
    changed = (name for name in old if name in new and old[name] != new[name])
    return next((f"{name} is {old[name]}, not {new[name]}" for name in changed), None)
