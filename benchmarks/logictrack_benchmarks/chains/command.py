"""Audit published chains that other models wrote, and report pass rate, precision and VCAR. With
no --url, flags that are not listed here go to vLLM."""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from logictrack_benchmarks.chains.scores import scores, table
from logictrack_benchmarks.chains.sets import SETS, Written, load
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.cli.auditors import ChainAuditor, chain_auditor
from logictrack_vllm.cli.flags import add_auditor, given_settings, positive
from logictrack_vllm.server.chain_request import ChainRequest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="+", choices=SETS, metavar="SET", help=", ".join(SETS))
    add("--data", type=Path, required=True, metavar="FOLDER", help="the publishers' files")
    add("--split", choices=["test", "dev"], default="test")
    add("--problems", type=positive, metavar="N", help="of each set (default: all)")
    add("--samples", type=positive, default=1, metavar="N", help="chains a problem (default: 1)")
    add(
        "--out",
        type=Path,
        default=Path("runs/eval-audit"),
        metavar="FOLDER",
        help="for each set's audits, as JSON lines (default: %(default)s)",
    )
    add_auditor(parser)


def run(args: argparse.Namespace) -> int:
    chosen = args.data, args.split, args.problems, args.samples
    sets = {name: load(name, *chosen) for name in args.names}
    args.out.mkdir(parents=True, exist_ok=True)
    print(table(asyncio.run(_evaluate(args, sets))))
    return 0


async def _evaluate(
    args: argparse.Namespace, sets: dict[str, list[Written]]
) -> dict[str, dict[str, str]]:
    columns = {}
    async with chain_auditor(args.url, args.model, given_settings(args), args.vllm_flags) as audit:
        for name, chains in sets.items():
            print(f"{name}: {len(chains)} chains", file=sys.stderr)
            audited = list(zip(chains, await _audit_all(audit, chains, args), strict=True))
            lines = "".join(f"{_line(*each)}\n" for each in audited)
            (args.out / f"{name}-{args.split}.jsonl").write_text(lines, encoding="utf-8")
            columns[name] = scores(audited)
    return columns


async def _audit_all(
    audit: ChainAuditor, chains: list[Written], args: argparse.Namespace
) -> list[Audit]:
    slots = asyncio.Semaphore(args.concurrency)

    async def one(chain: Written) -> Audit:
        asked = {"messages": chain.row.messages, "reasoning": chain.reasoning, **chain.row.given}
        async with slots:
            return await audit(ChainRequest.model_validate(asked | {"reflect": args.reflect}))

    return await asyncio.gather(*map(one, chains))


def _line(chain: Written, audit: Audit) -> str:
    known = {"id": chain.row.id, "sample": chain.sample, "gold": chain.row.gold}
    return json.dumps(known | {"mistake": chain.mistake} | audit.model_dump(mode="json"))
