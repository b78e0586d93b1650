"""What our TRL trainers share: the adapter, the arguments from a recipe, progress and saving."""

import math
import shutil
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Any, cast

import torch
from peft import LoraConfig, PeftModel, get_peft_model, load_peft_weights, set_peft_model_state_dict
from peft.tuners.lora import LoraLayer
from peft.utils import CONFIG_NAME, SAFETENSORS_WEIGHTS_NAME
from transformers import (
    PreTrainedModel,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
    set_seed,
)

from logictrack_training import hardware, processes
from logictrack_training.recipes import Recipe
from logictrack_training.run import Course


class AdapterTrainer(Trainer):
    """Comes before a trainer of TRL's among a class's bases, and passes `options` on to it.

    Its checkpoints hold the adapter that is trained, and nothing of the model or a reference.
    """

    def __init__(self, course: Course[Recipe], model: PreTrainedModel, **options: Any) -> None:
        super().__init__(_adapted(model, course), callbacks=[Progress(course)], **options)
        self.remove_callback(PrinterCallback)
        self.course = course

    def teach(self) -> None:
        course, checkpoint = self.course, self.course.reached
        self.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        if processes.is_first():
            self._save(str(course.out))
            course.manifest.write(course.out)

    def _send_telemetry(self) -> None:
        """TRL would report each run to its makers."""

    def _save(self, output_dir: str | None = None, state_dict: object = None) -> None:
        out = Path(str(output_dir))
        # After a token was added, PEFT would save all the frozen embeddings as well.
        cast(PeftModel, self.model).save_pretrained(
            str(out), selected_adapters=["default"], save_embedding_layers=False
        )
        (out / "README.md").unlink()  # A model card with every field left blank.
        # safetensors writes for the owner alone, and a server may run as another user.
        if not self.course.is_private:
            shutil.copymode(out / CONFIG_NAME, out / SAFETENSORS_WEIGHTS_NAME)


def _adapted(model: PreTrainedModel, course: Course[Recipe]) -> PeftModel:
    """TRL's DPO and GRPO take the adapter as it is now, frozen, for their reference.

    "all-linear" leaves out the output layer, which vLLM adapts only for some models and flags.
    """
    set_seed(course.seed)
    recipe = course.recipe
    config = LoraConfig(
        task_type="CAUSAL_LM", r=recipe.rank, lora_alpha=recipe.alpha, target_modules="all-linear"
    )
    wrapped = cast(PeftModel, get_peft_model(model, config))
    if course.start:
        set_peft_model_state_dict(wrapped, load_peft_weights(str(course.start), "cpu"))
    # The adapter's weights stay in float32, since bfloat16 would round small updates away.
    # PEFT would copy each layer's input to match, only for autocast to copy it back.
    for layer in model.modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False
    if recipe.compile:
        hardware.compile_layers(model)
    return wrapped


def arguments(course: Course[Recipe]) -> dict[str, Any]:
    """For the config of any TRL trainer."""
    recipe = course.recipe
    size, passes = recipe.split(processes.count())
    return {
        "output_dir": str(course.checkpoints),
        "seed": course.seed,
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


class Progress(TrainerCallback):
    """Prints the loss and the speed since the line before, and marks each checkpoint as whole."""

    def __init__(self, course: Course[Recipe]) -> None:
        self._course = course

    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        self._say(state, "resuming" if state.global_step else "starting")

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        control.should_log |= state.global_step == state.max_steps

    def on_log(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **given: Any
    ) -> None:
        if (loss := given["logs"].get("loss")) is None:
            return
        if not math.isfinite(loss):
            raise ValueError(f"the loss is {loss}. Try a recipe with a lower learning_rate")
        seconds = time.monotonic() - self._time
        rate = (state.num_input_tokens_seen - self._tokens) / seconds
        steps_left, steps_done = state.max_steps - state.global_step, state.global_step - self._step
        left = timedelta(seconds=round(seconds * steps_left / steps_done))
        self._say(state, f"loss {loss:.4f}, {rate:.0f} tokens/s, {left} left")

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        if torch.distributed.is_initialized():  # Each process saves its own random state.
            torch.distributed.barrier()
        if processes.is_first():
            course = self._course
            course.manifest.write(course.checkpoints / f"checkpoint-{state.global_step}")

    def _say(self, state: TrainerState, news: str) -> None:
        print(f"step {state.global_step}/{state.max_steps}: {news}", file=sys.stderr, flush=True)
        self._time, self._step = time.monotonic(), state.global_step
        self._tokens = state.num_input_tokens_seen
