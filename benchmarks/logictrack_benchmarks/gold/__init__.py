"""A second opinion on verified steps and answers, from logic that our translator did not write."""

from logictrack_benchmarks.gold.backtracks import Backtracks, count_backtracks
from logictrack_benchmarks.gold.checker import GoldCheck, check
from logictrack_benchmarks.gold.templates import BENCHMARKS as TEMPLATED
from logictrack_benchmarks.gold.templates import logic_of
from logictrack_benchmarks.gold.templates import read as read_template

__all__ = [
    "TEMPLATED",
    "Backtracks",
    "GoldCheck",
    "check",
    "count_backtracks",
    "logic_of",
    "read_template",
]
