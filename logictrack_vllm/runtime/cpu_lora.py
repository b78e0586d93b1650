"""LoRA on a CPU, which `patches` puts in place of vLLM's own.

vLLM 0.32 marks a token that has no adapter with slot -1, and its CPU code takes that for the last
slot. The translator's adapter would then change the reasoner's tokens whenever they share a batch.
It also copies the adapter's matrices once for each token, which is slow.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from vllm.lora.punica_wrapper.punica_cpu import PunicaWrapperCPU


class MaskedLora(PunicaWrapperCPU):
    """The used slots' matrices multiply the whole batch, and count only for their own tokens."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._layers: dict[torch.Tensor, _Fused] = {}

    def update_metadata(self, *args: Any, **kwargs: Any) -> None:
        super().update_metadata(*args, **kwargs)
        self._tokens = _use(self.token_lora_indices)
        self._samples = _use(self.sampler_indices)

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
        if self._tokens:
            self._layer(lora_a_stacked, lora_b_stacked).add(y, x, self._tokens, scale)

    def add_lora_logits(
        self,
        y: torch.Tensor,
        x: torch.Tensor,
        lora_a_stacked: torch.Tensor,
        lora_b_stacked: torch.Tensor,
        scale: float,
        **_: Any,
    ) -> None:
        if self._samples:
            self._layer([lora_a_stacked], [lora_b_stacked]).add(y, x, self._samples, scale)

    def _layer(self, a: Sequence[torch.Tensor], b: Sequence[torch.Tensor]) -> "_Fused":
        if a[0] not in self._layers:
            self._layers[a[0]] = _Fused(a, b)
        return self._layers[a[0]]


class _Use(NamedTuple):
    """The span of slots that a batch uses, and for each row those in it that are not its own."""

    slots: slice
    others: torch.Tensor


def _use(slots: torch.Tensor) -> _Use | None:
    if not (used := set(slots.tolist()) - {-1}):
        return None
    start, stop = min(used), max(used) + 1
    return _Use(slice(start, stop), slots[:, None, None] != torch.arange(start, stop)[:, None])


class _Fused:
    """One layer's matrices in two, since a small product costs little more than its call.

    vLLM's own tensors become views of these, so an adapter that it loads later lands here too.
    Each of `a` is (slot, 1, rank, input), and each of `b` is (slot, 1, output, rank).
    """

    def __init__(self, a: Sequence[torch.Tensor], b: Sequence[torch.Tensor]) -> None:
        ranks, widths = [each.shape[2] for each in a], [each.shape[2] for each in b]
        with torch.inference_mode(False), torch.no_grad():
            self._a = torch.cat(list(a), dim=2)
            self._b = b[0].new_zeros(len(b[0]), 1, sum(ranks), sum(widths))
            rows = torch.split(self._b, ranks, dim=2)
            blocks = [torch.split(each, widths, dim=3)[n].mT for n, each in enumerate(rows)]
            views = *torch.split(self._a, ranks, dim=2), *blocks
            for theirs, ours in zip([*a, *b], views, strict=True):
                theirs.data = ours.copy_(theirs)

    def add(self, y: torch.Tensor, x: torch.Tensor, use: _Use, scale: float) -> None:
        """Outputs may be padded."""
        a, b = self._a[use.slots].flatten(0, 2), self._b[use.slots].flatten(0, 2)
        low = x.to(a.dtype) @ a.T
        low.view(*use.others.shape[:2], -1).masked_fill_(use.others, 0)
        width = min(y.shape[1], b.shape[1])
        y[:, :width].add_(low @ b[:, :width], alpha=scale)
