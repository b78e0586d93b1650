"""Samples for each row, drawn and scored once. A run that stops loses only the rows in hand."""

import asyncio
import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness import predicted
from logictrack_training.preference.sampler import Sampler
from logictrack_training.preference.samples import Group, Sample
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.cli.terminal import printable
from logictrack_vllm.files import read_record, write_record
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.rewards import ChainScore, LogicReward, problem_in
from logictrack_vllm.search.streams import together


@dataclass(frozen=True)
class Collection:
    """`scoring` is what `reward` was made with. A change to it calls for new samples."""

    sampler: Sampler
    reward: LogicReward
    scoring: dict[str, object]
    folder: Path

    async def groups(self, rows: Sequence[Row], concurrency: int) -> list[Group]:
        self.folder.mkdir(exist_ok=True)
        turns = asyncio.Semaphore(concurrency)
        found = await together(self._kept(row, turns) for row in rows)
        return [group for group in found if group]

    async def _kept(self, row: Row, turns: asyncio.Semaphore) -> Group | None:
        path = self.folder / f"{self._digest(row)}.json"
        async with turns:
            if not path.exists():
                name = f"row {row.id} of {row.benchmark}"
                try:
                    write_record(await self._group(row), path)
                except ProblemError as error:
                    print(printable(f"Left out {name}: {error}"), file=sys.stderr)
                    return None
                print(printable(f"Scored {name}"), file=sys.stderr)
        return read_record(Group, path)

    async def _group(self, row: Row) -> Group:
        problem = problem_in({"prompt": row.messages, **row.given})
        known = len(row.right) == 1 and not self.scoring["label_free"]
        rollouts = await self.sampler.draw(problem, row.right[0] if known else None)
        scored = zip(rollouts, await self.reward.score(rollouts), strict=True)
        return Group(
            benchmark=row.benchmark,
            row=row.id,
            prompt=TrainedFormat().briefing(problem, ""),
            samples=tuple(_sample(row, rollout.text, chain) for rollout, chain in scored),
        )

    def _digest(self, row: Row) -> str:
        """Of all that shapes the samples and their scores. The ranking is not part of it."""
        sampler = self.sampler
        terms = (
            sampler.server.setup.terms,
            asdict(sampler.draws),
            repr(sampler.format),
            self.scoring,
        )
        asked = row.benchmark, row.id, row.messages, row.given, row.gold
        return hashlib.sha256(json.dumps([terms, asked], sort_keys=True).encode()).hexdigest()[:24]


def _sample(row: Row, text: str, chain: ChainScore) -> Sample:
    if chain.trace is None:
        # An outage says nothing of this row, so it must not be kept as its result.
        raise ModelError(f"{chain.fault}. The same command goes on from here")
    outcome = float(predicted(row, chain.trace, text) == row.gold) if row.gold else None
    return Sample.of(text, replace(chain, outcome=outcome))
