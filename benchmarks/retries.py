"""What the logits hook does to retries, against no hook and against vLLM's `bad_words`.

The arms answer the same rows with the same seeds. Solver hints are off unless `--hints true` is
given, so that a retry is the model's own. Other flags go to vLLM.
"""

import argparse
import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, closing
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, cast

from logictrack_benchmarks.data import Row, load
from logictrack_benchmarks.harness import Cells, Estimate, markdown_table
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.cli.flags import add_settings, given_settings
from logictrack_vllm.engines.cast import local_roles
from logictrack_vllm.engines.local import LocalConversation
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.search.engine import Engine, Piece, Prefill, Reply
from logictrack_vllm.search.events import Finished
from logictrack_vllm.search.roles import Roles
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import read_settings

ARMS = NO_HOOK, BAD_WORDS, HOOK = "No hook", "`bad_words`", "Hook"
CONCURRENCY = 16


@dataclass
class Reasoner:
    """Stands for the local engine and its conversations, and keeps lines out in the arm's way."""

    inner: Any
    arm: str
    ruled_out: set[tuple[object, Reply, Reply]] = field(default_factory=set)
    """Each line that a submission had to avoid, with its conversation and the reply before it."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    async def open(self, *args: Any, **kwargs: Any) -> "Reasoner":
        return replace(self, inner=await self.inner.open(*args, **kwargs))

    async def generate(
        self, reply: Reply, *, avoid: Sequence[Reply] | None, **options: Any
    ) -> AsyncGenerator[Prefill | Piece]:
        conversation: LocalConversation = copy(self.inner)
        self.ruled_out.update((self.inner, reply, line) for line in avoid or ())
        if self.arm == HOOK:
            options["avoid"] = avoid
        elif self.arm == BAD_WORDS:
            # Without its full stop, so that the token which is banned is a word.
            words = ["".join(piece.text for piece in each).rstrip(".\n") for each in avoid or ()]
            conversation._request = conversation._request.model_copy(update={"bad_words": words})
        async with aclosing(conversation.generate(reply, **options)) as stream:
            async for item in stream:
                # The search passes on only those lines that have odds.
                weighed = self.arm == BAD_WORDS and isinstance(item, Piece)
                yield replace(cast(Piece, item), odds={0: 0}) if weighed else item


def retries(trace: Trace) -> Iterator[tuple[bool, bool]]:
    """For each retry of a step: whether it repeats a refuted one, and whether it passed."""
    rewound = (each for each in trace.rejected if each.kind == "step" and each.rewound)
    for position, group in groupby(rewound, lambda each: each.position):
        attempts: list[Step | Rejected] = [*group, *trace.steps[position - 1 : position]]
        # A forced step is one of the attempts, taken out of its place: the first, in a tie.
        attempts.sort(key=lambda each: not (isinstance(each, Step) and each.forced))
        said: list[tuple[str, bool]] = []
        for earlier, retry in pairwise(attempts):
            said += [(earlier.text, earlier.open)] * (earlier.status is not StepStatus.LEAP)
            yield (retry.text, retry.open) in said, retry.status.proved
        if position > len(trace.steps):  # The last retry was an answer, and no step.
            yield False, False


async def answer(service: Service, roles: Roles, row: Row, seed: int) -> Counter[str]:
    assert row.premises and row.claim, "this needs a benchmark whose rows have claims"
    problem = Problem(tuple(map(Statement, row.premises)), Statement(row.claim))
    run = await service.prepare(Job(problem, service.settings, row.instruction, seed=seed), roles)
    async with run.events() as events:
        (trace,) = [event.trace async for _, event in events if isinstance(event, Finished)]
    tally = Counter(
        right=row.labels.get(trace.answer or "") == row.gold,
        verified=trace.status == "verified",
        unfinished=trace.budget is not None,
        tokens=run.usage.kept + run.usage.discarded,
    )
    for repeats, passed in retries(trace):
        tally.update(retries=1, repeats=repeats, passed=passed)
    return tally


async def measure(service: Service, roles: Roles, rows: list[Row], arm: str) -> Cells:
    reasoner = Reasoner(roles.reasoner, arm)
    reasoner.request.cache_salt = arm
    roles = replace(roles, reasoner=cast(Engine, reasoner))
    slots = asyncio.Semaphore(CONCURRENCY)

    async def in_turn(seed: int) -> Counter[str]:
        async with slots:
            return await answer(service, roles, rows[seed], seed)

    start = time.perf_counter()
    tally = sum(await asyncio.gather(*map(in_turn, range(len(rows)))), Counter[str]())
    seconds = time.perf_counter() - start
    return {
        "Arm": arm,
        "Retries": tally["retries"],
        "Repeats": tally["repeats"],
        "Lines ruled out": 0 if arm == NO_HOOK else len(reasoner.ruled_out),
        "Retries that pass": share(tally["passed"], tally["retries"]),
        **{name.title(): share(tally[name], len(rows)) for name in ("right", "verified")},
        "Out of budget": tally["unfinished"],
        "Tokens a row": tally["tokens"] // len(rows),
        "Verified a second": f"{tally['verified'] / seconds:.2f}",
    }


def share(count: int, total: int) -> str:
    if not total:
        return "–"
    each = Estimate.of([index < count for index in range(total)])
    return f"{100 * each.mean:.0f} ({100 * each.low:.0f}–{100 * each.high:.0f})"


async def main(args: argparse.Namespace, flags: list[str]) -> None:
    fixed = {"hook": "true", "hints": "false", "time_budget": "86400"}
    rows = load(args.benchmark, data=args.data)[: args.limit]
    fixed |= {"reading": "literal"} if rows[0].is_literal else {}
    settings = read_settings(fixed | given_settings(args))
    async with local_roles(settings, args.model, flags) as roles:
        with closing(Service(settings)) as service:
            print(markdown_table([await measure(service, roles, rows, arm) for arm in ARMS]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("benchmark")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int, help="rows")
    add_settings(parser)
    asyncio.run(main(*parser.parse_known_args()))
