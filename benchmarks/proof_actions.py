"""Whether proof actions made from ProverQA's gold chains pass, and damaged ones fail rightly."""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from logictrack_benchmarks.data import Row, load
from logictrack_benchmarks.gold import DAMAGES, Spoiler, VagueChain, gold_proof
from logictrack_benchmarks.harness import Cells, markdown_table
from logictrack_vllm.audit.actions.proofs import first_fault
from logictrack_vllm.audit.actions.records import Proof
from logictrack_vllm.logic.pool import SolverPool

Json = dict[str, Any]


def gold_proofs(rows: list[Row]) -> list[Json]:
    proofs = []
    for row in rows:
        try:
            proofs.append(gold_proof(row))
        except VagueChain as error:
            print(f"{row.id} is left out: {error}")
    return proofs


async def passing(pool: SolverPool, proofs: list[Json]) -> list[Json]:
    passed = []
    for proof in proofs:
        if found := await first_fault(pool, Proof.model_validate(proof)):
            index, fault = found
            print(f"{proof['id']} fails {fault.check}: {fault.reason}: {proof['actions'][index]}")
        else:
            passed.append(proof)
    return passed


async def caught(pool: SolverPool, damage: Spoiler, proofs: list[Json], seed: int) -> Cells:
    chance, fates = Random(seed), Counter[str]()
    for damaged, place in filter(None, (damage.done_to(proof, chance) for proof in proofs)):
        found = await first_fault(pool, Proof.model_validate(damaged))
        right = found and (found[0], found[1].check) == (place, damage.check)
        fates["Caught there" if right else "Elsewhere" if found else "Passed"] += 1
    counts = {fate: fates[fate] for fate in ("Caught there", "Elsewhere", "Passed")}
    return {"Damage": damage.name, "Check": damage.check, "Proofs": fates.total(), **counts}


async def main(args: argparse.Namespace) -> None:
    rows = load("proverqa", data=args.data, split=args.split)[: args.limit]
    proofs = gold_proofs(rows)
    if args.out:
        args.out.write_text("".join(f"{json.dumps(each)}\n" for each in proofs), encoding="utf-8")
    with SolverPool(threads=1, timeout=30) as pool:
        good = await passing(pool, proofs)
        actions = sum(len(proof["actions"]) for proof in good)
        print(f"\n{len(rows)} rows, {len(proofs)} proofs, {len(good)} pass ({actions} actions)\n")
        print(markdown_table([await caught(pool, each, good, args.seed) for each in DAMAGES]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="ProverQA's files (default: download them)")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--limit", type=int, help="rows (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for the action that is damaged")
    parser.add_argument("--out", type=Path, help="write the proofs there, for `logictrack actions`")
    asyncio.run(main(parser.parse_args()))
