"""TRL's DPO trainer, set up from a recipe."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from datasets import Dataset
from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer

from logictrack_training.lora.adapting import SavesAdapter, adapted, arguments
from logictrack_training.lora.exchange import Exchange
from logictrack_training.lora.run import Materials, train_with
from logictrack_training.lora.tokens import UNSCORED, require_fit, tokenized
from logictrack_training.preference.pairs import Pair
from logictrack_training.preference.recipe import DpoRecipe
from logictrack_training.reasoner.sft import continuing


def prefer(
    recipe: DpoRecipe, pairs: Sequence[Pair], out: Path, seed: int, start: Path | None
) -> bool:
    """The reference is the model as it starts: with the adapter `start`, if there is one."""
    make = partial(PreferenceTrainer, beta=recipe.beta)
    return train_with(make, recipe, pairs, out, seed, continuing(start))


class PreferenceTrainer(SavesAdapter, DPOTrainer):
    def __init__(self, given: Materials[Pair], beta: float) -> None:
        shared = arguments(given.recipe, given.checkpoints, given.seed)
        DPOTrainer.__init__(
            self,
            adapted(given.model, given.recipe, given.seed, given.course.start),
            args=DPOConfig(**shared, beta=beta, max_length=None),
            train_dataset=_tokenized(given),
            processing_class=given.tokenizer,
        )

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        """It has the tokens that a server would read and write, which TRL's may not be."""
        return dataset


def _tokenized(given: Materials[Pair]) -> Dataset:
    pairs = given.examples
    sides = {
        "chosen_ids": [Exchange(prompt=p["prompt"], completion=p["chosen"]) for p in pairs],
        "rejected_ids": [Exchange(prompt=p["prompt"], completion=p["rejected"]) for p in pairs],
    }
    columns = {}
    for name, exchanges in sides.items():
        rows = tokenized(exchanges, given.tokenizer, given.backtrack_token)
        require_fit(rows, given.model.config)
        columns["prompt_ids"] = [row["input_ids"][: row["labels"].count(UNSCORED)] for row in rows]
        columns[name] = [row["input_ids"][row["labels"].count(UNSCORED) :] for row in rows]
    return Dataset.from_dict(columns)
