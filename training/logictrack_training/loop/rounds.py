"""The loop itself. Round 0 is the warm start."""

import os
import sys
from pathlib import Path

from openai import AsyncOpenAI

from logictrack_training.loop import memory
from logictrack_training.loop.outcome import Outcome, Standing
from logictrack_training.loop.plan import Plan
from logictrack_training.loop.rows import Rows
from logictrack_training.loop.stages import Stages
from logictrack_vllm.engines.adapter_client import AdapterClient
from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.engines.remote import connect, failures
from logictrack_vllm.settings import ENV_PREFIX


async def run_loop(plan: Plan, rows: Rows, url: str) -> Path | None:
    """The folder of the last adapter that was swapped in, if any was."""
    async with connect(url, os.environ.get(f"{ENV_PREFIX}API_KEY"), timeout=None) as client:
        adapters = AdapterClient(client)
        await _check_reach(adapters, plan)
        base = await _base_model(client)
        memory.check(plan.recipe.model_copy(update={"model": base}))
        return await Loop(plan, rows, Stages(plan, url, base), adapters).run()


class Loop:
    def __init__(self, plan: Plan, rows: Rows, stages: Stages, adapters: AdapterClient) -> None:
        self._plan = plan
        self._rows = rows
        self._stages = stages
        self._adapters = adapters
        self._best: Path | None = None
        self._standings: dict[str, Standing] = {}

    async def run(self) -> Path | None:
        for number in range(0 if self._plan.warm_start else 1, self._plan.rounds + 1):
            folder = self._plan.out / f"round-{number}"
            outcome = Outcome.read(folder / "outcome.json") or await self._round(number, folder)
            print(f"Round {number}: {outcome}", flush=True)
            self._standings |= {
                _weights(s.model): s for s in (outcome.incumbent, outcome.candidate)
            }
            if outcome.swapped:
                self._best = folder / "adapter"
        await self._serving()
        return self._best

    async def _round(self, number: int, folder: Path) -> Outcome:
        plan, stages, adapter = self._plan, self._stages, folder / "adapter"
        sources: list[object] = ["--generated", plan.warm_start]
        if number:
            sources = [await self._collect(number, folder), *plan.traces]
        examples = await stages.build(sources, folder / "data")
        _say(number, "training")
        await stages.train(examples, self._best or plan.start, adapter)
        _say(number, "judging")
        outcome = Outcome(
            candidate=await self._judge_candidate(adapter, folder),
            incumbent=await self._judge_incumbent(folder),
        )
        if outcome.swapped:
            await self._adapters.load(plan.alias, adapter)
        outcome.write(folder / "outcome.json")
        return outcome

    async def _collect(self, number: int, folder: Path) -> Path:
        _say(number, "collecting")
        rows, out = self._rows.of_round(number, self._plan.rows), folder / "traces"
        await self._stages.collect(rows, await self._serving(), self._plan.seed + number, out)
        return out

    async def _judge_candidate(self, adapter: Path, folder: Path) -> Standing:
        trial = await self._adapters.load(_trial_alias(self._plan), adapter)
        standing = await self._stages.judge(
            self._rows.validation, trial.alias, folder / "candidate"
        )
        await self._adapters.unload(trial.alias)
        return standing

    async def _judge_incumbent(self, folder: Path) -> Standing:
        model = await self._serving()
        alias = await self._adapters.get(self._plan.alias)
        weights = _weights(alias.version if alias else "")
        if weights in self._standings:
            return self._standings[weights]
        return await self._stages.judge(
            self._rows.validation, model, folder / f"incumbent{weights}"
        )

    async def _serving(self) -> str | None:
        """The alias, if there is one. A server that was restarted gets the last winner back."""
        alias = await self._adapters.get(self._plan.alias)
        if self._best and not alias:
            alias = await self._adapters.load(self._plan.alias, self._best)
        return alias.alias if alias else None


async def _check_reach(adapters: AdapterClient, plan: Plan) -> None:
    """The folder is no adapter, but the way in which it is refused shows whether one would be."""
    await adapters.aliases()
    try:
        await adapters.load(_trial_alias(plan), plan.out)
    except EngineError as error:
        if error.status != 400:
            raise ValueError(f"the server could not load adapters from --out: {error}") from None


async def _base_model(client: AsyncOpenAI) -> str:
    with failures("server"):
        return str((await client.models.list()).data[0].to_dict()["root"])


def _trial_alias(plan: Plan) -> str:
    return f"{plan.alias}-candidate"


def _weights(version: str) -> str:
    """The part of a version's name that is the same under any alias. The base model has none."""
    return "".join(version.partition("@")[1:])


def _say(number: int, news: str) -> None:
    print(f"Round {number}: {news}", file=sys.stderr, flush=True)
