"""What a run stores. docs/bench.md describes the format."""

import math
from datetime import datetime
from typing import Literal, Self

from logictrack_benchmarks.accuracy.records import Setup
from logictrack_vllm.audit.trace import Record
from logictrack_vllm.reading.problem import RuleSetId

Sweep = Literal["concurrency", "rate"]

_FEWEST_REQUESTS = 16
_REQUESTS_PER_UNIT: dict[Sweep, int] = {"concurrency": 4, "rate": 30}


class Level(Record):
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


class Workload(Record):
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


class Machine(Record):
    """Where the command ran, which is the server's machine only if it started the server."""

    cpu: str
    cores: int
    memory_gib: float
    gpus: tuple[str, ...]
    system: str
    versions: dict[str, str]


class Tokens(Record):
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


class Sample(Record):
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


class Block(Record):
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


class Run(Record):
    """`serve_flags` is None for a server that was already running.

    Version 2 adds the workload's `rules`, and version 3 the setup's `weights`.
    """

    version: Literal[1, 2, 3] = 3
    started: datetime
    workload: Workload
    setup: Setup
    serve_flags: tuple[str, ...] | None
    machine: Machine
    blocks: tuple[Block, ...] = ()
