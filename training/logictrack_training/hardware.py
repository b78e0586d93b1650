"""The machine at hand, and what makes training fast on it."""

import ctypes
import os
import platform
import shutil
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.modeling_layers import GradientCheckpointingLayer

from logictrack_vllm.installed import require_driver

GIB = 2**30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def on_cpu() -> bool:
    return not torch.cuda.is_available()


def devices() -> int:
    """Raises `ValueError` for GPUs that torch would pass over because their driver is too old."""
    if on_cpu() and shutil.which("nvidia-smi"):
        require_driver()
    return 1 if on_cpu() else torch.cuda.device_count()


def gpu_memory() -> list[tuple[int, int]]:
    """The free and the total bytes of each."""
    return [] if on_cpu() else [torch.cuda.mem_get_info(each) for each in range(devices())]


def dtype() -> torch.dtype:
    """Emulated bfloat16 is several times slower than float32."""
    if on_cpu():
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    else:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32


def load_model(
    name: str, kind: str | None = None, *, long_examples: bool = False
) -> PreTrainedModel:
    # On a CPU, the fused kernel's backward pass alone takes a fifth of a step. But at a thousand
    # tokens it is as fast, and halves the memory.
    attention = "eager" if on_cpu() and not long_examples else None
    # Later releases of Transformers would fetch compiled kernels from the Hub, and run them.
    return AutoModelForCausalLM.from_pretrained(
        name, dtype=kind or dtype(), attn_implementation=attention, use_kernels=False
    )


def compile_layers(model: PreTrainedModel) -> None:
    """The layers are alike, so they share one compiled graph."""
    if not shutil.which(os.environ.get("CXX", "g++")):
        print("There is no C++ compiler, so training will be slower", file=sys.stderr)
        return
    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer):
            layer.compile(dynamic=True)


def keep_freed_memory() -> None:
    """glibc hands large tensors back to the kernel, and each step then faults them in again."""
    if on_cpu() and platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
