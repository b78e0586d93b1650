"""A problem's scored samples, as they are kept between runs."""

from typing import Literal, Self

from logictrack_vllm.audit.trace import Record
from logictrack_vllm.rewards import ChainScore, Credit


class Sample(Record):
    """`score` has the outcome in it, and `reasoning` does not. Both are None after a `fault`."""

    text: str
    score: float | None
    reasoning: float | None
    outcome: float | None
    passed: bool | None
    credits: tuple[Credit, ...] = ()
    fault: str | None = None

    @classmethod
    def of(cls, text: str, chain: ChainScore) -> Self:
        return cls(
            text=text,
            score=chain.score,
            reasoning=chain.reasoning,
            outcome=chain.outcome,
            passed=chain.passed,
            credits=tuple(step.credit for step in chain.steps),
            fault=chain.fault,
        )


class Group(Record):
    """`prompt` is a trained reasoner's, whichever prompt the samples were drawn with."""

    version: Literal[1] = 1
    benchmark: str
    row: str
    prompt: list[dict[str, str]]
    samples: tuple[Sample, ...]
