"""The tries of the running requests, on the device that holds the logits."""

import numpy as np
import numpy.typing as npt
import torch

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS
from logictrack_kernels.trie import Trie


class TrieTable:
    """One trie for each request slot. No method waits for the device."""

    def __init__(self, slots: int, device: torch.device) -> None:
        shape = (slots, MAX_STEPS, MAX_TOKENS)
        self.tries = Trie(
            torch.zeros(shape, dtype=torch.int32, device=device),
            torch.zeros(shape, dtype=torch.float32, device=device),
        )
        self._filled = np.zeros(slots, dtype=bool)

    def put(self, slot: int, trie: Trie) -> None:
        _upload(trie.tokens, self.tries.tokens[slot])
        _upload(trie.shifts, self.tries.shifts[slot])
        self._filled[slot] = True

    def clear(self, slot: int) -> None:
        if self._filled[slot]:
            self.tries.shifts[slot].zero_()
            self._filled[slot] = False

    def holds_any(self, slots: npt.NDArray[np.integer]) -> bool:
        return bool(self._filled[slots].any())


def _upload(source: torch.Tensor, target: torch.Tensor) -> None:
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)
