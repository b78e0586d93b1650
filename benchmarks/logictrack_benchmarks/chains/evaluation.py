"""Auditing sets of chains, and keeping each audit."""

import argparse
import asyncio
import json
import sys

from logictrack_benchmarks.chains.scores import scores, table
from logictrack_benchmarks.chains.sets import Written
from logictrack_vllm.api import Audit, ChainRequest, Unaudited, attempt, chain_auditor
from logictrack_vllm.cli.flags import given_settings


async def evaluate(args: argparse.Namespace, sets: dict[str, list[Written]]) -> str:
    """Returns the table. Rates would mislead if a chain has no audit, so that raises at the end."""
    columns, errors = {}, list[str]()
    where = args.url, args.model, given_settings(args), args.vllm_flags
    async with chain_auditor(*where, args.concurrency) as audit:
        for name, chains in sets.items():
            print(f"{name}: {len(chains)} chains", file=sys.stderr)
            requests = (_request(each, args.reflect, args.reading) for each in chains)
            results = await asyncio.gather(*(attempt(audit, each) for each in requests))
            audited = [(c, r) for c, r in zip(chains, results, strict=True) if isinstance(r, Audit)]
            errors += [each.error for each in results if isinstance(each, Unaudited)]
            lines = "".join(f"{_line(*each)}\n" for each in audited)
            (args.out / f"{name}-{args.split}.jsonl").write_text(lines, encoding="utf-8")
            columns[name] = scores(audited)
    if errors:
        raise ValueError(f"{len(errors)} not audited, and the rest are in {args.out}: {errors[0]}")
    return table(columns)


def _request(chain: Written, reflect: bool, reading: str | None) -> ChainRequest:
    """The flag's `reading` outranks the row's."""
    asked = {"messages": chain.row.messages, "reasoning": chain.reasoning, "reflect": reflect}
    return ChainRequest.model_validate(
        asked | chain.row.given | ({"reading": reading} if reading else {})
    )


def _line(chain: Written, audit: Audit) -> str:
    known = {"id": chain.row.id, "sample": chain.sample, "gold": chain.row.gold}
    return json.dumps(known | {"mistake": chain.mistake} | audit.model_dump(mode="json"))
