"""Write saved traces as one HTML file, which needs no server. Exits with 1 if a line could not be
read; the report then names it, and has the rest."""

import argparse
import sys
from pathlib import Path

from pydantic import ValidationError

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.saved import Saved, saved
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import explain
from logictrack_vllm.page.report import OPENING, ListedTrace, Unreadable, report

_LABELS = ("id", "model", "time", "created", "message")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="TRACES", help="traces or whole chat replies, as JSON; - reads stdin")
    add("--out", type=Path, default="report.html", metavar="FILE", help="default: %(default)s")


def run(args: argparse.Namespace) -> int:
    file, out = args.file, args.out
    _check_out(out, file)
    entries, unreadable = [], []
    for each in saved(file):
        try:
            entries.append(ListedTrace(each.line, _trace(each), _labels(each)))
        except ValueError as error:
            unreadable.append(Unreadable(each.line, str(error)))
            print(printable(f"line {each.line}: {error}"), file=sys.stderr)
    source = "standard input" if file == "-" else Path(file).name
    if not entries:
        raise ValueError(f"{source} holds no trace")
    page = report(source, entries, unreadable)
    out.touch(mode=0o600)  # As private as the trace log, whose text it repeats.
    out.write_text(page, encoding="utf-8")
    print(f"{len(entries)} of {len(entries) + len(unreadable)} traces written to {out}")
    return 1 if unreadable else 0


def _check_out(out: Path, file: str) -> None:
    if not out.is_file():
        return
    if file != "-" and out.samefile(file):
        raise ValueError(f"--out: {out} is the input. Name another file")
    with out.open("rb") as existing:
        if existing.read(len(OPENING)) not in (b"", OPENING.encode()):
            raise ValueError(f"--out: {out} exists, and is not a report. Name another file")


def _trace(each: Saved) -> Trace:
    """With its claims, if it is the audit of a finished chain."""
    match each.found:
        case {"claims": _}:
            from logictrack_vllm.chains.report import Audit  # Slow to import.

            each.trace()  # For its check of the version.
            try:
                return Audit.model_validate(each.found)
            except ValidationError as error:
                raise ValueError(f"not an audit: {explain(error)}") from None
        case {"error": str(message)} | {"error": {"message": str(message)}}:
            raise ValueError(f"an error in place of a trace: {message}")
    return each.trace()


def _labels(each: Saved) -> dict[str, str | int]:
    record = each.holder or each.found
    assert isinstance(record, dict)
    return {key: record[key] for key in _LABELS if isinstance(record.get(key), str | int)}
