"""Benchmarks and users' own files, read as rows."""

from logictrack_benchmarks.data.formats import reference_steps
from logictrack_benchmarks.data.loader import BENCHMARKS, PAPER_BENCHMARKS, SPLIT_BY_STORY, load
from logictrack_benchmarks.data.own import own_row
from logictrack_benchmarks.data.records import SourceRecord, read_file
from logictrack_benchmarks.data.rows import (
    IS_IT_TRUE,
    GoldLogic,
    Row,
    digest,
    gold_logic,
    sentences,
    words,
)
from logictrack_benchmarks.data.sets import CHAIN_SETS, DISPUTED, POLICY_SETS, Written, load_chains
from logictrack_benchmarks.data.stories import near_to, overlap, unlike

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
    "gold_logic",
    "load",
    "load_chains",
    "near_to",
    "overlap",
    "own_row",
    "read_file",
    "reference_steps",
    "sentences",
    "unlike",
    "words",
]
