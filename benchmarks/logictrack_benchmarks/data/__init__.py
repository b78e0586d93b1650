"""Benchmarks and users' own files, read as rows. `docs/datasets.md` gives the rules."""

from logictrack_benchmarks.data.catalog import BENCHMARKS, PAPER_BENCHMARKS, SPLIT_BY_STORY
from logictrack_benchmarks.data.loader import load

__all__ = ["BENCHMARKS", "PAPER_BENCHMARKS", "SPLIT_BY_STORY", "load"]
