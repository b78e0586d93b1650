"""Reading the chains that `audit` is given: JSON rows, or one chain as plain text."""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from logictrack_vllm.chains.request import ChainRequest, ChainRow
from logictrack_vllm.files import JsonRow, explain, json_rows, text_lines

_DIVIDER = re.compile(r"^[#* \t]*reasoning\**(?::\**|[ \t]*$)", re.IGNORECASE | re.MULTILINE)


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
    # With a blank line for each of the problem's, the chain's lines are numbered as the file's.
    chain = "\n" * context.count("\n") + reasoning[0].rstrip()
    return Entry(1, ChainRequest(context=context, reasoning=chain))


def _entry(path: str, each: JsonRow) -> Entry:
    try:
        row = ChainRow.model_validate(each.value())
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{path}, line {each.line}: {cause}") from None
    gold = None if row.gold is None else str(row.gold).strip()
    return Entry(each.line, row.request, row.id, gold)
