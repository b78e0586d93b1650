"""Time and peak GPU memory of one LoRA update, on Qwen2.5-7B's shape with random weights.

python benchmarks/lora_step.py
"""

import gc
import statistics
import tempfile
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import (
    AutoModelForCausalLM,
    PreTrainedTokenizerFast,
    PrinterCallback,
    Qwen2Config,
    TrainerCallback,
)

import logictrack_training
from logictrack_training.lora import hardware
from logictrack_training.lora.recipe import Recipe
from logictrack_training.lora.tokens import UNSCORED
from logictrack_training.lora.trainer import LoraTrainer

QWEN_7B = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
}
TRANSLATOR = Recipe.read("gpu", Path(logictrack_training.__file__).parent / "translator/recipes")
PAPER = Recipe(
    model=TRANSLATOR.model,
    examples=6000,
    epochs=2,
    rank=32,
    alpha=64,
    learning_rate=3e-5,
    warmup=0.05,
    max_grad_norm=0.3,
    batch=16,
    device_batch=2,
    gradient_checkpointing=True,
)


@dataclass(frozen=True)
class Case:
    name: str
    recipe: Recipe
    tokens: int
    updates: int


CASES = [
    *(Case("translator", TRANSLATOR, tokens, updates=20) for tokens in (48, 128)),
    *(Case("paper", PAPER, tokens, updates=3) for tokens in (1024, 2048, 4096)),
]


@dataclass
class Clock(TrainerCallback):
    ends: list[float] = field(default_factory=list)

    def on_step_end(self, *_: Any, **given: Any) -> None:
        torch.cuda.synchronize()
        self.ends.append(time.perf_counter())


def seconds_an_update(case: Case) -> float:
    """The median, after one update to warm up. The second half of each example is scored."""
    config = Qwen2Config.from_dict(QWEN_7B)
    ids = torch.randint(config.vocab_size, ((case.updates + 1) * case.recipe.batch, case.tokens))
    labels = ids.masked_fill(torch.arange(case.tokens) < case.tokens // 2, UNSCORED)
    dataset = Dataset.from_dict({"input_ids": ids.tolist(), "labels": labels.tolist()})
    words = Tokenizer(models.WordLevel({"<end>": 0}, unk_token="<end>"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>")
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=hardware.dtype())
    recipe, clock = case.recipe.model_copy(update={"epochs": 1}), Clock()
    with tempfile.TemporaryDirectory() as folder:
        trainer = LoraTrainer(recipe, model, tokenizer, dataset, Path(folder), seed=0)
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(clock)
        trainer.train()
    return statistics.median(end - start for start, end in pairwise(clock.ends))


def main() -> None:
    if hardware.on_cpu():
        raise SystemExit("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Settings | Tokens an example | Seconds an update | Tokens/s | GiB used | GiB held |")
    print("| --- | --- | --- | --- | --- | --- |")
    for case in CASES:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        seconds = seconds_an_update(case)
        used, held = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
        print(
            f"| {case.name} | {case.tokens} | {seconds:.2f} "
            f"| {case.recipe.batch * case.tokens / seconds:,.0f} "
            f"| {used / 2**30:.1f} | {held / 2**30:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
