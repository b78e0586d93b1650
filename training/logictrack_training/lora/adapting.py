"""What all of our trainers share: the adapter, its saving, and the arguments from a recipe."""

import shutil
from pathlib import Path
from typing import Any, cast

import torch
from accelerate import PartialState
from peft import LoraConfig, PeftModel, get_peft_model, load_peft_weights, set_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from transformers import PreTrainedModel, Trainer, set_seed

from logictrack_training.lora import hardware
from logictrack_training.lora.recipe import Recipe


def adapted(model: PreTrainedModel, recipe: Recipe, seed: int, start: Path | None) -> PeftModel:
    """TRL's DPO and GRPO take the adapter as it is now, frozen, for their reference."""
    set_seed(seed)
    config = LoraConfig(
        task_type="CAUSAL_LM", r=recipe.rank, lora_alpha=recipe.alpha, target_modules="all-linear"
    )
    wrapped = cast(PeftModel, get_peft_model(model, config))
    if start:
        set_peft_model_state_dict(wrapped, load_peft_weights(str(start), "cpu"))
    # The adapter's weights stay in float32, since bfloat16 would round small updates away.
    # PEFT would copy each layer's input to match, only for autocast to copy it back.
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False
    if recipe.compile:
        hardware.compile_layers(model)
    return wrapped


class SavesAdapter(Trainer):
    """Its checkpoints hold the adapter that is trained, and nothing of the model or a reference."""

    def save_adapter(self, out: Path) -> None:
        # After a token was added, PEFT would save all the frozen embeddings as well.
        cast(PeftModel, self.model).save_pretrained(
            str(out), selected_adapters=["default"], save_embedding_layers=False
        )
        (out / "README.md").unlink()  # A model card with every field left blank.
        # safetensors writes for the owner alone, and a server may run as another user.
        shutil.copymode(out / CONFIG_NAME, out / SAFETENSORS_WEIGHTS_NAME)

    def _save(self, output_dir: str | None = None, state_dict: object = None) -> None:
        self.save_adapter(Path(str(output_dir)))


def arguments(recipe: Recipe, checkpoints: Path, seed: int) -> dict[str, Any]:
    """For the config of any TRL trainer."""
    size, passes = recipe.split(PartialState(cpu=hardware.on_cpu()).num_processes)
    return {
        "output_dir": str(checkpoints),
        "seed": seed,
        "num_train_epochs": recipe.epochs,
        "per_device_train_batch_size": size,
        "gradient_accumulation_steps": passes,
        "learning_rate": recipe.learning_rate,
        "lr_scheduler_type": recipe.schedule,
        "warmup_steps": recipe.warmup,
        "max_grad_norm": recipe.max_grad_norm,
        "gradient_checkpointing": recipe.gradient_checkpointing,
        "use_cpu": hardware.on_cpu(),
        "bf16": hardware.dtype() is torch.bfloat16,
        "ddp_find_unused_parameters": False,
        "save_steps": recipe.checkpoint_steps,
        "save_total_limit": 2,
        "logging_steps": 25,
        "logging_nan_inf_filter": False,
        "include_num_input_tokens_seen": "non_padding",
        "disable_tqdm": True,
        "report_to": "none",
    }
