"""Varied English sentences with gold logic, to train a translator and to test it."""

from logictrack_benchmarks.generated.english import sentence, with_s
from logictrack_benchmarks.generated.sampling import Pair, endless, pairs

__all__ = ["Pair", "endless", "pairs", "sentence", "with_s"]
