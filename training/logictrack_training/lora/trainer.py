"""TRL's supervised trainer, set up from a recipe."""

from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from logictrack_training.lora.adapting import SavesAdapter, adapted, arguments
from logictrack_training.lora.batches import SimilarLengths
from logictrack_training.lora.recipe import Recipe
from logictrack_training.lora.tokens import UNSCORED


class LoraTrainer(SavesAdapter, SFTTrainer):
    """`dataset` has `input_ids` and `labels`. Checkpoints go to `folder`."""

    def __init__(
        self,
        recipe: Recipe,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        dataset: Dataset,
        folder: Path,
        seed: int,
        start: Path | None = None,
    ) -> None:
        config = SFTConfig(
            **arguments(recipe, folder, seed), dataset_kwargs={"skip_prepare_dataset": True}
        )
        lora = adapted(model, recipe, seed, start)
        SFTTrainer.__init__(self, lora, config, train_dataset=dataset, processing_class=tokenizer)
        self._lengths = [len(ids) for ids in dataset.to_dict()["input_ids"]]
        self._head = model.get_output_embeddings()

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: torch.Tensor | int | None = None,
    ) -> torch.Tensor:
        """Only scored positions reach the vocabulary. On a CPU, TRL's loss takes all of them."""
        targets = inputs["labels"][:, 1:]
        scored = targets != UNSCORED
        with self._head.register_forward_pre_hook(lambda _, hidden: hidden[0][scored]):
            # Padding is on the right, where causal attention hides it with no mask.
            logits = model(input_ids=inputs["input_ids"][:, :-1], use_cache=False).logits
        total = cross_entropy(logits.float(), targets[scored], reduction="sum")
        # The count is of all devices' tokens, and their gradients are then averaged.
        loss: torch.Tensor = total * self.accelerator.num_processes / num_items_in_batch
        return loss

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> SimilarLengths:
        at_once = self.args.per_device_train_batch_size * self.accelerator.num_processes
        return SimilarLengths(self._lengths, at_once, self.args.seed)
