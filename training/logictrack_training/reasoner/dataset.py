"""Examples on disk, one JSON object a line."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from logictrack_training.lora.exchange import Exchange
from logictrack_training.reasoner.trajectory import Trajectory
from logictrack_vllm.files import explain, json_rows, text_lines

WITH_BACKTRACKS, CONTROL = "backtrack.jsonl", "control.jsonl"
PRIVATE = 0o600
_SHAPE = (
    'Each line must be like {"prompt": [{"role": "user", "content": "..."}], '
    '"completion": [{"role": "assistant", "content": "..."}]}'
)


class _Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


class _Reply(BaseModel):
    role: Literal["assistant"]
    content: str = Field(min_length=1)


Replies = Annotated[list[_Reply], Field(min_length=1, max_length=1)]


class Prompted(BaseModel):
    version: Literal[1] = 1
    prompt: list[_Message] = Field(min_length=1)

    @field_validator("prompt")
    @classmethod
    def _asks(cls, prompt: list[_Message]) -> list[_Message]:
        if prompt[-1].role != "user":
            raise ValueError("it must end with a user's message")
        return prompt


class _Row(Prompted):
    completion: Replies


def write(trajectories: Sequence[Trajectory], folder: Path, *, private: bool = False) -> None:
    """Both sets, line for line. Neither replaces an earlier one until both are whole."""
    sets = {
        WITH_BACKTRACKS: iter(trajectories),
        CONTROL: (replace(each, wrong=()) for each in trajectories),
    }
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".draft-") as drafts:
        for name, members in sets.items():
            Path(drafts, name).touch(PRIVATE if private else 0o666)
            with Path(drafts, name).open("w", encoding="utf-8") as file:
                file.writelines(f"{json.dumps(each.example())}\n" for each in members)
        for name in sets:
            Path(drafts, name).replace(folder / name)


def located_examples(path: Path) -> Iterator[tuple[str, Exchange]]:
    return located_rows(path, _Row, _SHAPE)


def located_rows(path: Path, kind: type[Prompted], shape: str) -> Iterator[tuple[str, Any]]:
    """The rows as they stand, each with its file and line. A `ValueError` names those too."""
    where = None
    for row in json_rows(text_lines(path)):
        where = f"{path}, line {row.line}"
        try:
            kind.model_validate_json(json.dumps(row.value()))
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise ValueError(f"{where}: {cause}. {shape}") from None
        yield where, row.found
    if where is None:
        raise ValueError(f"{path} holds no example")
