"""A rollout as lines, each with its own tokens and what the checks made of it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from transformers import PreTrainedTokenizerBase

from logictrack_vllm.audit.actions.grades import Check, Fault, Grade
from logictrack_vllm.audit.actions.steps import grade_steps
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.rewards import ChainScore, Credit, Span, StepScore

_STRAY = Grade(None, fault=Fault(Check.SCHEMA, "it is not a step"))
_RESTATED = Grade(None, fault=Fault(Check.PROGRESS, "it says a line again"))


@dataclass(frozen=True)
class Line:
    """`tokens` are positions in the rollout. The answer has no `grade`.

    Only a line that `supports` the answer shares in its outcome, and unless it is `sound` it
    shares only in the blame.
    """

    tokens: tuple[int, ...]
    grade: Grade | None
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


def lines_of(decoded: Decoded, score: ChainScore) -> list[Line]:
    """There are none if the audit failed. A line that the token limit cut short is left out."""
    if score.trace is None:
        return []
    answer = decoded.tokens(score.answer) if score.answer else ()
    ending = answer if decoded.end is None else (*answer, decoded.end)
    whole = [
        step
        for step in score.steps
        if decoded.end is not None or decoded.text[: step.span.end].endswith("\n")
    ]
    lines = [*_steps(decoded, whole, score.trace), Line(ending, None, supports=True, sound=True)]
    return [line for line in lines if line.tokens]


def _steps(decoded: Decoded, steps: Sequence[StepScore], trace: Trace) -> Iterator[Line]:
    grades = {grade.id: grade for grade in grade_steps(trace)}
    closure = set(trace.closure)
    # A last step with no proof could cite any padding into the closure.
    proved = all(step.status.proved for step in trace.steps if step.id in closure)
    for step in steps:
        grade = grades[step.id] if step.id else _STRAY
        if step.credit is Credit.RESTATED:
            grade = _RESTATED
        yield Line(decoded.tokens(step.span), grade, step.id in closure, proved and not grade.fault)
