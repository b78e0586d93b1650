"""What the logits hook does to retries, against no hook and against vLLM's `bad_words`.

The arms answer the same rows with the same seeds. Solver hints are off, so that a retry is the
model's own. Other flags go to vLLM.
"""

import argparse
import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, closing
from copy import copy
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, cast

from logictrack_benchmarks.accuracy.metrics import Estimate
from logictrack_benchmarks.data import load
from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.problem import Problem, Statement
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.cli.flags import add_settings, given_settings, read_settings
from logictrack_vllm.engines.local import LocalConversation, LocalEngine
from logictrack_vllm.engines.standalone import local_roles
from logictrack_vllm.search.engine import Engine, Piece, Prefill, Reply
from logictrack_vllm.search.events import Finished
from logictrack_vllm.search.service import Job, Roles, Service

ARMS = "No hook", "`bad_words`", "Hook"


@dataclass
class Unhooked:
    """A reasoner that never asks for the hook. It may ban the last word of refuted conclusions."""

    inner: Any
    bans: bool

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    async def open(self, *args: Any, **kwargs: Any) -> "Unhooked":
        return Unhooked(await self.inner.open(*args, **kwargs), self.bans)

    async def generate(
        self, reply: Reply, *, avoid: Sequence[Reply] | None, **options: Any
    ) -> AsyncGenerator[Prefill | Piece]:
        conversation: LocalConversation = copy(self.inner)
        lines = ("".join(piece.text for piece in each) for each in avoid or ())
        words = [line.partition(": ")[2].rstrip(".\n") for line in lines]
        conversation._request = conversation._request.model_copy(update={"bad_words": words})
        async with aclosing(conversation.generate(reply, **options)) as stream:
            async for item in stream:
                # The search passes on only those lines that have odds.
                yield replace(item, odds={0: 0}) if self.bans and isinstance(item, Piece) else item


def retries(trace: Trace) -> Iterator[tuple[bool, bool]]:
    """For each step that follows a rewound one: whether it repeats any, and whether it passed."""
    rewound = (each for each in trace.rejected if each.kind == "step" and each.rewound)
    for position, group in groupby(rewound, lambda each: each.position):
        attempts: list[Step | Rejected] = [*group, *trace.steps[position - 1 : position]]
        # A forced step is one of the attempts, taken out of its place: the first, in a tie.
        attempts.sort(key=lambda each: not (isinstance(each, Step) and each.forced))
        said = []
        for earlier, retry in pairwise(attempts):
            said += [(earlier.text, earlier.open)] * (earlier.status is not StepStatus.LEAP)
            yield (retry.text, retry.open) in said, retry.status.proved


async def answer(service: Service, roles: Roles, row: Row, seed: int) -> Counter[str]:
    assert row.premises and row.claim, "this needs a benchmark whose rows have claims"
    problem = Problem(tuple(map(Statement, row.premises)), Statement(row.claim))
    run = await service.prepare(Job(problem, service.settings, row.instruction, seed=seed), roles)
    async with run.events() as events:
        (trace,) = [event.trace async for _, event in events if isinstance(event, Finished)]
    tally = Counter(
        right=row.labels.get(trace.answer or "") == row.gold,
        verified=trace.status == "verified",
        tokens=run.usage.kept + run.usage.discarded,
    )
    for repeats, passed in retries(trace):
        tally.update(retries=1, repeats=repeats, passed=passed)
    return tally


def share(count: int, total: int) -> str:
    each = Estimate.of([index < count for index in range(total)])
    return f"{100 * each.mean:.0f} ({100 * each.low:.0f}–{100 * each.high:.0f})"


async def main(args: argparse.Namespace, flags: list[str]) -> None:
    settings = read_settings({"hook": "true", "hints": "false"} | given_settings(args))
    rows = load(args.benchmark, data=args.data)[: args.limit]
    print("| Arm | Retries | Repeats | Retries that pass | Right | Verified | Tokens a row |")
    print("| --- " * 7 + "|")
    async with local_roles(settings, args.model, flags) as roles:
        local = cast(LocalEngine, roles.reasoner)
        reasoners = Unhooked(local, bans=False), Unhooked(local, bans=True), local
        with closing(Service(settings)) as service:
            for arm, reasoner in zip(ARMS, reasoners, strict=True):
                own = replace(roles, reasoner=cast(Engine, reasoner))
                answers = (answer(service, own, row, seed) for seed, row in enumerate(rows))
                tally = sum(await asyncio.gather(*answers), Counter[str]())
                shares = [share(tally[name], len(rows)) for name in ("right", "verified")]
                passed, tokens = share(tally["passed"], tally["retries"]), tally["tokens"]
                cells = arm, tally["retries"], tally["repeats"], passed, *shares
                print("|", *(f"{cell} |" for cell in (*cells, tokens // len(rows))), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("benchmark")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int, help="rows, which all run at once")
    add_settings(parser)
    asyncio.run(main(*parser.parse_known_args()))
