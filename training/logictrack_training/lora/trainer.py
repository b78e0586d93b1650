"""TRL's supervised trainer, set up from a recipe."""

import shutil
from pathlib import Path
from typing import Any, cast

import torch
from accelerate import PartialState
from datasets import Dataset
from peft import LoraConfig, PeftModel
from peft.tuners.lora import LoraLayer
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from logictrack_training.lora import hardware
from logictrack_training.lora.batches import SimilarLengths
from logictrack_training.lora.recipe import Recipe
from logictrack_training.lora.tokens import UNSCORED


class LoraTrainer(SFTTrainer):
    """`dataset` has `input_ids` and `labels`. Checkpoints go to `folder`."""

    def __init__(
        self,
        recipe: Recipe,
        model: PreTrainedModel,
        tokenizer: PreTrainedTokenizerBase,
        dataset: Dataset,
        folder: Path,
        seed: int,
    ) -> None:
        super().__init__(
            model,
            _arguments(recipe, folder, seed),
            train_dataset=dataset,
            processing_class=tokenizer,
            peft_config=LoraConfig(
                task_type="CAUSAL_LM",
                r=recipe.rank,
                lora_alpha=recipe.alpha,
                target_modules="all-linear",
            ),
        )
        self._lengths = [len(ids) for ids in dataset.to_dict()["input_ids"]]
        self._head = model.get_output_embeddings()
        # The adapter's weights stay in float32, since bfloat16 would round small updates away.
        # PEFT would copy each layer's input to match, only for autocast to copy it back.
        for layer in model.modules():
            if isinstance(layer, LoraLayer):
                layer.cast_input_dtype_enabled = False
        if recipe.compile:
            hardware.compile_layers(model)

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

    def save_adapter(self, out: Path) -> None:
        # After a token was added, PEFT would save all the frozen embeddings as well.
        cast(PeftModel, self.model).save_pretrained(str(out), save_embedding_layers=False)
        (out / "README.md").unlink()  # A model card with every field left blank.
        # safetensors writes for the owner alone, and a server may run as another user.
        shutil.copymode(out / CONFIG_NAME, out / SAFETENSORS_WEIGHTS_NAME)

    def _save(self, output_dir: str | None = None, state_dict: object = None) -> None:
        self.save_adapter(Path(str(output_dir)))

    def _get_train_sampler(self, train_dataset: Dataset | None = None) -> SimilarLengths:
        at_once = self.args.per_device_train_batch_size * self.accelerator.num_processes
        return SimilarLengths(self._lengths, at_once, self.args.seed)


def _arguments(recipe: Recipe, folder: Path, seed: int) -> SFTConfig:
    size, passes = recipe.split(PartialState(cpu=hardware.on_cpu()).num_processes)
    return SFTConfig(
        output_dir=str(folder),
        seed=seed,
        num_train_epochs=recipe.epochs,
        per_device_train_batch_size=size,
        gradient_accumulation_steps=passes,
        learning_rate=recipe.learning_rate,
        lr_scheduler_type=recipe.schedule,
        warmup_steps=recipe.warmup,
        max_grad_norm=recipe.max_grad_norm,
        gradient_checkpointing=recipe.gradient_checkpointing,
        use_cpu=hardware.on_cpu(),
        bf16=hardware.dtype() is torch.bfloat16,
        ddp_find_unused_parameters=False,
        dataset_kwargs={"skip_prepare_dataset": True},
        save_steps=recipe.checkpoint_steps,
        save_total_limit=2,
        logging_steps=25,
        logging_nan_inf_filter=False,
        include_num_input_tokens_seen="non_padding",
        disable_tqdm=True,
        report_to="none",
    )
