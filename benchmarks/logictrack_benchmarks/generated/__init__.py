"""Varied English sentences with gold logic, to train a translator and to test it."""

from logictrack_benchmarks.generated.sampling import Pair, pairs

__all__ = ["Pair", "pairs"]
