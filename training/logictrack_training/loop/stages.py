"""The stages of a round. Each keeps its work in a folder, and does only what that lacks."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from logictrack_benchmarks.accuracy import evaluation
from logictrack_benchmarks.accuracy.arms import Arm
from logictrack_benchmarks.accuracy.folder import Folder
from logictrack_benchmarks.accuracy.serving import end_with_parent
from logictrack_benchmarks.row import Row
from logictrack_training.loop.outcome import Standing
from logictrack_training.loop.plan import Plan
from logictrack_training.reasoner.dataset import CONTROL, WITH_BACKTRACKS
from logictrack_vllm.engines.manifest import MANIFEST


@dataclass(frozen=True)
class Stages:
    """`base` is the model that the server at `url` runs."""

    plan: Plan
    url: str
    base: str

    async def judge(self, rows: Sequence[Row], model: str | None, out: Path) -> Standing:
        await self.collect(rows, model, self.plan.seed, out)
        return Standing.of(Folder(out).results())

    async def collect(self, rows: Sequence[Row], model: str | None, seed: int, out: Path) -> None:
        folder = Folder(out)
        plan = evaluation.Plan(rows, [Arm.named("ledger")], "train", seed, self.plan.concurrency)
        with folder.writing():
            failures = await evaluation.evaluate(plan, folder, [self.url], model)
        if failures:
            key, cause = next(iter(failures.items()))
            raise ValueError(
                f"{len(failures)} of the requests failed, such as row {key.row} of "
                f"{key.benchmark}: {cause}. The same command tries them again"
            )

    async def build(self, sources: Sequence[object], out: Path) -> Path:
        if not (out / CONTROL).exists():
            try:
                await _train("data", *sources, "--seed", self.plan.seed, "--out", out)
            except ValueError as error:
                advice = "A model that verifies nothing needs --warm-start N, with a new --out"
                raise ValueError(f"{error}. {advice}") from None
        return out / WITH_BACKTRACKS

    async def train(self, examples: Path, start: Path | None, out: Path) -> None:
        if (out / MANIFEST).exists():
            return
        flags = ["--recipe", self.plan.recipe_name, "--model", self.base, "--seed", self.plan.seed]
        flags += ["--from", start] if start else []
        await _train("sft", examples, *flags, "--out", out, devices=torch.cuda.device_count())


async def _train(action: str, *flags: object, devices: int = 1) -> None:
    """In a process of its own, whose memory the server gets back when it ends."""
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", f"--num_processes={devices}"]
    command = [*(launch if devices > 1 else ()), "-m", "logictrack_vllm", "train", action, *flags]
    process = await asyncio.create_subprocess_exec(
        sys.executable, *map(str, command), stdout=sys.stderr, preexec_fn=end_with_parent
    )
    if await process.wait():
        raise ValueError(f"`train {action}` failed, for the reason above")
