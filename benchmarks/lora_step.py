"""Time and peak GPU memory of one LoRA update, on Qwen2.5-7B's shape with random weights.

CUDA_VISIBLE_DEVICES=0 python benchmarks/lora_step.py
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
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    AutoModelForCausalLM,
    PreTrainedTokenizerFast,
    Qwen2Config,
    TrainerCallback,
)

from logictrack_training import hardware
from logictrack_training.examples import Exchange, as_reply
from logictrack_training.recipes import Recipe, SftRecipe
from logictrack_training.run import Course
from logictrack_training.sft import SupervisedTrainer
from logictrack_training.tokens import ChatEncoder
from logictrack_vllm.reading.model import Message

QWEN_7B = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_hidden_layers": 28,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
}
TRANSLATOR = Recipe.read("sentences", "gpu")
PAPER = SftRecipe.read("sft", "qwen", epochs=1)
CASES = [
    *(("translator", TRANSLATOR, tokens, 20) for tokens in (48, 128)),
    *(("paper", PAPER, tokens, 3) for tokens in (1024, 2048, 4096)),
]


@dataclass
class UpdateTimer(TrainerCallback):
    ends: list[float] = field(default_factory=list)

    def on_step_end(self, *_: Any, **given: Any) -> None:
        torch.cuda.synchronize()
        self.ends.append(time.perf_counter())


def seconds_an_update(recipe: Recipe, tokens: int, updates: int) -> float:
    """The median, after one update to warm up. The second half of each example is scored."""
    words = Tokenizer(models.WordLevel({"<end>": 0, "a": 1}, unk_token="a"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="<end>", chat_template="{{ messages[0].content }}"
    )
    half = "a " * (tokens // 2)
    example = Exchange(prompt=[Message(role="user", content=half)], completion=as_reply(half[2:]))
    with torch.device("cuda"):
        config = Qwen2Config.from_dict(QWEN_7B)
        model = AutoModelForCausalLM.from_config(config, dtype=hardware.dtype())
    with tempfile.TemporaryDirectory() as folder:
        course = Course(recipe, [("", example)] * (updates + 1) * recipe.batch, Path(folder), 0)
        trainer = SupervisedTrainer(course, model, ChatEncoder(tokenizer))
        trainer.add_callback(timer := UpdateTimer())
        trainer.train()
    return statistics.median(end - start for start, end in pairwise(timer.ends))


def main() -> None:
    if len(hardware.gpu_memory()) != 1:
        raise SystemExit("this needs one GPU. Of several, choose one with CUDA_VISIBLE_DEVICES")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Settings | Tokens an example | Seconds an update | Tokens/s | GiB used | GiB held |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, recipe, tokens, updates in CASES:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        seconds = seconds_an_update(recipe, tokens, updates)
        used, held = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
        print(
            f"| {name} | {tokens} | {seconds:.2f} "
            f"| {recipe.batch * tokens / seconds:,.0f} "
            f"| {used / 2**30:.1f} | {held / 2**30:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
