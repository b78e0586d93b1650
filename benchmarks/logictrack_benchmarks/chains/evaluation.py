"""Auditing sets of chains, and keeping each audit."""

import argparse
import asyncio
import json
import sys

from logictrack_benchmarks.chains.scores import scores, table
from logictrack_benchmarks.chains.sets import Written
from logictrack_vllm.api import Audit, ChainRequest, chain_auditor
from logictrack_vllm.cli.flags import given_settings


async def evaluate(args: argparse.Namespace, sets: dict[str, list[Written]]) -> str:
    """Returns the table."""
    columns = {}
    where = args.url, args.model, given_settings(args), args.vllm_flags
    async with chain_auditor(*where, args.concurrency) as audit:
        for name, chains in sets.items():
            print(f"{name}: {len(chains)} chains", file=sys.stderr)
            audits = await asyncio.gather(*(audit(_request(each, args.reflect)) for each in chains))
            audited = list(zip(chains, audits, strict=True))
            lines = "".join(f"{_line(*each)}\n" for each in audited)
            (args.out / f"{name}-{args.split}.jsonl").write_text(lines, encoding="utf-8")
            columns[name] = scores(audited)
    return table(columns)


def _request(chain: Written, reflect: bool) -> ChainRequest:
    asked = {"messages": chain.row.messages, "reasoning": chain.reasoning, "reflect": reflect}
    return ChainRequest.model_validate(asked | chain.row.given)


def _line(chain: Written, audit: Audit) -> str:
    known = {"id": chain.row.id, "sample": chain.sample, "gold": chain.row.gold}
    return json.dumps(known | {"mistake": chain.mistake} | audit.model_dump(mode="json"))
