"""Auditing every chain of a file, and printing the results in its order."""

import argparse
import asyncio
import json
import sys
from collections.abc import Sequence
from typing import TextIO

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.model import ModelError
from logictrack_vllm.audit.prose.rates import Rates, share
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.audit.steps import read_answer
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.cli.audit_view import AuditView
from logictrack_vllm.cli.chain_file import Entry, read_entries
from logictrack_vllm.cli.flags import given_settings
from logictrack_vllm.cli.view import printable, take_stdout
from logictrack_vllm.engines.auditors import ChainAuditor, chain_auditor

Done = list[tuple[Entry, Audit]]


def audit_file(args: argparse.Namespace) -> int:
    entries = read_entries(args.file)
    with take_stdout() as out:
        done = asyncio.run(_audit_all(args, entries, out))
    if len(done) > 1:
        print(_summary(done), file=sys.stderr)
    if len(done) < len(entries):
        return 2
    return 0 if all(audit.status is Status.VERIFIED for _, audit in done) else 1


async def _audit_all(args: argparse.Namespace, entries: Sequence[Entry], out: TextIO) -> Done:
    done: Done = []
    where = args.url, args.model, given_settings(args), args.vllm_flags
    async with chain_auditor(*where, args.concurrency) as audit:
        tasks = [asyncio.create_task(_attempt(audit, each, args.reflect)) for each in entries]
        for entry, task in zip(entries, tasks, strict=True):
            result = await task
            if isinstance(result, str):
                print(f"logictrack: line {entry.line}: {printable(result)}", file=sys.stderr)
            else:
                done.append((entry, result))
            if args.json:
                print(_as_json(entry, result), file=out, flush=True)
            elif isinstance(result, Audit):
                name = f"on line {entry.line}" if entry.id is None else entry.id
                AuditView(out).show(result, f"Chain {name}" if len(entries) > 1 else None)
    return done


async def _attempt(audit: ChainAuditor, entry: Entry, reflect: bool) -> Audit | str:
    """The audit, or why there is none. One bad chain does not cost the others theirs."""
    try:
        return await audit(entry.request.model_copy(update={"reflect": True} if reflect else {}))
    except (ValueError, ModelError) as error:
        return str(error)


def _as_json(entry: Entry, result: Audit | str) -> str:
    fields = {"error": result} if isinstance(result, str) else result.model_dump(mode="json")
    return json.dumps({"id": entry.id} | fields, ensure_ascii=False)


def _summary(done: Done) -> str:
    passed = [audit.status is Status.VERIFIED for _, audit in done]
    if any(entry.gold is None for entry, _ in done):
        return f"Pass rate {share(sum(passed), len(done))}"
    rates = Rates.of(passed, [_is_right(audit, str(entry.gold)) for entry, audit in done])
    return ", ".join(f"{name} {value}" for name, value in rates.shown().items())


def _is_right(audit: Audit, gold: str) -> bool:
    right = read_answer(gold, Ledger((), audit.claim, audit.options))
    return right is not None and right.text == audit.answer_text
