"""Auditing every chain of a file, and printing the results in its order."""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence
from typing import TextIO

from logictrack_vllm.api import Unaudited, attempt, chain_auditor
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Status
from logictrack_vllm.chains.report import Audit, Rates, share, shortfalls
from logictrack_vllm.cli.audit_view import AuditView
from logictrack_vllm.cli.chain_file import Entry, read_entries
from logictrack_vllm.cli.flags import given_settings
from logictrack_vllm.cli.terminal import printable, take_stdout

Done = list[tuple[Entry, Audit]]


def audit_file(args: argparse.Namespace) -> int:
    entries = read_entries(args.file)
    with take_stdout() as out:
        done = asyncio.run(_audit_all(args, entries, out))
    audits = [audit for _, audit in done]
    graded = [_is_right(entry, audit) for entry, audit in done if entry.gold is not None]
    if len(done) > 1:
        print(_summary(audits, [each for each in graded if each is not None]), file=sys.stderr)
    if len(done) < len(entries) or None in graded:
        return 2
    return 0 if all(audit.status is Status.VERIFIED for audit in audits) else 1


async def _audit_all(args: argparse.Namespace, entries: Sequence[Entry], out: TextIO) -> Done:
    done: Done = []
    where = args.url, args.model, given_settings(args), args.vllm_flags
    asked = {"reflect": True} if args.reflect else {}
    async with chain_auditor(*where, args.concurrency) as audit:
        requests = (each.request.model_copy(update=asked) for each in entries)
        tasks = [asyncio.create_task(attempt(audit, each)) for each in requests]
        for entry, task in zip(entries, tasks, strict=True):
            result = await task
            if isinstance(result, Unaudited):
                _complain(entry, result.error)
            else:
                done.append((entry, result))
            if args.json:
                print(_as_json(entry, result), file=out, flush=True)
            elif isinstance(result, Audit):
                name = f"on line {entry.line}" if entry.id is None else entry.id
                AuditView(out).show(result, f"Chain {name}" if len(entries) > 1 else None)
    return done


def _as_json(entry: Entry, result: Audit | Unaudited) -> str:
    fields = (
        result.model_dump(mode="json") if isinstance(result, Audit) else {"error": result.error}
    )
    return json.dumps({"id": entry.id} | fields)


def _summary(audits: Sequence[Audit], right: Sequence[bool]) -> str:
    passed = [audit.status is Status.VERIFIED for audit in audits]
    rates = {"Pass rate": share(sum(passed), len(audits))}
    if len(right) == len(audits):
        rates = Rates.of(passed, right).shown()
    lines = (map(" ".join, each.items()) for each in (rates, shortfalls(audits)))
    return "\n".join(map(", ".join, lines))


def _is_right(entry: Entry, audit: Audit) -> bool | None:
    """None, with a complaint, if `gold` is no answer to the problem."""
    if gold := AnswerReader.of(Ledger.of(audit)).value(str(entry.gold)):
        return gold.text == audit.answer_text
    allowed = ", ".join(Label if audit.claim else (str(each.id) for each in audit.options))
    allowed = "an amount or a date" if audit.quantity else allowed
    _complain(entry, f'gold is "{entry.gold}", but the answer must be {allowed or "some text"}')
    return None


def _complain(entry: Entry, cause: str) -> None:
    print(f"logictrack: line {entry.line}: {printable(cause)}", file=sys.stderr)
