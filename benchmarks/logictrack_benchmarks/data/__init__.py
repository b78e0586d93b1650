"""Benchmarks and users' own files, read as rows. `docs/datasets.md` gives the rules."""

from logictrack_benchmarks.data.catalog import BENCHMARKS, PAPER_BENCHMARKS, SPLIT_BY_STORY
from logictrack_benchmarks.data.chains import reference_steps
from logictrack_benchmarks.data.loader import load
from logictrack_benchmarks.data.own import own
from logictrack_benchmarks.data.parts import (
    IS_IT_TRUE,
    digest,
    gold_logic,
    letters,
    sentences,
    tidy,
    words,
)
from logictrack_benchmarks.data.records import Record, read_file
from logictrack_benchmarks.data.row import GoldLogic, Row

__all__ = [
    "BENCHMARKS",
    "IS_IT_TRUE",
    "PAPER_BENCHMARKS",
    "SPLIT_BY_STORY",
    "GoldLogic",
    "Record",
    "Row",
    "digest",
    "gold_logic",
    "letters",
    "load",
    "own",
    "read_file",
    "reference_steps",
    "sentences",
    "tidy",
    "words",
]
