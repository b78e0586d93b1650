"""A loop's plan, and the stages of a round. Each stage does only what its folder lacks."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Any, Literal, Self

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness import (
    WEIGHTS,
    Arm,
    Folder,
    Plan,
    Server,
    difference,
    end_with_parent,
    evaluate,
)
from logictrack_training.data import harvest, summary
from logictrack_training.examples import CONTROL, WITH_BACKTRACKS, write_sets
from logictrack_training.judging import Grades, HeldCase, HeldOut
from logictrack_training.memory import MemoryNeed
from logictrack_training.recipes import SftRecipe
from logictrack_training.sources import Rows, holds_traces, is_private
from logictrack_training.warm import solved
from logictrack_vllm.adapters.manifest import MANIFEST
from logictrack_vllm.adapters.rehearsal import Grade, Rehearsal
from logictrack_vllm.audit.trace import Frozen
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.files import read_record, write_record
from logictrack_vllm.search.streams import together

_TERMS = "loop.json"
_FIXED = ("warm_start", "rows", "validation", "seed")
_FREE = ("alias", "salted", "rounds", "concurrency")


class _Terms(Frozen):
    version: Literal[1] = 1
    terms: dict[str, Any]


@dataclass(frozen=True)
class LoopPlan:
    """`recipe_name` is the recipe as it was given. `terms` may not change within a folder."""

    out: Path
    names: tuple[str, ...]
    alias: str
    recipe_name: str
    recipe: SftRecipe
    warm_start: int | None
    start: Path | None
    traces: tuple[Path, ...]
    salted: bool
    rounds: int
    rows: int
    validation: int
    concurrency: int
    seed: int
    terms: dict[str, Any]

    @classmethod
    def of(cls, args: argparse.Namespace, recipe: SftRecipe) -> Self:
        names = [name for name in args.names if not holds_traces(Path(name))]
        traces = (*(Path(name) for name in args.names if name not in names), *(args.traces or ()))
        for path in filter(None, (args.start, *traces)):
            path.stat()  # Missed now, it would stop the loop only after the collection.
        start = args.start and args.start.resolve()
        terms = {name: getattr(args, name) for name in _FIXED} | recipe.model_dump()
        return cls(
            out=args.out.resolve(),
            names=tuple(names),
            recipe_name=args.recipe,
            recipe=recipe,
            start=start,
            traces=traces,
            terms=terms | {"names": names, "from": start and str(start)},
            **{name: getattr(args, name) for name in (*_FIXED, *_FREE)},
        )

    @property
    def trial_alias(self) -> str:
        return f"{self.alias}-candidate"

    @property
    def has_begun(self) -> bool:
        return (self.out / _TERMS).exists() and any(self.out.glob("round-*"))

    def claim_folder(self, weights: str | None = None) -> None:
        """Until a round has begun, the terms may still change. `weights` are the server's."""
        path, terms = self.out / _TERMS, self.terms | ({WEIGHTS: weights} if weights else {})
        earlier = read_record(_Terms, path).terms if self.has_begun else {}
        if change := difference(earlier, terms):
            raise ValueError(f"{self.out} holds another loop ({change}): give a new --out")
        write_record(_Terms(terms=earlier | terms), path)


@dataclass(frozen=True)
class Stages:
    """`base` is the model that the `server` runs."""

    plan: LoopPlan
    rows: Rows
    held_out: HeldOut
    server: Server
    base: str

    async def collect(self, number: int, model: str | None, out: Path) -> list[Path]:
        """The sources of a round's examples."""
        if rows := self.rows.of_round(number, self.plan.rows):
            await self._answer(rows, model, self.plan.seed + number, out)
        return [*([out] if rows else []), *self.plan.traces]

    async def build(self, sources: Sequence[Path], generated: int, out: Path) -> Path:
        if not (out / CONTROL).exists():
            guard = self.held_out.guard(self.rows.validation)
            found = harvest(sources, salted=self.plan.salted, is_held_out=guard)
            kept = found.trajectories + await solved(generated, self.plan.seed)
            print(summary(kept, found), file=sys.stderr)
            if not kept:
                raise ValueError(
                    "no trace gave an example, for the reasons above. "
                    "A model that verifies nothing needs --warm-start N, with a new --out"
                )
            write_sets(kept, out, private=any(map(is_private, sources)))
        return out / WITH_BACKTRACKS

    async def train(self, examples: Path, start: Path | None, out: Path) -> None:
        """In a process of its own, whose memory the server gets back when it ends."""
        if (out / MANIFEST).exists():
            return
        gpus = MemoryNeed.of(self.plan.recipe.on(self.base)).training_environment()
        command = [sys.executable, "-m", "logictrack_vllm", "train", "sft", examples, "--out", out]
        command += ["--recipe", self.plan.recipe_name, "--model", self.base]
        command += ["--seed", str(self.plan.seed), *(["--from", start] if start else [])]
        process = await asyncio.create_subprocess_exec(
            *map(str, command), env=os.environ | gpus, stdout=sys.stderr, preexec_fn=end_with_parent
        )
        if await process.wait() == -signal.SIGKILL:
            raise ValueError(
                "`train sft` was killed, as happens when memory runs out. Free some, and the same "
                "command goes on from the last checkpoint"
            )
        if process.returncode:
            raise ValueError("`train sft` failed, for the reason above")

    async def judge(self, model: str | None, out: Path) -> Grades:
        """On the validation rows, and on the log's held-out cases, of which nothing is kept."""
        server = await Server.at(self.server.client, model)
        grades: dict[object, Grade] = dict(enumerate(await self._rehearse(server.model)))
        if self.rows.validation:
            await self._answer(self.rows.validation, model, self.plan.seed, out)
            for each in Folder(out).results():
                grades[each.key] = Grade.of(each.trace, right=each.prediction == each.gold)
        return Grades(server.setup.model, grades)

    async def _rehearse(self, version: str | None) -> list[Grade]:
        adapters = AdapterClient(self.server.client)
        turns = asyncio.Semaphore(self.plan.concurrency)
        salt = token_hex(8)  # Or a client could tell from the KV cache what others had asked.

        async def grade(number: int, case: HeldCase) -> Grade:
            asked = {"model": version, "seed": self.plan.seed + number, "cache_salt": salt}
            async with turns:
                return await adapters.rehearse(Rehearsal(**dict(case), **asked))

        return await together(grade(*each) for each in enumerate(self.held_out.cases))

    async def _answer(self, rows: Sequence[Row], model: str | None, seed: int, out: Path) -> None:
        folder, url = Folder(out), str(self.server.client.base_url)
        plan = Plan(rows, [Arm.named("ledger")], "train", seed, self.plan.concurrency)
        with folder.writing():
            failures = await evaluate(plan, folder, [url], model)
        if failures:
            key, cause = next(iter(failures.items()))
            raise ValueError(
                f"{len(failures)} of the requests failed, such as row {key.row} of "
                f"{key.benchmark}: {cause}. The same command tries them again"
            )
