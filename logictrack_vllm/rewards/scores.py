"""What is scored, and what it scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.reading.problem import Problem


class Token(NamedTuple):
    """In bytes, since a token may end within a character."""

    content: bytes
    logprob: float


@dataclass(frozen=True)
class Rollout:
    """A model's `text` on a problem. With no `gold` answer, only its reasoning is scored."""

    problem: Problem
    text: str
    gold: str | None = None
    tokens: Sequence[Token] = ()


class Credit(StrEnum):
    """Why a step scores what it does."""

    PROVED = "proved"
    ASSUMED = "assumed"
    """It follows with premises that the judge accepted."""
    CONFIDENCE = "confidence"
    """The solver has no verdict, so the writer's own confidence stands in. It is no proof."""
    IDLE = "idle"
    RESTATED = "restated"
    PRESUMED = "presumed"
    """It states an assumption that was refused or is not needed, or rests on its own conclusion."""
    WRONG = "wrong"
    UNREADABLE = "unreadable"
    """Not a step, or a sentence that no trusted reader could read, though the problem was read."""
    UNJUDGED = "unjudged"
    """Our failure or our limit."""


@dataclass(frozen=True)
class StepScore:
    """`premise` and `logic` are the two validities. `id` is the step's in the trace, if there.

    An `explained` step has prose that nothing checks: an explanation, or the words around a sum.
    """

    span: Span
    credit: Credit
    premise: float | None = 0.0
    logic: float | None = 0.0
    id: str | None = None
    explained: bool = False

    @property
    def score(self) -> float | None:
        if self.premise is None or self.logic is None:
            return None
        return (self.premise + self.logic) / 2


@dataclass(frozen=True)
class ChainScore:
    """`outcome` is None with no gold answer. `proof` is the closure, if that proves the answer.

    `fault` is our failure. It leaves no score, unless the chain is `hopeless` whatever we found.
    It is `provoked` if the completion's own text brought it on, as a policy could learn to.
    """

    steps: tuple[StepScore, ...] = ()
    answer: Span | None = None
    outcome: float | None = None
    trace: Trace | None = None
    proof: frozenset[str] = frozenset()
    fault: str | None = None
    hopeless: bool = False
    provoked: bool = False

    @property
    def reasoning(self) -> float | None:
        """The mean of the steps' scores, so each line that earns nothing lowers it."""
        if self.fault and not self.hopeless:
            return None
        return fmean([step.score or 0 for step in self.steps] or [0])

    @property
    def score(self) -> float | None:
        """LogicScore. An answer earns nothing unless some step does: it may be a guess."""
        reasoning = self.reasoning
        if not reasoning or self.outcome is None:
            return reasoning
        return (reasoning + self.outcome) / 2

    @property
    def passed(self) -> bool | None:
        """VeriCoT's verdict: every step and the answer follow, with any accepted premises.

        None if that hangs on something that was not checked.
        """
        credits = {step.credit for step in self.steps}
        if self.fault or not self.trace or Credit.CONFIDENCE in credits:
            return None
        faulty = credits & {Credit.UNREADABLE, Credit.PRESUMED, Credit.WRONG}
        if faulty or not (credits and self.answer) or disproved(self.trace):
            return False
        if Credit.UNJUDGED in credits or any(step.explained for step in self.steps):
            return None
        return self.trace.status in (Status.VERIFIED, Status.CONDITIONAL)


def disproved(trace: Trace) -> bool:
    """Refuted, and not just by a claim left open, which an accepted assumption might settle."""
    return trace.answer_status is Status.REFUTED and not (trace.example or trace.counterexample)


def confidence(rollout: Rollout, span: Span, conclusion: str) -> float | None:
    """The mean probability of a conclusion's tokens. None unless the tokens spell the text."""
    text, tokens = rollout.text, rollout.tokens
    if not b"".join(token.content for token in tokens).startswith(_bytes(text)):
        return None
    if (at := text.rfind(conclusion, *span)) >= 0:
        span = Span(at, at + len(conclusion))
    first, last = (len(_bytes(text[:position])) for position in span)
    ends = accumulate(len(token.content) for token in tokens)
    return fmean(
        math.exp(token.logprob)
        for token, end in zip(tokens, ends, strict=True)
        if end > first and end - len(token.content) < last
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
