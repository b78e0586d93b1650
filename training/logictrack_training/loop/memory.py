"""Whether training fits beside the server, worked out before any of it starts."""

import math

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from logictrack_training.lora import hardware
from logictrack_training.lora.recipe import Recipe

GIB = 2**30
_BYTES_A_TRAINED_WEIGHT = 16  # The weight, its gradient and AdamW's two moments, in float32.
_WORKING = 3 * GIB
"""Checkpointed activations, logits and the runtime, for two examples of 1,000 tokens."""
_SERVER_WORKING = 3 * GIB
"""The least that a server needs on top of its weights."""


def check(recipe: Recipe) -> None:
    weights, training = needs(recipe)
    if hardware.on_cpu():
        if (free := psutil.virtual_memory().available) < training:
            shortfall = _shortfall(training, free, "This machine")
            raise ValueError(f"{shortfall} Give the server a lower --kv-cache-memory-bytes")
        return
    for device in range(torch.cuda.device_count()):
        free, total = torch.cuda.mem_get_info(device)
        if free < training:
            shortfall = _shortfall(training, free, f"GPU {device}")
            raise ValueError(f"{shortfall} {advice(weights, training, total)}")


def needs(recipe: Recipe) -> tuple[int, int]:
    """Bytes for the model's weights, and for all of training on each device."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(recipe.model))
    linear = (each for each in model.base_model.modules() if isinstance(each, torch.nn.Linear))
    trained = recipe.rank * sum(each.in_features + each.out_features for each in linear)
    weights: int = model.num_parameters() * hardware.dtype().itemsize
    return weights, weights + trained * _BYTES_A_TRAINED_WEIGHT + _WORKING


def advice(weights: int, training: int, total: int) -> str:
    share = math.floor(100 * (total - training - GIB) / total) / 100
    if share * total < weights + _SERVER_WORKING:
        return (
            "It has no room for two copies of the model. Give the server and the loop GPUs of "
            "their own with CUDA_VISIBLE_DEVICES, or split the server with --tensor-parallel-size"
        )
    return f"Start the server with --gpu-memory-utilization {share:.2f}"


def _shortfall(need: int, free: int, device: str) -> str:
    return f"training needs about {need / GIB:.1f} GiB. {device} has {free / GIB:.1f} GiB free."
