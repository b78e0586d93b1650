"""Audit finished chains of thought, in any model's own words. With --url a server checks them;
otherwise vLLM starts in this process, and flags that are not listed here go to it. Exits with 1
unless every chain is verified, and with 2 if one could not be audited."""

import argparse
import asyncio
import json
import sys
from typing import TYPE_CHECKING, TextIO

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.model import ModelError
from logictrack_vllm.audit.prose.rates import Rates, share
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.cli.flags import add_auditor, given_settings
from logictrack_vllm.cli.view import printable, take_stdout

if TYPE_CHECKING:
    from logictrack_vllm.audit.prose.report import Audit
    from logictrack_vllm.cli.chain_file import Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help='JSON lines, or text: the problem, a line "Reasoning:", and the chain; - reads stdin',
    )
    parser.add_argument("--json", action="store_true", help="print one audit a line")
    add_auditor(parser)


def run(args: argparse.Namespace) -> int:
    from logictrack_vllm.cli.chain_file import read_entries  # `--help` does not need it.

    entries = read_entries(args.file)
    with take_stdout() as out:
        audits = asyncio.run(_audit_all(args, entries, out))
    done = [(entry, audit) for entry, audit in zip(entries, audits, strict=True) if audit]
    if len(done) > 1:
        print(_summary(done), file=sys.stderr)
    if len(done) < len(entries):
        return 2
    return 0 if all(audit.status is Status.VERIFIED for _, audit in done) else 1


async def _audit_all(
    args: argparse.Namespace, entries: "list[Entry]", out: TextIO
) -> "list[Audit | None]":
    """Several are audited at once, and shown in the file's order."""
    from logictrack_vllm.cli.audit_view import AuditView
    from logictrack_vllm.cli.auditors import chain_auditor

    slots, view = asyncio.Semaphore(args.concurrency), AuditView(out)

    async def one(entry: "Entry") -> "Audit | str":
        request = entry.request.model_copy(update={"reflect": True} if args.reflect else {})
        try:
            async with slots:
                return await audit(request)
        except (ValueError, ModelError) as error:
            return str(error)

    audits: list[Audit | None] = []
    async with chain_auditor(args.url, args.model, given_settings(args), args.vllm_flags) as audit:
        tasks = [asyncio.create_task(one(entry)) for entry in entries]
        for entry, task in zip(entries, tasks, strict=True):
            result = await task
            audits.append(None if isinstance(result, str) else result)
            if isinstance(result, str):
                print(f"logictrack: line {entry.line}: {printable(result)}", file=sys.stderr)
            if args.json:
                print(_as_json(entry, result), file=out, flush=True)
            elif not isinstance(result, str):
                name = f"line {entry.line}" if entry.id is None else entry.id
                view.show(result, f"Chain {name}" if len(entries) > 1 else None)
    return audits


def _as_json(entry: "Entry", result: "Audit | str") -> str:
    fields = {"error": result} if isinstance(result, str) else result.model_dump(mode="json")
    return json.dumps({"id": entry.id} | fields, ensure_ascii=False)


def _summary(done: "list[tuple[Entry, Audit]]") -> str:
    passed = [audit.status is Status.VERIFIED for _, audit in done]
    if any(entry.gold is None for entry, _ in done):
        return f"Pass rate {share(sum(passed), len(done))}"
    rates = Rates.of(passed, [_is_right(audit, str(entry.gold)) for entry, audit in done])
    return ", ".join(f"{name} {value}" for name, value in rates.shown().items())


def _is_right(audit: "Audit", gold: str) -> bool:
    from logictrack_vllm.audit.steps import read_answer

    right = read_answer(gold, Ledger((), audit.claim, audit.options))
    return right is not None and right.text == audit.answer_text
