"""Audit finished chains of thought, in any model's own words. With --url a server checks them;
otherwise vLLM starts in this process, and flags that are not listed here go to it. Exits with 1
unless every chain is verified, and with 2 if one could not be audited."""

import argparse
import asyncio
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TextIO

from pydantic import ValidationError

from logictrack_vllm.api import Unaudited, attempt, chain_auditor
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.proposals import Source
from logictrack_vllm.audit.trace import Label, Status, StepStatus
from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.chains.report import Audit, Finding, Rates, share, shortfalls
from logictrack_vllm.chains.request import ChainRequest, ChainRow
from logictrack_vllm.cli.flags import add_auditor, given_settings
from logictrack_vllm.cli.terminal import printable, take_stdout
from logictrack_vllm.cli.view import LiveView, colour_of
from logictrack_vllm.files import JsonRow, explain, json_rows, text_lines
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.search.events import Translated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help='JSON lines, or text: the problem, a line "Reasoning:", and the chain; - reads stdin',
    )
    parser.add_argument("--json", action="store_true", help="print one audit a line")
    add_auditor(parser)


_DIVIDER = re.compile(r"^[#* \t]*reasoning\**(?::\**|[ \t]*$)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class ListedChain:
    """`gold` is the right answer, if the file gives it."""

    line: int
    request: ChainRequest
    id: str | int | None = None
    gold: str | None = None


def read_entries(path: str) -> list[ListedChain]:
    """Raises a `ValueError` that names the line at fault."""
    lines = list(text_lines(path))
    text = "".join(lines)
    if re.fullmatch(r"[\s\[\]]*", text):
        raise ValueError(f"{path} holds no chain")
    if not re.match(r"\s*(?:\{|\[\s*\{)", text):
        return [_plain(path, text)]
    return [_entry(path, each) for each in json_rows(lines)]


def _plain(path: str, text: str) -> ListedChain:
    context, *reasoning = _DIVIDER.split(text, maxsplit=1)
    if not reasoning:
        layout = 'the problem, then a line "Reasoning:", then the chain'
        raise ValueError(f"{path} does not start as JSON does, so it needs {layout}")
    # With a blank line for each of the problem's, the chain's lines are numbered as the file's.
    chain = "\n" * context.count("\n") + reasoning[0].rstrip()
    return ListedChain(1, ChainRequest(context=context, reasoning=chain))


def _entry(path: str, each: JsonRow) -> ListedChain:
    try:
        row = ChainRow.model_validate(each.value())
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ValueError(f"{path}, line {each.line}: {cause}") from None
    gold = None if row.gold is None else str(row.gold).strip()
    return ListedChain(each.line, row.request, row.id, gold)


_SOURCES = {Source.TEXT: "the text", Source.COMMON_SENSE: "common sense"}


class AuditView(LiveView):
    def show(self, audit: Audit, title: str | None) -> None:
        if title:
            self._print((title, "bold underline"))
        self._problem(Translated(premises=audit.premises, claim=audit.claim, options=audit.options))
        self._chain(audit)
        if audit.reflection:
            self._print(("After reflection", "bold underline"))
            self._chain(audit.reflection)
        self._detail(audit.reflection_error and f"no reflection: {audit.reflection_error}", "red")

    def _chain(self, audit: Audit) -> None:
        for finding in audit.claims:
            if finding.status is not StepStatus.NOT_AUDITED:
                self._finding(finding)
        for source, name in _SOURCES.items():
            for each in (each for each in audit.proposals if each.source is source):
                self._detail(f"proposed from {name} for {each.step}, {each.outcome}: {each.text}")
        for aside in audit.skipped:
            self._detail(f'skipped as {aside.reason}: "{aside.text}"')
        self._answer(audit)
        for name, first in ("bad", audit.first_bad), ("unchecked", audit.first_unchecked):
            if first:
                place = f"claim {first.number}, line {first.line}"
                self._print((f"First {name} step ({place}): ", "bold"), (first.sentence, ""))
        self._console.print()

    def _finding(self, finding: Finding) -> None:
        said = finding.text
        if finding.kind not in (Kind.HOLDS, Kind.INFERRED, Kind.UNREAD):
            said = f"{finding.kind.capitalize()}: {said}"
        is_known = finding.status is StepStatus.REDUNDANT
        verdict = "known" if is_known else str(finding.status)
        if finding.uses and not finding.is_bad:
            verdict += f" from {', '.join(finding.uses)}"
        if finding.step:
            verdict += f", as {finding.step}"
        colour = "green" if is_known else colour_of(finding.status)
        self._print((f"{finding.number:<6}", "bold"), (f"{said}  ", ""), (verdict, colour))
        if not is_known:
            self._detail(to_text(finding.formula) if finding.formula else None)
            self._detail(finding.reason)
        if finding.uses and (miscited := [n for n in finding.cited if n not in finding.uses]):
            self._detail(f"it cites {', '.join(miscited)}, which the proof does not use")


Done = list[tuple[ListedChain, Audit]]


def run(args: argparse.Namespace) -> int:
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


async def _audit_all(args: argparse.Namespace, entries: Sequence[ListedChain], out: TextIO) -> Done:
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


def _as_json(entry: ListedChain, result: Audit | Unaudited) -> str:
    fields = result.model_dump(mode="json") if isinstance(result, Audit) else asdict(result)
    return json.dumps({"id": entry.id} | fields)


def _summary(audits: Sequence[Audit], right: Sequence[bool]) -> str:
    passed = [audit.status is Status.VERIFIED for audit in audits]
    rates = {"Pass rate": share(sum(passed), len(audits))}
    if len(right) == len(audits):
        rates = Rates.of(passed, right).shown()
    lines = (map(" ".join, each.items()) for each in (rates, shortfalls(audits)))
    return "\n".join(map(", ".join, lines))


def _is_right(entry: ListedChain, audit: Audit) -> bool | None:
    """None, with a complaint, if `gold` is no answer to the problem."""
    if gold := AnswerReader.of(Ledger.of(audit)).value(str(entry.gold)):
        return gold.text == audit.answer_text
    allowed = ", ".join(Label if audit.claim else (str(each.id) for each in audit.options))
    allowed = "an amount or a date" if audit.quantity else allowed
    _complain(entry, f'gold is "{entry.gold}", but the answer must be {allowed or "some text"}')
    return None


def _complain(entry: ListedChain, cause: str) -> None:
    print(f"logictrack: line {entry.line}: {printable(cause)}", file=sys.stderr)
