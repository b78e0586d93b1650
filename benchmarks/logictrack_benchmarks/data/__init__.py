"""Benchmarks and users' own files, read as rows. `docs/datasets.md` gives the rules."""

from logictrack_benchmarks.data.catalog import BENCHMARKS, PAPER_BENCHMARKS
from logictrack_benchmarks.data.loader import load

__all__ = ["BENCHMARKS", "PAPER_BENCHMARKS", "load"]
