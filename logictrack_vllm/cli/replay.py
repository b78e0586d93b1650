"""Check saved traces again, with no model. Exits with 1 if a status does not hold."""

import argparse
import asyncio
import json
from collections.abc import Iterator

from pydantic import ValidationError

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.audit.trace import VERSION, Trace
from logictrack_vllm.cli.files import json_lines
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.settings import explain


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="traces or whole chat replies, as JSON; - reads stdin"
    )


def run(args: argparse.Namespace) -> int:
    with SolverPool(threads=1, timeout=10) as pool:
        return asyncio.run(_replay_file(pool, args.file))


async def _replay_file(pool: SolverPool, path: str) -> int:
    total = failed = 0
    for line, document in _documents(path):
        for found in _traces(document):
            faults = await _faults(pool, found)
            total += 1
            failed += bool(faults)
            for fault in faults:
                print(f"line {line}: {fault}")
    if not total:
        raise ValueError(f"{path} holds no trace")
    print(f"{total - failed} of {total} traces hold")
    return 1 if failed else 0


def _documents(path: str) -> Iterator[tuple[int, object]]:
    """One JSON value a line, or a single one that is indented over many, as `jq` writes it."""
    lines = json_lines(path)
    for number, text in lines:
        if text in ("{", "["):
            text = "\n".join([text, *(rest for _, rest in lines)])
        try:
            yield number, json.loads(text)
        except (ValueError, RecursionError) as error:
            yield number, error


def _traces(document: object) -> Iterator[object]:
    """A chat reply holds its trace under `logictrack`, or one in each of several choices."""
    match document:
        case list():
            for item in document:
                yield from _traces(item)
        case {"choices": [{"logictrack": _}, *_] as choices}:
            yield from _traces(choices)
        case {"logictrack": trace} | trace:
            yield trace


async def _faults(pool: SolverPool, found: object) -> list[str]:
    if isinstance(found, Exception):
        return [f"not JSON: {found}"]
    if not isinstance(found, dict) or "version" not in found:
        return ['not a trace: expected an object with "version" and "status"']
    if found["version"] != VERSION:
        return [f"the trace has version {found['version']!r}, and this release reads {VERSION}"]
    try:
        return await replay(pool, Trace.model_validate(found))
    except ValidationError as error:
        return [f"not a trace: {explain(error)}"]
    except (FormulaError, SolverError) as error:
        return [str(error)]
