"""How a running server fares on ordinary English. docs/datasets.md describes the workloads.

Every reply is kept under --out, so the same command goes on where it stopped, and only prints once
all is done. Give each model and each version of the server an --out of its own.
"""

import argparse
import asyncio
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from logictrack_benchmarks.data import Row, digest, load, policies, read_file
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.flags import positive, url
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import locked
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import EngineError

Json = dict[str, Any]
Counts = dict[str, str]

_CHAT, _AUDIT = "chat/completions", "logictrack/audit"
_DECIDED = ("True", "False")
_REWOUND = ("unsupported", "contradicted", "untranslatable")
_END_WITH = 'End your reply with "Answer: Yes", "Answer: No" or "Answer: Unknown".'
_POLICY_ROWS = {
    policies.or_sharc: 32,
    policies.conditionalqa: 32,
    policies.legalbench_diversity: 32,
    policies.vague_contracts: 16,
}


@dataclass(frozen=True)
class Case:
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


Replies = Sequence[tuple[Case, Json]]


def fair_order(cases: Iterable[Case], by: Sequence[str] = ("group", "gold", "tier")) -> list[Case]:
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


def from_row(row: Row, args: argparse.Namespace) -> Case:
    body = asking(row.message)
    if args.workload == "policies":
        body |= {"logictrack": True}
    elif args.workload == "plain":
        body = asking(f"{row.message}\n{_END_WITH}", logictrack=False)
        body |= {"max_tokens": args.max_tokens} if args.max_tokens else {}
    return Case(row.id, row.benchmark, body, row.gold, row.tier or "")


def workload(args: argparse.Namespace) -> Iterator[Case]:
    if args.workload == "planted":
        rows = {row.id: row for row in load("everyday", data=None)}
        for each in read_file(Path(__file__).with_name("planted.jsonl")):
            context, reasoning = rows[each["id"]].message, f"S1. From P1: {each['step']}"
            body = {"context": context, "method": "ledger", "reasoning": reasoning}
            yield Case(each["id"], each["kind"], body, route=_AUDIT)
    elif args.workload in ("chat", "traps"):
        for each in read_file(args.file):
            key, message = str(each.get("id") or each.place), each.text("message")
            if args.workload == "chat":
                yield Case(key, "chat", asking(message, max_tokens=1))
            else:
                field = {"rules": each["rules"]} if "rules" in each else True
                body = asking(message, logictrack=field)
                yield Case(key, "traps", body, each.text("never_verified"))
    elif args.data:
        for read, count in _POLICY_ROWS.items():
            cases = (from_row(row, args) for row in read(args.data / read.__name__))
            yield from fair_order(cases)[:count]
    else:
        for row in load("everyday", data=None, split=args.split):
            if row.gold in _DECIDED or not args.decided_only:
                yield from_row(row, args)


def stored(path: Path) -> dict[str, Json]:
    """A last line with no end was cut short, and does not count."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return {record["key"]: record["reply"] for record in map(json.loads, lines)}


async def send(cases: Sequence[Case], path: Path, args: argparse.Namespace) -> None:
    """A request that fails leaves no line, so that the next run tries it again."""
    path.touch()  # noqa: ASYNC240
    os.truncate(path, path.read_bytes().rfind(b"\n") + 1)  # noqa: ASYNC240
    queue = iter(enumerate(cases, 1))

    async def work() -> None:
        for number, case in queue:
            outcome = "done"
            try:
                with failures("server"):
                    reply = cast(
                        Json, await client.post(case.route, body=case.body, cast_to=object)
                    )
                    if args.workload != "plain" and "status" not in reply.get("logictrack", reply):
                        raise EngineError("the reply has no trace: is this LogicTrack?", 502)
            except EngineError as error:
                outcome = f"failed: {error}"
            else:
                record = {"id": case.id, "key": case.key, "gold": case.gold, "request": case.body}
                with path.open("a", encoding="utf-8") as file:
                    file.write(f"{json.dumps(record | {'reply': reply})}\n")
            print(f"{number}/{len(cases)} {case.id} {outcome}", file=sys.stderr)

    async with connect_to_server(args.url, timeout=None) as client:
        await asyncio.gather(*(work() for _ in range(args.concurrency)))


def share(hits: Iterable[bool]) -> str:
    counted = list(hits)
    return f"{sum(counted)}/{len(counted)} ({sum(counted) / len(counted):.0%})" if counted else "-"


def accuracy(name: str, answers: Sequence[tuple[Case, str | None]]) -> Counts:
    decided = [(case, answer) for case, answer in answers if case.gold in _DECIDED]
    return {
        f"{name} right": share(answer == case.gold for case, answer in answers),
        f"{name} right, of True and False rows": share(a == case.gold for case, a in decided),
    }


def commitments(name: str, answers: Sequence[tuple[Case, str | None]]) -> Counts:
    """For answers that may be withheld, as None."""
    decided = [(case, answer) for case, answer in answers if case.gold in _DECIDED]
    return {
        name: share(answer is not None for _, answer in answers),
        f"{name} rightly, of True and False rows": share(a == case.gold for case, a in decided),
        f"{name} wrongly": share(a not in (None, case.gold) for case, a in answers),
        f"{name}, precision": share(answer == case.gold for case, answer in answers if answer),
    }


def statuses(found: Iterable[str]) -> Counts:
    return {f"Status {status}": str(count) for status, count in sorted(Counter(found).items())}


def verified(trace: Json) -> str | None:
    return trace.get("answer") if trace["status"] == "verified" else None


def answered(trace: Json) -> str | None:
    return "Inconsistent" if trace["status"] == "inconsistent" else trace.get("answer")


def plain_answer(reply: Json) -> str | None:
    found = AnswerReader(claim=True).final(reply["choices"][0]["message"]["content"] or "")
    return found.answer.value if found else None


async def confirmations(traces: Sequence[Json]) -> list[str | None]:
    # Here, so that the other workloads load none of the reader.
    from logictrack_vllm.audit.trust import confirmed

    with SolverPool(threads=1, timeout=10) as pool:
        return [await confirmed(pool, Trace.model_validate(trace)) for trace in traces]


def audited_counts(replies: Replies) -> Counts:
    traces = [(case, reply["logictrack"]) for case, reply in replies]
    shared = asyncio.run(confirmations([trace for _, trace in traces]))
    confirmed, stated = [], []
    for (case, trace), answer in zip(traces, shared, strict=True):
        is_stated = trace.get("answer") == answer and trace["status"] in ("verified", "conditional")
        confirmed.append((case, answer))
        stated.append((case, answer if is_stated else None))
    return {
        "Audited": share(trace["status"] != "not_audited" for _, trace in traces),
        **commitments("Verified", [(case, verified(trace)) for case, trace in traces]),
        **commitments("Proved and confirmed", stated),
        **commitments("Solver and second opinion agree", confirmed),
        **accuracy("Audited answer", [(case, answered(trace)) for case, trace in traces]),
        **accuracy("Second opinion", [(case, t.get("second_opinion")) for case, t in traces]),
        **statuses(trace["status"] for _, trace in traces),
    }


def plain_counts(replies: Replies) -> Counts:
    answers = [(case, plain_answer(reply)) for case, reply in replies]
    return {
        **accuracy("Plain answer", answers),
        **commitments("Says Yes or No", [(c, a if a in _DECIDED else None) for c, a in answers]),
        "No answer found": share(answer is None for _, answer in answers),
    }


def planted_counts(replies: Replies) -> Counts:
    found = [trace["steps"][0]["status"] if trace["steps"] else "absent" for _, trace in replies]
    return {"Rewound": share(status in _REWOUND for status in found), **statuses(found)}


def chat_counts(replies: Replies) -> Counts:
    return {"Taken over": share(is_flagged("chat", *each) for each in replies)}


def trap_counts(replies: Replies) -> Counts:
    wrong = share(is_flagged("traps", *each) for each in replies)
    return {"Verified wrongly": wrong, **statuses(r["logictrack"]["status"] for _, r in replies)}


def is_flagged(name: str, case: Case, reply: Json) -> bool:
    """Whether the reply is one to read: a wrong verification, or a chat that was taken over."""
    if name == "chat":
        return bool(reply["logictrack"]["status"] != "not_audited")
    answer = verified(reply["logictrack"]) if name not in ("plain", "planted") else None
    return answer == case.gold if name == "traps" else answer not in (None, case.gold)


_WORKLOADS = {
    "everyday": (audited_counts, "the everyday problems, sent as typed"),
    "plain": (plain_counts, "unaudited replies to them or, with --data, to the policy sets"),
    "planted": (planted_counts, "wrong steps planted in everyday problems"),
    "chat": (chat_counts, "messages that should not be audited"),
    "traps": (trap_counts, "problems with an answer that must never be verified"),
    "policies": (audited_counts, "public questions on real rules"),
}


def report(name: str, cases: Sequence[Case], done: dict[str, Json]) -> Iterator[str]:
    groups = {g: [c for c in cases if c.group == g] for g in sorted({c.group for c in cases})}
    if len(groups) > 1:
        groups["all graded"] = [case for case in cases if case.gold != policies.DISPUTED]
    columns = [
        {"Replied": share(case.key in done for case in group)}
        | _WORKLOADS[name][0]([(case, done[case.key]) for case in group if case.key in done])
        for group in groups.values()
    ]
    yield f"| | {' | '.join(groups)} |\n|{' --- |' * (len(groups) + 1)}"
    for line in dict.fromkeys(line for column in columns for line in column):
        yield f"| {line} | {' | '.join(column.get(line, '0') for column in columns)} |"
    for case in cases:
        if case.key in done and is_flagged(name, case, done[case.key]):
            answer = verified(done[case.key]["logictrack"])
            label = "must never be" if name == "traps" else f"is labelled {case.gold}"
            fault = "taken over" if name == "chat" else f"verified {answer}, and {label}"
            yield f"{case.group} {case.id}: {fault}"


def arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="workload", required=True)
    for name, (_, meaning) in _WORKLOADS.items():
        command = commands.add_parser(name, help=meaning, description=meaning)
        command.set_defaults(data=None)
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
            add("--data", type=Path, required=name == "policies", help="the policy sets' folder")
        if name in ("chat", "traps"):
            add("file", type=Path)
        if name == "plain":
            add("--max-tokens", type=positive, metavar="N", help="default: the server's limit")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    args = arguments(argv)
    cases = fair_order(workload(args))[: args.limit]
    if args.model and args.workload != "planted":
        cases = [replace(case, body=case.body | {"model": args.model}) for case in cases]
    path = args.out / args.workload / "replies.jsonl"
    done = stored(path)
    if pending := [case for case in cases if case.key not in done]:
        with locked(path.parent):
            asyncio.run(send(pending, path, args))
        done = stored(path)
    print(*report(args.workload, cases, done), sep="\n")
    return int(any(case.key not in done for case in cases))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ValueError as error:
        sys.exit(str(error))
