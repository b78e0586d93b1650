"""The order in which examples are trained on."""

import random
from collections.abc import Iterator, Sequence

from torch.utils.data import Sampler

_POOL = 32
"""How many batches are sorted together."""


class SimilarLengths(Sampler[int]):
    """Each run of `size` examples has about one length, so a batch needs little padding.

    Transformers' own sampler goes from long to short again and again; this shuffles the batches.
    """

    def __init__(self, lengths: Sequence[int], size: int, seed: int) -> None:
        self._lengths = lengths
        self._size = size
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        chance = random.Random(f"{self._seed} {self._epoch}")
        order = chance.sample(range(len(self)), len(self))
        batches = [
            batch
            for pool in _runs(order, _POOL * self._size)
            for batch in _runs(sorted(pool, key=self._lengths.__getitem__), self._size)
        ]
        # A short batch stays last, or it would shift the boundaries of all that follow.
        batches.sort(key=lambda batch: (len(batch) < self._size, chance.random()))
        return (index for batch in batches for index in batch)


def _runs(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
