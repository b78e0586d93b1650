"""Whatever would stop a loop only after it has collected and trained, checked first."""

import torch

from logictrack_training.loop import memory
from logictrack_training.loop.plan import Plan
from logictrack_training.lora.backtrack import Backtrack
from logictrack_training.lora.run import Course, start_digest
from logictrack_vllm.engines.adapter import REASONER, TRANSLATOR
from logictrack_vllm.engines.adapter_client import AdapterClient, check_alias
from logictrack_vllm.engines.errors import EngineError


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
