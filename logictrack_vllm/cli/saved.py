"""Finding the traces in a file, however they were saved."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import ValidationError

from logictrack_vllm.audit.trace import VERSION, Trace
from logictrack_vllm.cli.files import json_lines
from logictrack_vllm.settings import explain


@dataclass(frozen=True)
class Saved:
    """What stands where a trace should. `holder` is the reply or the record around it, if any."""

    line: int
    found: object
    holder: object = None

    def trace(self) -> Trace:
        """Raises a `ValueError` that says why it is none."""
        found = self.found
        if isinstance(found, Exception):
            raise ValueError(f"not JSON: {found}")
        if not isinstance(found, dict) or "version" not in found:
            raise ValueError('not a trace: expected an object with "version" and "status"')
        if (version := found["version"]) != VERSION:
            raise ValueError(f"the trace has version {version!r}, and this release reads {VERSION}")
        try:
            return Trace.model_validate(found)
        except ValidationError as error:
            raise ValueError(f"not a trace: {explain(error)}") from None


def saved(path: str) -> Iterator[Saved]:
    """One JSON value a line, or a single one that is indented over many, as `jq` writes it."""
    lines = json_lines(path)
    for number, text in lines:
        if text in ("{", "["):
            text = "\n".join([text, *(rest for _, rest in lines)])
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            document = error
        yield from _within(document, number)


def _within(document: object, line: int) -> Iterator[Saved]:
    """A chat reply holds its trace under `logictrack`, or one in each of several choices."""
    match document:
        case list():
            for item in document:
                yield from _within(item, line)
        case {"choices": [{"logictrack": _}, *_] as choices}:
            yield from _within(choices, line)
        case {"logictrack": trace}:
            yield Saved(line, trace, document)
        case {"reflection": dict() as reflection}:
            yield from (Saved(line, document), Saved(line, reflection))
        case _:
            yield Saved(line, document)
