"""Reading the chains that `audit` is given: JSON rows, or one chain as plain text."""

import re
from dataclasses import dataclass

from pydantic import StrictBool, ValidationError

from logictrack_vllm.audit.chain_request import ChainRequest
from logictrack_vllm.files import text_lines
from logictrack_vllm.json_file import JsonRow, json_rows
from logictrack_vllm.settings import explain

_DIVIDER = re.compile(r"^[#* \t]*reasoning\**(?::\**|[ \t]*$)", re.IGNORECASE | re.MULTILINE)


class _Row(ChainRequest):
    id: str | int | None = None
    gold: StrictBool | str | None = None


@dataclass(frozen=True)
class Entry:
    """`gold` is the right answer, if the file gives it."""

    line: int
    request: ChainRequest
    id: str | int | None = None
    gold: str | None = None


def read_entries(path: str) -> list[Entry]:
    """Raises a `ValueError` that names the line at fault."""
    lines = list(text_lines(path))
    text = "".join(lines)
    if re.fullmatch(r"[\s\[\]]*", text):
        raise ValueError(f"{path} holds no chain")
    if not re.match(r"\s*(?:\{|\[\s*\{)", text):
        return [_plain(path, text)]
    return [_entry(path, each) for each in json_rows(lines)]


def _plain(path: str, text: str) -> Entry:
    context, *reasoning = _DIVIDER.split(text, maxsplit=1)
    if not reasoning:
        layout = 'the problem, then a line "Reasoning:", then the chain'
        raise ValueError(f"{path} does not start as JSON does, so it needs {layout}")
    return Entry(1, ChainRequest(context=context, reasoning=reasoning[0].strip()))


def _entry(path: str, each: JsonRow) -> Entry:
    try:
        row = _Row.model_validate(each.value())
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{path}, line {each.line}: {cause}") from None
    asked = {name: getattr(row, name) for name in ChainRequest.model_fields}
    gold = None if row.gold is None else str(row.gold).strip()
    return Entry(each.line, ChainRequest.model_construct(**asked), row.id, gold)
