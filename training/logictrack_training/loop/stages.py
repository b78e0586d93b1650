"""The stages of a round. Each keeps its work in a folder, and does only what that lacks."""

import asyncio
import signal
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex

import torch

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness import Arm, Folder, Server, end_with_parent, evaluation
from logictrack_training.loop.held_out import Case, HeldOut
from logictrack_training.loop.outcome import Grades
from logictrack_training.loop.plan import Plan
from logictrack_training.loop.rows import Rows
from logictrack_training.reasoner import dataset
from logictrack_training.reasoner.harvest import harvest
from logictrack_training.reasoner.sources import is_private
from logictrack_training.reasoner.summary import summary
from logictrack_training.reasoner.warm.proofs import solved
from logictrack_vllm.adapters.manifest import MANIFEST
from logictrack_vllm.adapters.rehearsal import Grade, Rehearsal
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.search.streams import together


@dataclass(frozen=True)
class Stages:
    """`base` is the model that the `server` runs."""

    plan: Plan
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
        if not (out / dataset.CONTROL).exists():
            guard = self.held_out.guard(self.rows.validation)
            found = harvest(sources, salted=self.plan.salted, is_held_out=guard)
            kept = found.trajectories + await solved(generated, self.plan.seed)
            print(summary(kept, found), file=sys.stderr)
            if not kept:
                raise ValueError(
                    "no trace gave an example, for the reasons above. "
                    "A model that verifies nothing needs --warm-start N, with a new --out"
                )
            dataset.write(kept, out, private=any(map(is_private, sources)))
        return out / dataset.WITH_BACKTRACKS

    async def train(self, examples: Path, start: Path | None, out: Path) -> None:
        """In a process of its own, whose memory the server gets back when it ends."""
        if (out / MANIFEST).exists():
            return
        command: list[object] = []
        if (devices := torch.cuda.device_count()) > 1:
            command += ["-m", "accelerate.commands.launch", "--multi_gpu"]
            command += [f"--num_processes={devices}"]
        command += ["-m", "logictrack_vllm", "train", "sft", examples, "--out", out]
        command += ["--recipe", self.plan.recipe_name, "--model", self.base]
        command += ["--seed", self.plan.seed, *(["--from", start] if start else [])]
        process = await asyncio.create_subprocess_exec(
            sys.executable, *map(str, command), stdout=sys.stderr, preexec_fn=end_with_parent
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
        adapters, turns = (
            AdapterClient(self.server.client),
            asyncio.Semaphore(self.plan.concurrency),
        )
        salt = token_hex(8)  # Or a client could tell from the KV cache what others had asked.

        async def grade(number: int, case: Case) -> Grade:
            asked = {"model": version, "seed": self.plan.seed + number, "cache_salt": salt}
            async with turns:
                return await adapters.rehearse(Rehearsal(**dict(case), **asked))

        return await together(grade(*each) for each in enumerate(self.held_out.cases))

    async def _answer(self, rows: Sequence[Row], model: str | None, seed: int, out: Path) -> None:
        folder, url = Folder(out), str(self.server.client.base_url)
        plan = evaluation.Plan(rows, [Arm.named("ledger")], "train", seed, self.plan.concurrency)
        with folder.writing():
            failures = await evaluation.evaluate(plan, folder, [url], model)
        if failures:
            key, cause = next(iter(failures.items()))
            raise ValueError(
                f"{len(failures)} of the requests failed, such as row {key.row} of "
                f"{key.benchmark}: {cause}. The same command tries them again"
            )
