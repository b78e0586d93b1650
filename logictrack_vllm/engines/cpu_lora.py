"""LoRA on a CPU, in place of vLLM's own.

vLLM 0.32 marks a token that has no adapter with slot -1, and its CPU code takes that for the last
slot. The translator's adapter would then change the reasoner's tokens whenever they share a batch.
It also copies the adapter's matrices once for each token, which is slow.
"""

from typing import Any
from unittest.mock import patch

import torch
from torch.nn.functional import linear
from vllm.lora.punica_wrapper.punica_cpu import PunicaWrapperCPU
from vllm.platforms.cpu import CpuPlatform
from vllm.v1.worker.cpu_worker import CPUWorker


class Worker(CPUWorker):
    def load_model(self, *args: Any, **kwargs: Any) -> None:
        with patch.object(CpuPlatform, "get_punica_wrapper", lambda *_: f"{__name__}.MaskedLora"):
            super().load_model(*args, **kwargs)


class MaskedLora(PunicaWrapperCPU):
    """A used slot's matrices multiply the whole batch, and count only for that slot's tokens."""

    def update_metadata(self, *args: Any, **kwargs: Any) -> None:
        super().update_metadata(*args, **kwargs)
        self._tokens = _masks(self.token_lora_indices)
        self._samples = _masks(self.sampler_indices)

    def add_lora_linear(
        self,
        y: torch.Tensor,
        x: torch.Tensor,
        lora_a_stacked: tuple[torch.Tensor, ...],
        lora_b_stacked: tuple[torch.Tensor, ...],
        scale: float,
        output_slices: tuple[int, ...],
        **_: Any,
    ) -> None:
        start = 0
        for a, b, width in zip(lora_a_stacked, lora_b_stacked, output_slices, strict=True):
            _add(y[:, start : start + width], x, a, b, self._tokens, scale)
            start += width

    def add_lora_logits(
        self,
        y: torch.Tensor,
        x: torch.Tensor,
        lora_a_stacked: torch.Tensor,
        lora_b_stacked: torch.Tensor,
        scale: float,
        **_: Any,
    ) -> None:
        _add(y, x, lora_a_stacked, lora_b_stacked, self._samples, scale)


def _masks(slots: torch.Tensor) -> dict[int, torch.Tensor]:
    """For each slot that the batch uses, the rows that are not its own."""
    return {slot: slots[:, None] != slot for slot in set(slots.tolist()) - {-1}}


def _add(
    y: torch.Tensor,
    x: torch.Tensor,
    a: torch.Tensor,
    b: torch.Tensor,
    masks: dict[int, torch.Tensor],
    scale: float,
) -> None:
    """`a` is (slot, 1, rank, input) and `b` is (slot, 1, output, rank). Outputs may be padded."""
    width = min(y.shape[1], b.shape[2])
    for slot, others in masks.items():
        low = linear(x.to(a.dtype), a[slot, 0]).masked_fill_(others, 0)
        y[:, :width].add_(linear(low, b[slot, 0, :width]), alpha=scale)
