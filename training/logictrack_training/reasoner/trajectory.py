"""A verified path with the wrong turns beside it, and the example that it makes."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypedDict

from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.audit.steps import BACKTRACK, Answer
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem


class Source(StrEnum):
    """Who wrote the steps."""

    MODEL = "model"
    SOLVER = "solver"


class Kind(StrEnum):
    CLEAN = "clean"
    SINGLE = "single"
    MULTIPLE = "multiple"


class Example(TypedDict):
    """A row in TRL's conversational prompt-completion format."""

    version: Literal[1]
    kind: Kind
    source: Source
    prompt: list[Message]
    completion: list[Message]


@dataclass(frozen=True)
class Trajectory:
    """Each `wrong` step has the id of the step that took its place, or the next after the last.

    Its status is `not_audited`, so that it reads as the model wrote it. Several may share an id.
    """

    problem: Problem
    steps: tuple[Step, ...]
    answer: Answer
    source: Source
    wrong: tuple[Step, ...] = ()
    system: str = ""
    """The request's own system prompt, which a served reasoner is given too."""

    @property
    def kind(self) -> Kind:
        return {0: Kind.CLEAN, 1: Kind.SINGLE}.get(len(self.wrong), Kind.MULTIPLE)

    def example(self) -> Example:
        format = TrainedFormat()
        lines = [*map(format.show_step, self.steps), format.show_answer(self.answer)]
        taken_back = defaultdict[str, str](str)
        for step in self.wrong:
            taken_back[str(step.id)] += format.show_step(step) + BACKTRACK
        reply = "".join(taken_back[f"S{n}"] + line for n, line in enumerate(lines, 1))
        return Example(
            version=1,
            kind=self.kind,
            source=self.source,
            prompt=format.briefing(self.problem, self.system),
            completion=[Message(role="assistant", content=reply)],
        )
