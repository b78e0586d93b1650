"""Whatever would stop a loop only after it has collected and trained, checked first."""

import sys
from collections.abc import Collection

import torch

from logictrack_training.loop import memory
from logictrack_training.loop.held_out import ONE_IN, HeldOut
from logictrack_training.loop.outcome import FEWEST_PROBLEMS
from logictrack_training.loop.plan import Plan
from logictrack_training.loop.rows import Rows
from logictrack_training.lora.backtrack import Backtrack
from logictrack_training.lora.run import Course, start_digest
from logictrack_training.reasoner.dataset import PRIVATE
from logictrack_training.reasoner.harvest import harvest
from logictrack_training.reasoner.summary import summary
from logictrack_vllm.adapters.folder import REASONER, TRANSLATOR, check_alias
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.files import read_record, write_record
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import RuleSetId


async def check_server(adapters: AdapterClient, plan: Plan) -> None:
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


def held_out(plan: Plan, rows: Rows, rules: Collection[RuleSetId]) -> HeldOut:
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


def check_training(plan: Plan, base: str) -> None:
    recipe = plan.recipe.model_copy(update={"model": base})
    recipe.split(max(torch.cuda.device_count(), 1))
    memory.check(recipe)
    if (backtrack := Backtrack.of(base)).added:
        raise ValueError(
            f"{base} has no spare token for <backtrack>, so no such adapter can be swapped in. "
            "Run `train sft` and `train export` once, and serve the export: it has that token"
        )
    if plan.start:
        start_digest(plan.start, recipe, Course(REASONER, backtrack=backtrack))
