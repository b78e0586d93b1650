"""Finding the traces in a file, however they were saved."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from pydantic import ValidationError

from logictrack_vllm.audit.trace import VERSION, VERSIONS, Trace
from logictrack_vllm.files import explain, json_rows, text_lines
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.parser import parse

_parse = lru_cache(maxsize=1024)(parse)


@dataclass(frozen=True)
class Saved:
    """What stands where a trace should. `holder` is the reply or the record around it, if any."""

    line: int
    found: object
    holder: object = None

    def trace(self) -> Trace:
        """Raises a `ValueError` that says why it is none."""
        found = self.found
        if isinstance(found, ValueError):
            raise found
        if not isinstance(found, dict) or "version" not in found:
            raise ValueError('not a trace: expected an object with "version" and "status"')
        if (version := found["version"]) not in VERSIONS:
            raise ValueError(
                f"the trace has version {version!r}, and this release reads up to {VERSION}"
            )
        try:
            return Trace.model_validate(_with_parsed_premises(found))
        except ValidationError as error:
            raise ValueError(f"not a trace: {explain(error)}") from None


def _with_parsed_premises(trace: dict[str, object]) -> dict[str, object]:
    """Traces repeat their rule set, and parsing is most of the cost of reading one."""
    if not isinstance(premises := trace.get("premises"), list):
        return trace
    return trace | {"premises": list(map(_with_parsed_formula, premises))}


def _with_parsed_formula(premise: object) -> object:
    if isinstance(premise, dict) and isinstance(text := premise.get("formula"), str):
        # Validation meets the same fault, and says where it is.
        with suppress(FormulaError):
            return premise | {"formula": _parse(text)}
    return premise


def saved(path: str) -> Iterator[Saved]:
    for row in json_rows(text_lines(path)):
        yield from _within(row.found, row.line)


def _within(document: object, line: int) -> Iterator[Saved]:
    """A chat reply holds its trace under `logictrack`, or one in each of several choices."""
    match document:
        case list():
            for item in document:
                yield from _within(item, line)
        case {"choices": [{"logictrack": _}, *_] as choices}:
            for choice in choices:
                yield from (replace(each, holder=document) for each in _within(choice, line))
        case {"logictrack": trace}:
            yield Saved(line, trace, document)
        case {"reflection": dict() as reflection}:
            yield from (Saved(line, document), Saved(line, reflection))
        case _:
            yield Saved(line, document)
