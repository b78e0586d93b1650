"""Reading the chains that `audit` is given: JSON lines, or one chain as plain text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import StrictBool, ValidationError

from logictrack_vllm.audit.chain_request import ChainRequest
from logictrack_vllm.cli.files import text_lines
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
    text = "".join(text_lines(path))
    if not text.strip():
        raise ValueError(f"{path} holds no chain")
    if not re.match(r"\s*(?:\{|\[\s*\{)", text):
        return [_plain(path, text)]
    return [_entry(path, line, fields) for line, fields in _values(path, text)]


def _plain(path: str, text: str) -> Entry:
    context, *reasoning = _DIVIDER.split(text, maxsplit=1)
    if not reasoning:
        raise ValueError(f'{path} needs the problem, then a line "Reasoning:", then the chain')
    return Entry(1, ChainRequest(context=context, reasoning=reasoning[0].strip()))


def _values(path: str, text: str) -> Iterator[tuple[int, object]]:
    """One value after another, on a line or indented over many. A list stands for its items."""
    decoder, end, line = json.JSONDecoder(), 0, 1
    while start := re.compile(r"\S").search(text, end):
        line += text.count("\n", end, start.start())
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{path}, line {line}: this is not JSON ({error})") from None
        yield from ((line, each) for each in (value if isinstance(value, list) else [value]))
        line += text.count("\n", start.start(), end)


def _entry(path: str, line: int, fields: object) -> Entry:
    try:
        row = _Row.model_validate(fields)
    except ValidationError as error:
        raise ValueError(f"{path}, line {line}: {explain(error)}") from None
    asked = {name: getattr(row, name) for name in ChainRequest.model_fields}
    gold = None if row.gold is None else str(row.gold).strip()
    return Entry(line, ChainRequest.model_construct(**asked), row.id, gold)
