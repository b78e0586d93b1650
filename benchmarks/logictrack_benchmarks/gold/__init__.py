"""Checks of verified steps and answers, by logic that our translator did not write."""

from logictrack_benchmarks.gold.actions import DAMAGES, Spoiler, VagueChain, gold_proof
from logictrack_benchmarks.gold.checker import Backtracks, GoldCheck, check, count_backtracks
from logictrack_benchmarks.gold.templates import BENCHMARKS as TEMPLATED
from logictrack_benchmarks.gold.templates import logic_of
from logictrack_benchmarks.gold.templates import read as read_template

__all__ = [
    "DAMAGES",
    "TEMPLATED",
    "Backtracks",
    "GoldCheck",
    "Spoiler",
    "VagueChain",
    "check",
    "count_backtracks",
    "gold_proof",
    "logic_of",
    "read_template",
]
