"""How a running server fares on ordinary English, sent as a person types it.

"Proved and confirmed" counts the answers that would be verified if the model were calibrated: the
solver proves one, the second opinion shares it, and the reply gives it as verified or conditional.

Every reply is kept under --out, so the same command goes on where it stopped. Give each model and
each version of the server an --out of its own.
"""

import argparse
import asyncio
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from logictrack_benchmarks.data import DISPUTED, Row, digest, load, read_file
from logictrack_benchmarks.harness.folder import Folder, Journal
from logictrack_benchmarks.harness.report import Cells, RunReport, Section, Share, turned
from logictrack_benchmarks.harness.runner import Failures, exit_status, run_missing
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.trace import Frozen, Trace
from logictrack_vllm.audit.trust import confirmed
from logictrack_vllm.cli.flags import positive, url
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import locked
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import EngineError

Json = dict[str, Any]

_CHAT, _AUDIT = "chat/completions", "logictrack/audit"
_DECIDED = ("True", "False")
_REWOUND = ("unsupported", "contradicted", "untranslatable")
_END_WITH = 'End your reply with "Answer: Yes", "Answer: No" or "Answer: Unknown".'
_POLICY_ROWS = {
    "or_sharc": 32,
    "conditionalqa": 32,
    "legalbench_diversity": 32,
    "vague_contracts": 16,
}


@dataclass(frozen=True)
class Probe:
    """One request. Its `group` is a column of the table, and `gold` what it is graded against."""

    id: str
    group: str
    body: Json
    gold: str = ""
    tier: str = ""
    route: str = _CHAT

    @property
    def key(self) -> str:
        return digest(self.id, json.dumps(self.body, sort_keys=True))


class KeptReply(Frozen):
    id: str
    key: str
    gold: str
    request: Json
    reply: Json


Replies = Sequence[tuple[Probe, Json]]


def fair_order(
    cases: Iterable[Probe], by: Sequence[str] = ("group", "gold", "tier")
) -> list[Probe]:
    """A seeded order, in which any prefix has close to its share of each stratum."""
    if not by:
        return sorted(cases, key=lambda case: digest(case.id))
    strata = defaultdict(list)
    for case in cases:
        strata[getattr(case, by[0])].append(case)
    placed = [
        ((rank + 0.5) / len(stratum), digest(case.id), case)
        for stratum in strata.values()
        for rank, case in enumerate(fair_order(stratum, by[1:]))
    ]
    return [case for *_, case in sorted(placed, key=lambda each: each[:2])]


def asking(message: str, **fields: object) -> Json:
    return {"messages": [{"role": "user", "content": message}], "temperature": 0, **fields}


def from_row(row: Row, args: argparse.Namespace) -> Probe:
    body = asking(row.message)
    if args.workload == "policies":
        body |= {"logictrack": True}
    elif args.workload == "plain":
        body = asking(f"{row.message}\n{_END_WITH}", logictrack=False)
        body |= {"max_tokens": args.max_tokens} if args.max_tokens else {}
    return Probe(row.id, row.benchmark, body, row.gold, row.tier or "")


def workload(args: argparse.Namespace) -> Iterator[Probe]:
    if args.workload == "planted":
        rows = {row.id: row for row in load("everyday", data=None)}
        for each in read_file(Path(__file__).with_name("planted.jsonl")):
            context, reasoning = rows[each["id"]].message, f"S1. From P1: {each['step']}"
            body = {"context": context, "method": "ledger", "reasoning": reasoning}
            yield Probe(each["id"], each["kind"], body, route=_AUDIT)
    elif args.workload in ("chat", "traps"):
        for each in read_file(args.file):
            key, message = str(each.get("id") or each.place), each.text("message")
            if args.workload == "chat":
                yield Probe(key, "chat", asking(message, max_tokens=1))
            else:
                field = {"rules": each["rules"]} if "rules" in each else True
                body = asking(message, logictrack=field)
                yield Probe(key, "traps", body, each.text("never_verified"))
    elif args.workload == "policies" or args.policies or args.data:
        for name, count in _POLICY_ROWS.items():
            cases = (from_row(row, args) for row in load(name, data=args.data))
            yield from fair_order(cases)[:count]
    else:
        for row in load("everyday", data=None, split=args.split):
            if row.gold in _DECIDED or not args.decided_only:
                yield from_row(row, args)


async def send(
    cases: Sequence[Probe], kept: Journal[KeptReply], args: argparse.Namespace
) -> Failures:
    async def ask(case: Probe) -> KeptReply:
        with failures("server"):
            reply = cast(Json, await client.post(case.route, body=case.body, cast_to=object))
            if args.workload != "plain" and "status" not in reply.get("logictrack", reply):
                raise EngineError("the reply has no trace: is this LogicTrack?", 502)
        return KeptReply(id=case.id, key=case.key, gold=case.gold, request=case.body, reply=reply)

    async with connect_to_server(args.url, timeout=None) as client:
        keyed = {case.key: case for case in cases}
        failed = await run_missing(ask, keyed, kept, args.concurrency, args.workload)
    return {f"row {keyed[key].id}": cause for key, cause in failed.items()}


def accuracy(name: str, answers: Sequence[tuple[Probe, str | None]]) -> Cells:
    decided = [(case, answer) for case, answer in answers if case.gold in _DECIDED]
    return {
        f"{name} right": Share.of(answer == case.gold for case, answer in answers),
        f"{name} right, of True and False rows": Share.of(a == case.gold for case, a in decided),
    }


def commitments(name: str, answers: Sequence[tuple[Probe, str | None]]) -> Cells:
    """For answers that may be withheld, as None."""
    decided = [(case, answer) for case, answer in answers if case.gold in _DECIDED]
    return {
        name: Share.of(answer is not None for _, answer in answers),
        f"{name} rightly, of True and False rows": Share.of(a == case.gold for case, a in decided),
        f"{name} wrongly": Share.of(a not in (None, case.gold) for case, a in answers),
        f"{name}, precision": Share.of(answer == case.gold for case, answer in answers if answer),
    }


def statuses(found: Iterable[str]) -> Cells:
    return {f"Status {status}": count for status, count in sorted(Counter(found).items())}


def verified(trace: Json) -> str | None:
    return trace.get("answer") if trace["status"] == "verified" else None


def answered(trace: Json) -> str | None:
    return "Inconsistent" if trace["status"] == "inconsistent" else trace.get("answer")


def plain_answer(reply: Json) -> str | None:
    found = AnswerReader(claim=True).final(reply["choices"][0]["message"]["content"] or "")
    return found.answer.value if found else None


async def confirmations(traces: Sequence[Json]) -> list[str | None]:
    with SolverPool(threads=1, timeout=10) as pool:
        return [await confirmed(pool, Trace.model_validate(trace)) for trace in traces]


def audited_counts(replies: Replies) -> Cells:
    traces = [(case, reply["logictrack"]) for case, reply in replies]
    shared = asyncio.run(confirmations([trace for _, trace in traces]))
    agreed, stated = [], []
    for (case, trace), answer in zip(traces, shared, strict=True):
        is_stated = trace.get("answer") == answer and trace["status"] in ("verified", "conditional")
        agreed.append((case, answer))
        stated.append((case, answer if is_stated else None))
    return {
        "Audited": Share.of(trace["status"] != "not_audited" for _, trace in traces),
        **commitments("Verified", [(case, verified(trace)) for case, trace in traces]),
        **commitments("Proved and confirmed", stated),
        **commitments("Solver and second opinion agree", agreed),
        **accuracy("Audited answer", [(case, answered(trace)) for case, trace in traces]),
        **accuracy("Second opinion", [(case, t.get("second_opinion")) for case, t in traces]),
        **statuses(trace["status"] for _, trace in traces),
    }


def plain_counts(replies: Replies) -> Cells:
    answers = [(case, plain_answer(reply)) for case, reply in replies]
    return {
        **accuracy("Plain answer", answers),
        **commitments("Says Yes or No", [(c, a if a in _DECIDED else None) for c, a in answers]),
        "No answer found": Share.of(answer is None for _, answer in answers),
    }


def planted_counts(replies: Replies) -> Cells:
    found = [trace["steps"][0]["status"] if trace["steps"] else "absent" for _, trace in replies]
    return {"Rewound": Share.of(status in _REWOUND for status in found), **statuses(found)}


def chat_counts(replies: Replies) -> Cells:
    return {"Taken over": Share.of(is_flagged("chat", *each) for each in replies)}


def trap_counts(replies: Replies) -> Cells:
    wrong = Share.of(is_flagged("traps", *each) for each in replies)
    return {"Verified wrongly": wrong, **statuses(r["logictrack"]["status"] for _, r in replies)}


def is_flagged(name: str, case: Probe, reply: Json) -> bool:
    """Whether the reply is one to read: a wrong verification, or a chat that was taken over."""
    if name == "chat":
        return bool(reply["logictrack"]["status"] != "not_audited")
    answer = verified(reply["logictrack"]) if name not in ("plain", "planted") else None
    return answer == case.gold if name == "traps" else answer not in (None, case.gold)


_WORKLOADS = {
    "everyday": (audited_counts, "the everyday problems, sent as typed"),
    "plain": (plain_counts, "unaudited replies to them or, with --policies, to the policy sets"),
    "planted": (planted_counts, "wrong steps planted in everyday problems"),
    "chat": (chat_counts, "messages that should not be audited"),
    "traps": (trap_counts, "problems with an answer that must never be verified"),
    "policies": (audited_counts, "public questions on real rules"),
}


def report(name: str, cases: Sequence[Probe], done: dict[str, Json]) -> RunReport:
    groups = {g: [c for c in cases if c.group == g] for g in sorted({c.group for c in cases})}
    if len(groups) > 1:
        groups["all graded"] = [case for case in cases if case.gold != DISPUTED]
    counts, meaning = _WORKLOADS[name]
    columns = {
        heading: {"Replied": Share.of(case.key in done for case in group)}
        | counts([(case, done[case.key]) for case in group if case.key in done])
        for heading, group in groups.items()
    }
    flagged: list[Cells] = []
    for case in cases:
        if case.key in done and is_flagged(name, case, done[case.key]):
            answer = verified(done[case.key]["logictrack"])
            label = "must never be" if name == "traps" else f"is labelled {case.gold}"
            fault = "taken over" if name == "chat" else f"verified {answer}, and {label}"
            flagged.append({"Set": case.group, "Row": case.id, "Fault": fault})
    sections = [Section("Counts", "", turned(columns)), Section("Replies to read", "", flagged)]
    return RunReport(name, {"Workload": meaning}, sections)


def arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="workload", required=True)
    for name, (_, meaning) in _WORKLOADS.items():
        command = commands.add_parser(name, help=meaning, description=meaning)
        command.set_defaults(data=None, policies=False)
        add = command.add_argument
        add("--url", type=url, default="http://127.0.0.1:8000", help="default: %(default)s")
        add("--model", help="the model to ask for, if the server needs its name")
        add("--out", type=Path, required=True, metavar="FOLDER", help="where replies are kept")
        add("--concurrency", type=positive, default=4, metavar="N", help="default: %(default)s")
        add("--limit", type=positive, metavar="N", help="a seeded, stratified sample")
        if name in ("everyday", "plain"):
            add("--split", choices=["test", "dev"], default="test")
            add("--decided-only", action="store_true", help="only the True and False rows")
        if name in ("policies", "plain"):
            add("--data", type=Path, help="the policy sets' folder (default: download them)")
        if name in ("chat", "traps"):
            add("file", type=Path)
        if name == "plain":
            add("--policies", action="store_true", help="as --data also does, ask the policy sets")
            add("--max-tokens", type=positive, metavar="N", help="default: the server's limit")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    args = arguments(argv)
    cases = fair_order(workload(args))[: args.limit]
    if args.model and args.workload != "planted":
        cases = [replace(case, body=case.body | {"model": args.model}) for case in cases]
    folder = Folder(args.out / args.workload)
    with locked(folder.path):
        kept = Journal(folder.path / "replies.jsonl", KeptReply).opened()
        failed = asyncio.run(send(cases, kept, args))
        print(folder.publish(report(args.workload, cases, {each.key: each.reply for each in kept})))
    return exit_status(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ValueError as error:
        sys.exit(str(error))
