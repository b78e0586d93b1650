"""How a loop's server and its training share the GPUs, worked out before either starts.

Each GPU that trains holds the whole model, while a server may split it over several.
"""

import argparse
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from logictrack_training import hardware
from logictrack_training.hardware import GIB
from logictrack_training.recipes import Recipe

_BYTES_A_TRAINED_WEIGHT = 16  # The weight, its gradient and AdamW's two moments, in float32.
_WORKING = 3 * GIB
"""Checkpointed activations, logits and the runtime, for two examples of 1,000 tokens."""
_SERVER_WORKING = 3 * GIB
"""The least that a server needs on each GPU on top of its weights, a small KV cache included."""
_MARGIN = 2 * GIB
"""For the CUDA contexts of the server and of the loop itself, which are in neither share."""
_USUAL_SHARE = 0.92


@dataclass(frozen=True)
class MemoryNeed:
    """Bytes for the model's weights, and for all of training on each device."""

    model: str
    weights: int
    training: int

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(recipe.model))
        linear = (each for each in model.base_model.modules() if isinstance(each, torch.nn.Linear))
        trained = recipe.rank * sum(each.in_features + each.out_features for each in linear)
        weights = model.num_parameters() * hardware.dtype().itemsize
        return cls(recipe.model, weights, weights + trained * _BYTES_A_TRAINED_WEIGHT + _WORKING)

    def server_flags(self, given: Sequence[str]) -> list[str]:
        """What to add to the user's flags for a server, so that it leaves room to train."""
        if not (sizes := [total for _, total in hardware.gpu_memory()]):
            return []
        asked = _asked(given)
        split = asked.tensor_parallel_size * asked.pipeline_parallel_size
        serving = split * asked.data_parallel_size
        if serving > len(sizes):
            raise ValueError(f"the server's flags take {serving} GPUs, and there are {len(sizes)}")
        self._require_a_gpu(max(sizes))
        # vLLM takes the first GPUs. Training takes any that are left over, or else shares those.
        is_apart = any(size >= self.training + _MARGIN for size in sizes[serving:])
        size = min(sizes[:serving])
        share = _USUAL_SHARE if is_apart else self._share(size)
        if not self._serves(share * size, split):
            raise ValueError(self._no_room(share * size, split))
        if not is_apart and (asked.gpu_memory_utilization or 0) > share:
            raise ValueError(f"training needs room too: lower --gpu-memory-utilization to {share}")
        flags = [] if asked.gpu_memory_utilization else [f"--gpu-memory-utilization={share}"]
        # vLLM would not start if its KV cache were too small for the model's longest context.
        return flags if asked.max_model_len else [*flags, "--max-model-len=auto"]

    def training_environment(self) -> dict[str, str]:
        """For a process that trains beside a running server. It sees the GPUs that have room."""
        need = f"training needs about {_gib(self.training)}"
        if not (gpus := hardware.gpu_memory()):
            if (free := psutil.virtual_memory().available) < self.training:
                advice = "Give the server a lower --kv-cache-memory-bytes"
                raise ValueError(f"{need}. This machine has {_gib(free)} free. {advice}")
            return {}
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        names = visible.split(",") if visible else map(str, range(len(gpus)))
        roomy = [
            name for name, (free, _) in zip(names, gpus, strict=False) if free >= self.training
        ]
        if roomy:
            return {"CUDA_VISIBLE_DEVICES": ",".join(roomy)}
        free, size = max(gpus)
        self._require_a_gpu(size)
        share = self._share(size)
        advice = f"Start the server with --gpu-memory-utilization {share}"
        advice = advice if self._serves(share * size, 1) else self._no_room(share * size, 1)
        raise ValueError(f"{need}, and no GPU has more than {_gib(free)} free. {advice}")

    def _share(self, size: int) -> float:
        """Of a GPU that trains too, what the server can have."""
        return min(_USUAL_SHARE, math.floor(100 * (size - self.training - _MARGIN) / size) / 100)

    def _serves(self, room: float, split: int) -> bool:
        return room >= self.weights / split + _SERVER_WORKING

    def _require_a_gpu(self, size: int) -> None:
        if self.training + _MARGIN > size:
            raise ValueError(
                f"{self.model} is too large to train here: each GPU holds the whole model and "
                f"needs about {_gib(self.training + _MARGIN)}, and the largest has {_gib(size)}"
            )

    def _no_room(self, room: float, split: int) -> str:
        return (
            f"{self.model} does not fit twice: the server needs "
            f"{_gib(self.weights / split + _SERVER_WORKING)} of each of its GPUs, and can have "
            f"{_gib(room)}. Leave a GPU free for training, or raise --tensor-parallel-size"
        )


def _asked(flags: Sequence[str]) -> argparse.Namespace:
    """Those of vLLM's flags that bear on memory. It takes underscores for hyphens."""
    parser = argparse.ArgumentParser("logictrack train loop", add_help=False, allow_abbrev=False)
    for kind in ("tensor", "pipeline", "data"):
        parser.add_argument(f"--{kind}-parallel-size", f"-{kind[0]}p", type=int, default=1)
    parser.add_argument("--gpu-memory-utilization", type=float)
    parser.add_argument("--max-model-len")
    return parser.parse_known_args([each.replace("_", "-") for each in flags])[0]


def _gib(size: float) -> str:
    return f"{size / GIB:.1f} GiB"
