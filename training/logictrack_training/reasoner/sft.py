"""Supervised training of a reasoner."""

import sys
from collections.abc import Sequence
from pathlib import Path

from logictrack_training.lora.backtrack import Backtrack
from logictrack_training.lora.exchange import Exchange
from logictrack_training.lora.run import Course, start_digest, train
from logictrack_training.lora.saved import finished_adapter
from logictrack_training.reasoner.recipe import ReasonerRecipe
from logictrack_vllm.audit.methods import ledger_format
from logictrack_vllm.audit.steps import BACKTRACK


def fine_tune(
    recipe: ReasonerRecipe,
    examples: Sequence[Exchange],
    out: Path,
    seed: int,
    *,
    start: Path | None = None,
    add_token: bool = False,
) -> bool:
    """The adapter has a `<backtrack>` token only if some example uses it."""
    if start:  # Before the model is fetched, which may be the wrong one.
        start_digest(start, recipe, Course("reasoner"))
    backtracks = any(BACKTRACK in each["completion"][0]["content"] for each in examples)
    backtrack = Backtrack.of(recipe.model, add=add_token) if backtracks else None
    if backtrack and backtrack.added and not add_token:
        print(f"{recipe.model} has no spare token, so {BACKTRACK} is added", file=sys.stderr)
    course = Course(
        role="reasoner",
        steps=ledger_format.VERSION,
        backtrack=backtrack,
        mask_wrong_steps=recipe.mask_wrong_steps,
        start=start,
    )
    return train(recipe, examples, out, seed, course)


def continuing(start: Path | None) -> Course:
    """For training that teaches no token. An adapter that has `<backtrack>` keeps it."""
    earlier = finished_adapter(start, "reasoner") if start else None
    backtrack = None
    if earlier and earlier.backtrack_token is not None:
        backtrack = Backtrack(earlier.backtrack_token, earlier.token_added)
    return Course(role="reasoner", steps=ledger_format.VERSION, backtrack=backtrack, start=start)
