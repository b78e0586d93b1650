"""`train loop`: collect, build, train, judge and swap, against a live server."""

import argparse
import asyncio
import shutil
import sys
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from logictrack_benchmarks.harness import Server, own_server
from logictrack_training.backtrack import Backtrack
from logictrack_training.data import harvest, summary
from logictrack_training.examples import PRIVATE
from logictrack_training.judging import FEWEST_PROBLEMS, ONE_IN, Contest, Grades, HeldOut
from logictrack_training.memory import MemoryNeed
from logictrack_training.recipes import SftRecipe
from logictrack_training.run import check_start
from logictrack_training.sources import Rows
from logictrack_training.stages import LoopPlan, Stages
from logictrack_vllm.adapters.folder import TRANSLATOR, check_alias
from logictrack_vllm.adapters.saved import HIDDEN
from logictrack_vllm.cli.flags import refuse_server_flags
from logictrack_vllm.client import AdapterClient, AliasState
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import locked, read_record, write_record
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import RuleSetId


def run(args: argparse.Namespace) -> int:
    if args.url:
        refuse_server_flags(args.vllm_flags)
    if args.url and args.model:
        raise ValueError("--model cannot go with --url: the loop trains that server's model")
    if args.warm_start and args.start:
        raise ValueError("--warm-start cannot go with --from: either gives the first weights")
    plan = LoopPlan.of(args, SftRecipe.read("sft", args.recipe, model=args.model))
    rows = Rows.load(plan.names, args.data, plan.validation)
    serve = [plan.recipe.model, "--adapters", str(plan.out), *args.vllm_flags]
    serve += [] if args.url else MemoryNeed.of(plan.recipe).server_flags(args.vllm_flags)
    with locked(plan.out), ExitStack() as stack:
        plan.claim_folder()
        if not args.url:  # Its saved aliases belong to a port that no later run will have.
            stack.callback(shutil.rmtree, plan.out / HIDDEN, ignore_errors=True)
        address = args.url or stack.enter_context(own_server(serve, plan.out / "server.log"))
        try:
            best = asyncio.run(_run_loop(plan, rows, address))
        except KeyboardInterrupt:
            print(f"Stopped. The same command goes on from {plan.out}", file=sys.stderr)
            raise
    print(f"The best adapter is {best}" if best else "No adapter did better than what was served")
    return 0


async def _run_loop(plan: LoopPlan, rows: Rows, url: str) -> Path | None:
    """Whatever would stop it only after it has collected and trained is checked first."""
    async with connect_to_server(url, timeout=None) as client:
        adapters = AdapterClient(client)
        await _check_server(adapters, plan)
        server = await Server.at(client, None)
        with failures("server"):
            base = str((await client.models.list()).data[0].to_dict()["root"])
        plan.claim_folder(server.setup.weights)
        held = held_out(plan, rows, server.rule_sets)
        _check_training(plan.recipe.on(base), plan.start)
        return await Loop(plan, Stages(plan, rows, held, server, base), adapters).run()


async def _check_server(adapters: AdapterClient, plan: LoopPlan) -> None:
    if plan.alias == TRANSLATOR:
        raise ValueError(f"the loop trains a reasoner, and the alias {TRANSLATOR} takes none")
    check_alias(plan.trial_alias)
    if plan.recipe.rank > (most := (await adapters.listing()).max_rank):
        raise ValueError(
            f"the recipe has rank {plan.recipe.rank}, and the server has --max-lora-rank {most}"
        )
    # The folder is no adapter, but the way in which it is refused shows whether one would be.
    try:
        await adapters.load(plan.trial_alias, plan.out)
    except EngineError as error:
        if error.status != 400:
            raise ValueError(f"the server could not load adapters from --out: {error}") from None


def held_out(plan: LoopPlan, rows: Rows, rules: Collection[RuleSetId]) -> HeldOut:
    """Chosen before the first round, and then kept: any other case may have been trained on."""
    path = plan.out / "held-out.json"
    if plan.has_begun:
        held = read_record(HeldOut, path) if path.exists() else HeldOut()
    else:
        held = HeldOut.chosen(plan.traces, plan.validation, rules, salted=plan.salted)
        write_record(held, path, PRIVATE)
    for wanted in filter(None, (case.trace.rules for case in held.cases)):
        if wanted not in rules:
            raise ValueError(
                f"{plan.out} judges on questions to the rule set {wanted.name}, which the server "
                "lacks or has changed: serve it as it was, or give a new --out"
            )
    if (count := len(held.cases) + len(rows.validation)) < FEWEST_PROBLEMS:
        advice = "Raise --validation"
        if plan.traces and plan.validation >= FEWEST_PROBLEMS:
            found = harvest(plan.traces, salted=plan.salted)
            print(summary(found.trajectories, found), file=sys.stderr)
            advice = (
                f"The traces must hold {ONE_IN * FEWEST_PROBLEMS} or more different problems with "
                "a trusted reading, under no rule set or one that the server has now"
            )
        raise ValueError(
            f"{count} problems are kept apart to judge on, and no gain on fewer than "
            f"{FEWEST_PROBLEMS} can be told from luck. {advice}"
        )
    return held


def _check_training(recipe: SftRecipe, start: Path | None) -> None:
    MemoryNeed.of(recipe).training_environment()
    if (backtrack := Backtrack.of(base := recipe.model)).added:
        raise ValueError(
            f"{base} has no spare token for <backtrack>, so no such adapter can be swapped in. "
            "Run `train sft` and `train export` once, and serve the export: it has that token"
        )
    if start:
        check_start(start, recipe, backtrack)


class Loop:
    def __init__(self, plan: LoopPlan, stages: Stages, adapters: AdapterClient) -> None:
        self._plan = plan
        self._stages = stages
        self._adapters = adapters
        self._best: Path | None = None
        self._beaten: set[str] = set()

    async def run(self) -> Path | None:
        """The last adapter that was swapped in, if any was. Round 0 is the warm start."""
        for number in range(0 if self._plan.warm_start else 1, self._plan.rounds + 1):
            folder = self._plan.out / f"round-{number}"
            outcome = Contest.read(folder / "outcome.json") or await self._round(number, folder)
            print(f"Round {number}: {outcome}", flush=True)
            if outcome.swapped:
                self._best = folder / "adapter"
                self._beaten.add(outcome.incumbent.model)
        await self._serving()
        return self._best

    async def _round(self, number: int, folder: Path) -> Contest:
        # Judged again after an interrupted swap, the candidate would meet itself.
        pending = folder / "pending.json"
        outcome = Contest.read(pending) or await self._contest(number, folder)
        write_record(outcome, pending)
        if outcome.swapped:
            await self._adapters.load(self._plan.alias, folder / "adapter")
        pending.replace(folder / "outcome.json")
        return outcome

    async def _contest(self, number: int, folder: Path) -> Contest:
        plan, stages, adapter = self._plan, self._stages, folder / "adapter"
        if number:
            examples = await stages.build(await self._collect(number, folder), 0, folder / "data")
        else:
            examples = await stages.build([], plan.warm_start or 0, folder / "data")
        _say(number, "training")
        await stages.train(examples, self._best or plan.start, adapter)
        _say(number, "judging")
        return Contest.between(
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


def _say(number: int, news: str) -> None:
    print(f"Round {number}: {news}", file=sys.stderr, flush=True)
