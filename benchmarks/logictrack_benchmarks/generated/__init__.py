"""Varied English sentences with gold logic, to train a translator and to test it."""

from logictrack_benchmarks.generated.frames import Pair, endless, pairs
from logictrack_benchmarks.generated.words import sentence
from logictrack_vllm.english.inflection import third_person as with_s

__all__ = ["Pair", "endless", "pairs", "sentence", "with_s"]
