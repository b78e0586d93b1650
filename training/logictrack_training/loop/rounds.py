"""The loop itself. Round 0 is the warm start."""

import sys
from contextlib import suppress
from pathlib import Path

from openai import AsyncOpenAI

from logictrack_benchmarks.harness import Server
from logictrack_training.loop import preflight
from logictrack_training.loop.outcome import Grades, Outcome
from logictrack_training.loop.plan import Plan
from logictrack_training.loop.rows import Rows
from logictrack_training.loop.stages import Stages
from logictrack_vllm.client import AdapterClient, AliasState
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import write_record
from logictrack_vllm.reading.model import EngineError


async def run_loop(plan: Plan, rows: Rows, url: str) -> Path | None:
    """The folder of the last adapter that was swapped in, if any was."""
    async with connect_to_server(url, timeout=None) as client:
        adapters = AdapterClient(client)
        await preflight.check_server(adapters, plan)
        server, base = await Server.at(client, None), await _base_model(client)
        plan.claim_folder(server.setup.weights)
        held_out = preflight.held_out(plan, rows, server.rule_sets)
        preflight.check_training(plan, base)
        return await Loop(plan, Stages(plan, rows, held_out, server, base), adapters).run()


class Loop:
    def __init__(self, plan: Plan, stages: Stages, adapters: AdapterClient) -> None:
        self._plan = plan
        self._stages = stages
        self._adapters = adapters
        self._best: Path | None = None
        self._beaten: set[str] = set()

    async def run(self) -> Path | None:
        for number in range(0 if self._plan.warm_start else 1, self._plan.rounds + 1):
            folder = self._plan.out / f"round-{number}"
            outcome = Outcome.read(folder / "outcome.json") or await self._round(number, folder)
            print(f"Round {number}: {outcome}", flush=True)
            if outcome.swapped:
                self._best = folder / "adapter"
                self._beaten.add(outcome.incumbent.model)
        await self._serving()
        return self._best

    async def _round(self, number: int, folder: Path) -> Outcome:
        # Judged again after an interrupted swap, the candidate would meet itself.
        pending = folder / "pending.json"
        outcome = Outcome.read(pending) or await self._contest(number, folder)
        write_record(outcome, pending)
        if outcome.swapped:
            await self._adapters.load(self._plan.alias, folder / "adapter")
        pending.replace(folder / "outcome.json")
        return outcome

    async def _contest(self, number: int, folder: Path) -> Outcome:
        plan, stages, adapter = self._plan, self._stages, folder / "adapter"
        if number:
            examples = await stages.build(await self._collect(number, folder), 0, folder / "data")
        else:
            examples = await stages.build([], plan.warm_start or 0, folder / "data")
        _say(number, "training")
        await stages.train(examples, self._best or plan.start, adapter)
        _say(number, "judging")
        return Outcome.between(
            candidate=await self._judge_candidate(adapter, folder / "candidate"),
            incumbent=await self._judge_incumbent(folder),
        )

    async def _collect(self, number: int, folder: Path) -> list[Path]:
        _say(number, "collecting")
        model = self._plan.alias if await self._serving() else None
        return await self._stages.collect(number, model, folder / "traces")

    async def _judge_candidate(self, adapter: Path, out: Path) -> Grades:
        trial = await self._adapters.load(self._plan.trial_alias, adapter)
        try:
            return await self._stages.judge(trial.alias, out)
        finally:
            with suppress(EngineError):  # The server may be why the judging failed.
                await self._adapters.unload(trial.alias)

    async def _judge_incumbent(self, folder: Path) -> Grades:
        """Anew each round, since the translator or the settings may have changed."""
        serving = await self._serving()
        model, name = (serving.alias, serving.version) if serving else (None, "base")
        return await self._stages.judge(model, folder / name)

    async def _serving(self) -> AliasState | None:
        """A restarted server gets the last winner back. A version that was rolled back to stays."""
        alias = await self._adapters.get(self._plan.alias)
        restarted = alias is None or (alias.previous is None and alias.version in self._beaten)
        if self._best and restarted:
            return await self._adapters.load(self._plan.alias, self._best)
        return alias


async def _base_model(client: AsyncOpenAI) -> str:
    with failures("server"):
        return str((await client.models.list()).data[0].to_dict()["root"])


def _say(number: int, news: str) -> None:
    print(f"Round {number}: {news}", file=sys.stderr, flush=True)
