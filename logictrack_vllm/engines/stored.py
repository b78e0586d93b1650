"""A small record in a JSON file of its own."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from logictrack_vllm.files import read_text
from logictrack_vllm.settings import explain

Kind = TypeVar("Kind", bound=BaseModel)


def read_record(kind: type[Kind], path: Path) -> Kind:
    """Raises a `ValueError` that names the file and the cause."""
    try:
        return kind.model_validate_json(read_text(path))
    except ValidationError as error:
        raise ValueError(f"{path}: {explain(error)}") from None


def write_record(record: BaseModel, path: Path, mode: int = 0o666) -> None:
    """Whole or not at all."""
    draft = path.with_name(f"{path.name}.part")
    draft.touch(mode)
    draft.write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")
    draft.replace(path)
