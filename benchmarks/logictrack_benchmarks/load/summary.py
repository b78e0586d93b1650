"""The figures of each arm at each level, over all its rounds."""

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import quantiles
from typing import Self

from logictrack_benchmarks.accuracy.metrics import Estimate
from logictrack_benchmarks.load.records import Block, Level, Run, Sample, Tokens
from logictrack_vllm.audit.trace import Record

BASE = "none"

_COUNTS: dict[str, Callable[[Sample], float]] = {
    "answers": lambda sample: sample.prediction is not None,
    "correct": lambda sample: sample.prediction == sample.gold,
    "verified": lambda sample: sample.verified,
    "tokens": lambda sample: sample.tokens.decoded,
}


class Percentiles(Record):
    n: int
    p50: float
    p95: float
    p99: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Self | None:
        if not values:
            return None
        cuts = quantiles(values, n=100, method="inclusive") if values[1:] else [values[0]] * 99
        return cls(n=len(values), p50=cuts[49], p95=cuts[94], p99=cuts[98])


class Ratio(Record):
    """To BASE, over all rounds; and the least and the greatest of a single round."""

    overall: float
    low: float
    high: float


class Summary(Record):
    """`tokens` and `model_calls` are means for a request. None stands for nothing to measure."""

    arm: str
    level: Level
    requests: int
    per_second: dict[str, float]
    ratios: dict[str, Ratio | None]
    accuracy: Estimate
    unfinished: float
    failed: float
    end_to_end: Percentiles | None
    first_verified_step: Percentiles | None
    tokens: Tokens
    model_calls: float | None
    kv_hits: float | None
    premise_hits: float | None
    solver_queue_seconds: float | None


def summarise(run: Run) -> list[Summary]:
    def blocks(arm: str, level: Level) -> list[Block]:
        return [block for block in run.blocks if (block.arm, block.level) == (arm, level)]

    return [
        _summary(own, blocks(BASE, level))
        for level in run.workload.levels
        for arm in run.workload.arms
        if (own := blocks(arm, level))
    ]


def _summary(blocks: Sequence[Block], base: Sequence[Block]) -> Summary:
    samples = [sample for block in blocks for sample in block.samples]
    replies = [sample for sample in samples if not sample.failure]
    firsts = [each.first_verified_step for each in replies if each.first_verified_step is not None]
    tokens = sum((each.tokens for each in replies), Tokens())
    counters = Counter[str]()
    for block in blocks:
        counters.update(block.counters)
    return Summary(
        arm=blocks[0].arm,
        level=blocks[0].level,
        requests=len(samples),
        per_second={name: _rate(name, blocks) for name in _COUNTS},
        ratios={name: _ratio(name, blocks, base) for name in ("answers", "correct")},
        accuracy=Estimate.of([each.prediction == each.gold for each in samples]),
        unfinished=sum(each.ran_out or each.prediction is None for each in replies) / len(samples),
        failed=1 - len(replies) / len(samples),
        end_to_end=Percentiles.of([each.seconds for each in replies]),
        first_verified_step=Percentiles.of(firsts),
        tokens=Tokens(**{name: count / max(1, len(replies)) for name, count in tokens}),
        model_calls=_over(counters.get("model_calls"), len(samples)),
        kv_hits=_over(counters["kv_hits"], counters["kv_lookups"]),
        premise_hits=_over(counters["premise_hits"], counters["premise_lookups"]),
        solver_queue_seconds=_over(counters["solver_queue_seconds"], counters["solver_checks"]),
    )


def _rate(name: str, blocks: Sequence[Block]) -> float:
    total = sum(_COUNTS[name](sample) for block in blocks for sample in block.samples)
    return total / sum(block.seconds for block in blocks)


def _ratio(name: str, blocks: Sequence[Block], base: Sequence[Block]) -> Ratio | None:
    rounds = [
        _rate(name, [own]) / rate
        for own, theirs in zip(blocks, base, strict=False)
        if (rate := _rate(name, [theirs]))
    ]
    if not rounds:
        return None
    return Ratio(overall=_rate(name, blocks) / _rate(name, base), low=min(rounds), high=max(rounds))


def _over(part: float | None, whole: float) -> float | None:
    return part / whole if part is not None and whole else None
