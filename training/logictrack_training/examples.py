"""What a run is given to learn, and its files, which have one JSON object a line."""

import json
import random
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self, TypedDict, TypeVar

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from logictrack_training.sources import Drop
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.audit.steps import BACKTRACK, Answer
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.files import explain, json_rows, text_lines, write_whole
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem

WITH_BACKTRACKS, CONTROL = "backtrack.jsonl", "control.jsonl"
PRIVATE = 0o600

Item = TypeVar("Item")


class Exchange(TypedDict):
    """TRL's conversational prompt-completion format, with one message as the completion."""

    prompt: list[Message]
    completion: list[Message]


def as_reply(text: str) -> list[Message]:
    return [Message(role="assistant", content=text)]


class Writer(StrEnum):
    """Who wrote the steps."""

    MODEL = "model"
    SOLVER = "solver"


@dataclass(frozen=True)
class Trajectory:
    """Each `wrong` step has the id of the step that took its place, or the next after the last.

    Its status is `not_audited`, so that it reads as the model wrote it. Several may share an id.
    """

    problem: Problem
    steps: tuple[Step, ...]
    answer: Answer
    source: Writer
    wrong: tuple[Step, ...] = ()
    system: str = ""
    """The request's own system prompt, which a served reasoner is given too."""

    @property
    def kind(self) -> str:
        return {0: "clean", 1: "single"}.get(len(self.wrong), "multiple")

    def example(self) -> dict[str, Any]:
        format = TrainedFormat()
        lines = [*map(format.show_step, self.steps), format.show_answer(self.answer)]
        taken_back = defaultdict[str, str](str)
        for step in self.wrong:
            taken_back[str(step.id)] += format.show_step(step) + BACKTRACK
        reply = "".join(taken_back[f"S{n}"] + line for n, line in enumerate(lines, 1))
        exchange = Exchange(
            prompt=format.briefing(self.problem, self.system), completion=as_reply(reply)
        )
        return {"version": 1, "kind": self.kind, "source": self.source, **exchange}


def unwritable(step: Step) -> Drop | None:
    """Why a served reasoner could not write this step, and so must not learn it."""
    if BACKTRACK in TrainedFormat().show_step(step):
        return Drop.HOLDS_TOKEN
    grounds = step.uses if step.status.proved else step.cited
    return None if step.text and (step.open or grounds) else Drop.INCOMPLETE


def write_sets(trajectories: Sequence[Trajectory], folder: Path, *, private: bool = False) -> None:
    """Both sets, line for line."""
    mode = PRIVATE if private else None
    control = (replace(each, wrong=()) for each in trajectories)
    with filling(folder) as drafts:
        write_rows((each.example() for each in trajectories), drafts / WITH_BACKTRACKS, mode)
        write_rows((each.example() for each in control), drafts / CONTROL, mode)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """No file reaches the folder until all are whole, so a failed command can just run again."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".draft-") as drafts:
        yield Path(drafts)
        for file in sorted(Path(drafts).iterdir()):
            file.replace(folder / file.name)


def write_rows(rows: Iterable[object], path: Path, mode: int | None = None) -> None:
    write_whole(path, "".join(f"{json.dumps(row)}\n" for row in rows), mode)


class _PromptMessage(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


class _ReplyMessage(BaseModel):
    role: Literal["assistant"]
    content: str = Field(min_length=1)


_OneReply = Annotated[list[_ReplyMessage], Field(min_length=1, max_length=1)]


class _Prompted(BaseModel):
    version: Literal[1] = 1
    prompt: list[_PromptMessage] = Field(min_length=1)

    @field_validator("prompt")
    @classmethod
    def _asks(cls, prompt: list[_PromptMessage]) -> list[_PromptMessage]:
        if prompt[-1].role != "user":
            raise ValueError("it must end with a user's message")
        return prompt


class _ExampleRow(_Prompted):
    completion: _OneReply


class _PairRow(_Prompted):
    chosen: _OneReply
    rejected: _OneReply

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.chosen == self.rejected:
            raise ValueError("chosen and rejected are the same")
        return self


def read_examples(paths: Iterable[Path]) -> list[tuple[str, Any]]:
    return [row for path in paths for row in _read(path, _ExampleRow, "completion")]


def read_pairs(paths: Iterable[Path]) -> list[tuple[str, Any]]:
    return [row for path in paths for row in _read(path, _PairRow, "chosen", "rejected")]


def _read(path: Path, kind: type[_Prompted], *replies: str) -> list[tuple[str, Any]]:
    """The rows as they stand, each with its file and line. A `ValueError` names those too."""
    rows = []
    for row in json_rows(text_lines(path)):
        place = f"{path}, line {row.line}"
        try:
            kind.model_validate_json(json.dumps(row.value()))
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            prompt = {"prompt": [Message(role="user", content="...")]}
            shape = json.dumps(prompt | dict.fromkeys(replies, as_reply("...")))
            raise ValueError(f"{place}: {cause}. Each line must be like {shape}") from None
        rows.append((place, row.found))
    if not rows:
        raise ValueError(f"{path} holds no example")
    return rows


def sample(rows: list[Item], count: int | None, seed: int) -> list[Item]:
    """It depends on the number of lines alone, so a set and its control give the same problems."""
    if count is not None and count < len(rows):
        return random.Random(seed).sample(rows, count)
    if count is not None and count > len(rows):
        print(f"There are only {len(rows):,} examples, so all are used", file=sys.stderr)
    return rows
