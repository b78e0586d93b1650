"""Benchmarks and users' own files, read as rows."""

from logictrack_benchmarks.data.formats import reference_steps
from logictrack_benchmarks.data.loader import BENCHMARKS, PAPER_BENCHMARKS, SPLIT_BY_STORY, load
from logictrack_benchmarks.data.own import own
from logictrack_benchmarks.data.policies import DISPUTED, POLICY_SETS
from logictrack_benchmarks.data.records import SourceRecord, read_file
from logictrack_benchmarks.data.rows import (
    IS_IT_TRUE,
    GoldLogic,
    Row,
    digest,
    gold_logic,
    letters,
    sentences,
    tidy,
    words,
)
from logictrack_benchmarks.data.sources import find
from logictrack_benchmarks.data.written import CHAIN_SETS, Written, load_chains

__all__ = [
    "BENCHMARKS",
    "CHAIN_SETS",
    "DISPUTED",
    "IS_IT_TRUE",
    "PAPER_BENCHMARKS",
    "POLICY_SETS",
    "SPLIT_BY_STORY",
    "GoldLogic",
    "Row",
    "SourceRecord",
    "Written",
    "digest",
    "find",
    "gold_logic",
    "letters",
    "load",
    "load_chains",
    "own",
    "read_file",
    "reference_steps",
    "sentences",
    "tidy",
    "words",
]
