"""`train dpo`: TRL's direct preference optimisation. The reference is the model as it starts."""

import argparse
from typing import Any

from datasets import Dataset
from transformers import PreTrainedModel
from trl.trainer.dpo_config import DPOConfig
from trl.trainer.dpo_trainer import DPOTrainer

from logictrack_training.examples import read_pairs, sample
from logictrack_training.recipes import DpoRecipe
from logictrack_training.run import Course, token_of, train_reasoner
from logictrack_training.tokens import ChatEncoder, require_fit
from logictrack_training.trainer import AdapterTrainer, arguments


def run(args: argparse.Namespace) -> int:
    recipe = DpoRecipe.read("dpo", args.recipe, model=args.model, examples=args.examples)
    pairs = sample(read_pairs(args.files), recipe.examples, args.seed)
    backtrack = token_of(args.start)
    course = Course(recipe, pairs, args.out, args.seed, args.start, backtrack, sources=args.files)
    train_reasoner(PreferenceTrainer, course)
    return 0


class PreferenceTrainer(AdapterTrainer, DPOTrainer):
    def __init__(
        self, course: Course[DpoRecipe], model: PreTrainedModel, encoder: ChatEncoder
    ) -> None:
        rows, lengths = [], []
        for _, pair in course.examples:
            prompt = encoder.prompt(pair["prompt"])
            chosen, rejected = encoder.reply(pair["chosen"]), encoder.reply(pair["rejected"])
            rows.append({"prompt_ids": prompt, "chosen_ids": chosen, "rejected_ids": rejected})
            lengths.append(len(prompt) + max(len(chosen), len(rejected)))
        require_fit(course.examples, lengths, model.config)
        super().__init__(
            course,
            model,
            args=DPOConfig(**arguments(course), beta=course.recipe.beta, max_length=None),
            train_dataset=Dataset.from_list(rows),
            processing_class=encoder.tokenizer,
        )

    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        """It has the tokens that a server would read and write, which TRL's may not be."""
        return dataset
