"""From examples to an adapter that vLLM can load."""

import hashlib
import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

from accelerate import PartialState
from peft import PeftModel
from transformers import (
    AutoTokenizer,
    PrinterCallback,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
)

from logictrack_training.lora import hardware
from logictrack_training.lora.folder import Folder
from logictrack_training.lora.progress import Progress
from logictrack_training.lora.recipe import Recipe
from logictrack_training.lora.tokens import Exchange, tokenized
from logictrack_training.lora.trainer import LoraTrainer
from logictrack_vllm.engines.manifest import Manifest, model_id


def train(
    recipe: Recipe,
    examples: Sequence[Exchange],
    out: Path,
    seed: int,
    *,
    role: str,
    shorthand: int | None = None,
) -> bool:
    """Goes on from what `out` holds. Of several processes, only the one that saves gets True."""
    recipe = recipe.model_copy(update={"model": model_id(recipe.model)})
    manifest = Manifest(
        version=1,
        role=role,
        base_model=recipe.model,
        shorthand=shorthand,
        recipe=recipe.model_dump(),
        examples=len(examples),
        examples_sha256=hashlib.sha256(json.dumps(examples).encode()).hexdigest(),
        seed=seed,
    )
    folder = Folder(out, manifest)
    folder.refuse_other_work()
    saves: bool = PartialState(cpu=hardware.on_cpu()).is_main_process
    if folder.finished:
        print(f"{out} is already trained", file=sys.stderr)
        return saves
    with folder.writing() if saves else nullcontext():
        trainer = _trainer(recipe, examples, folder, seed)
        checkpoint = folder.last_checkpoint()
        try:
            trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the last checkpoint", file=sys.stderr)
            raise
        if saves:
            cast(PeftModel, trainer.model).save_pretrained(str(out), save_embedding_layers=False)
            # safetensors writes for the owner alone, and a server may run as another user.
            shutil.copymode(out / "adapter_config.json", out / "adapter_model.safetensors")
            manifest.write(out)
    return saves


def _trainer(
    recipe: Recipe, examples: Sequence[Exchange], folder: Folder, seed: int
) -> LoraTrainer:
    tokenizer = AutoTokenizer.from_pretrained(recipe.model)
    dataset = tokenized(examples, tokenizer)
    hardware.keep_freed_memory()
    model = hardware.load_model(recipe.model)
    trainer = LoraTrainer(recipe, model, tokenizer, dataset, folder.checkpoints, seed)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Progress())
    trainer.add_callback(_Seal(folder))
    return trainer


class _Seal(TrainerCallback):
    """Marks a checkpoint as whole, which also lets it be served."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any
    ) -> None:
        PartialState().wait_for_everyone()
        if state.is_world_process_zero:
            self._folder.manifest.write(self._folder.checkpoint(state.global_step))
