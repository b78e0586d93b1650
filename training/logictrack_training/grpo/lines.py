"""A rollout as lines, each with its own tokens and what the checks made of it."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from transformers import PreTrainedTokenizerBase

from logictrack_vllm.audit.actions.grades import Check, Fault, Grade, grade_steps
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.rewards import ChainScore, Credit, Span, StepScore, distrust

_STRAY = Grade(None, fault=Fault(Check.SCHEMA, "it is not a step"))
_RESTATED = Grade(None, fault=Fault(Check.PROGRESS, "it says a line again"))
_PRESUMED = Fault(Check.SEMANTICS, "it presumes what it may not")
_IDLE = Fault(Check.PROGRESS, "the proof does not use it")


@dataclass(frozen=True)
class Line:
    """`tokens` are positions in the rollout. The answer has no `grade`.

    Only a line that `supports` the answer shares in its outcome. Only a `sound` one can gain
    anything: it is part of a proof of the answer, and passed its checks.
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


def graded_lines(decoded: Decoded, score: ChainScore, right: Sequence[str] = ()) -> list[Line]:
    """There are none if the audit failed, or its reading is disputed, as the `right` answers may.

    A line that the token limit cut short is left out.
    """
    if score.trace is None:
        return []
    found = score.trace.solver_answer
    if distrust(score.trace, found if found in right else next(iter(right), None)):
        return []
    answer = decoded.tokens(score.answer) if score.answer else ()
    ending = answer if decoded.end is None else (*answer, decoded.end)
    whole = [
        step
        for step in score.steps
        if decoded.end is not None or decoded.text[: step.span.end].endswith("\n")
    ]
    last = Line(ending, None, supports=True, sound=bool(score.proof))
    lines = [*_steps(decoded, whole, score.trace, score.proof), last]
    return [line for line in lines if line.tokens]


def _steps(
    decoded: Decoded, steps: Sequence[StepScore], trace: Trace, proof: frozenset[str]
) -> Iterator[Line]:
    grades = {grade.id: grade for grade in grade_steps(trace)}
    closure = trace.closure
    for step in steps:
        grade = _with_credit(grades[step.id] if step.id else _STRAY, step.credit, bool(proof))
        sound = step.id in proof and not grade.fault
        yield Line(decoded.tokens(step.span), grade, step.id in closure, sound)


def _with_credit(grade: Grade, credit: Credit, proved: bool) -> Grade:
    """The faults that a step's verdict does not show. With no proof, none is known to be idle."""
    if credit is Credit.RESTATED:
        return _RESTATED
    if credit is Credit.PRESUMED and (grade.passed(Check.SEMANTICS) or grade.undecided):
        return replace(grade, fault=_PRESUMED)
    if credit is Credit.IDLE and proved and (grade.undecided or not grade.fault):
        return replace(grade, fault=_IDLE)
    return grade
