"""A small record in a file of its own."""

from pathlib import Path
from typing import Self

from pydantic import ValidationError

from logictrack_vllm.audit.trace import Record
from logictrack_vllm.files import read_text
from logictrack_vllm.settings import explain


class Stored(Record):
    @classmethod
    def read(cls, path: Path) -> Self | None:
        try:
            return cls.model_validate_json(read_text(path)) if path.exists() else None
        except ValidationError as error:
            raise ValueError(f"{path}: {explain(error)}") from None

    def write(self, path: Path) -> None:
        draft = path.with_suffix(".part")
        draft.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(path)
