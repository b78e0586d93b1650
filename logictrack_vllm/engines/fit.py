"""Whether an adapter's matrices fit the served model.

vLLM pads a matrix that is too small, skips a layer that it does not have, and loads NaNs.
"""

import json
from collections.abc import Mapping
from functools import cache

import torch
from safetensors.torch import load
from transformers import AutoConfig, AutoModelForCausalLM
from vllm.config import ModelConfig
from vllm.config.lora import LoRAConfig
from vllm.lora.peft_helper import PEFTHelper

from logictrack_vllm.engines.adapter import Adapter


def check(adapter: Adapter, model: ModelConfig, lora: LoRAConfig) -> None:
    """Raises `ValueError`. It blocks, for seconds the first time."""
    layers = _layers(model.hf_config_path or model.model, model.revision, model.trust_remote_code)
    matrices = load(adapter.weights)
    try:
        peft = PEFTHelper.from_dict(json.loads(adapter.config))
        peft.validate_legal(lora)
        for module in sorted({name.rpartition(".lora_")[0] for name in matrices}):
            _check_shapes(module, matrices, layers, peft)
        for name, matrix in matrices.items():
            if not matrix.to(model.dtype).isfinite().all():
                raise ValueError(f"{name} holds a NaN or an infinity")
    except ValueError as error:
        raise ValueError(f"{adapter.path}: {error}") from None


def _check_shapes(
    module: str,
    matrices: Mapping[str, torch.Tensor],
    layers: Mapping[str, tuple[int, int]],
    peft: PEFTHelper,
) -> None:
    layer = module.removeprefix("base_model.model.")
    if layer not in layers:
        raise ValueError(f"the model has no linear layer {layer}")
    inputs, outputs = layers[layer]
    rank, _ = peft.get_rank_and_scaling(layer)
    for part, shape in ("lora_A", (rank, inputs)), ("lora_B", (outputs, rank)):
        matrix = matrices.get(f"{module}.{part}.weight")
        if matrix is None:
            raise ValueError(f"{layer} has no {part}")
        if matrix.shape != shape:
            raise ValueError(f"{part} of {layer} has shape {tuple(matrix.shape)}, not {shape}")


@cache
def _layers(model: str, revision: str | None, trust: bool) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer, named as in PEFT. vLLM fuses and shards them."""
    config = AutoConfig.from_pretrained(model, revision=revision, trust_remote_code=trust)
    with torch.device("meta"):
        skeleton = AutoModelForCausalLM.from_config(config, trust_remote_code=trust)
    return {
        name: (layer.in_features, layer.out_features)
        for name, layer in skeleton.named_modules()
        if isinstance(layer, torch.nn.Linear)
    }
