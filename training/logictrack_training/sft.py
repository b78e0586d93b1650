"""`train sft`: supervised training of a reasoner. A translator is trained in the same way."""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from logictrack_training.backtrack import Backtrack
from logictrack_training.examples import read_examples, sample
from logictrack_training.recipes import Recipe, SftRecipe
from logictrack_training.run import Course, check_start, train_reasoner
from logictrack_training.tokens import UNSCORED, ChatEncoder, require_fit
from logictrack_training.trainer import AdapterTrainer, arguments
from logictrack_vllm.audit.steps import BACKTRACK

_POOL = 32
"""How many batches are sorted together."""


def run(args: argparse.Namespace) -> int:
    """The adapter has a `<backtrack>` token only if some example uses it."""
    given = {name: getattr(args, name) for name in ("model", "examples", "mask_wrong_steps")}
    recipe = SftRecipe.read("sft", args.recipe, **given)
    examples = sample(read_examples(args.files), recipe.examples, args.seed)
    if args.start:  # Before the model is fetched, which may be the wrong one.
        check_start(args.start, recipe)
    backtracks = any(BACKTRACK in each["completion"][0]["content"] for _, each in examples)
    backtrack = Backtrack.of(recipe.model, add=args.add_token) if backtracks else None
    if backtrack and backtrack.added and not args.add_token:
        print(f"{recipe.model} has no spare token, so {BACKTRACK} is added", file=sys.stderr)
    course = Course(
        recipe, examples, args.out, args.seed, args.start, backtrack, sources=args.files
    )
    train_reasoner(SupervisedTrainer, course)
    return 0


class SupervisedTrainer(AdapterTrainer, SFTTrainer):
    def __init__(
        self, course: Course[Recipe], model: PreTrainedModel, encoder: ChatEncoder
    ) -> None:
        masks = isinstance(course.recipe, SftRecipe) and course.recipe.mask_wrong_steps
        rows = [encoder.labelled(each, mask_wrong_steps=masks) for _, each in course.examples]
        self._lengths = [len(row["input_ids"]) for row in rows]
        require_fit(course.examples, self._lengths, model.config)
        super().__init__(
            course,
            model,
            args=SFTConfig(**arguments(course), dataset_kwargs={"skip_prepare_dataset": True}),
            train_dataset=Dataset.from_list(rows),
            processing_class=encoder.tokenizer,
        )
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

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> "SimilarLengths":
        """An update has the same examples on any number of devices."""
        return SimilarLengths(self._lengths, self.course.recipe.batch, self.args.seed)


class SimilarLengths(torch.utils.data.Sampler[int]):
    """Each run of `size` examples has about one length, so a batch needs little padding.

    Transformers' own sampler goes from long to short again and again; this shuffles the batches.
    """

    def __init__(self, lengths: Sequence[int], size: int, seed: int) -> None:
        self._lengths = lengths
        self._size = size
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        chance = random.Random(f"{self._seed} {self._epoch}")
        order = chance.sample(range(len(self)), len(self))
        batches = [
            batch
            for pool in _runs(order, _POOL * self._size)
            for batch in _runs(sorted(pool, key=self._lengths.__getitem__), self._size)
        ]
        # A short batch stays last, or it would shift the boundaries of all that follow.
        batches.sort(key=lambda batch: (len(batch) < self._size, chance.random()))
        return (index for batch in batches for index in batch)


def _runs(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
