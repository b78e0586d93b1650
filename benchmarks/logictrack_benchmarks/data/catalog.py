"""Which benchmarks there are, and which files hold them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

import logictrack_vllm
from logictrack_benchmarks.data import formats
from logictrack_benchmarks.data.own import own
from logictrack_benchmarks.data.records import Record
from logictrack_benchmarks.data.row import Row


class Division(Enum):
    BY_STORY = auto()
    BY_FILE = auto()
    TEST_ONLY = auto()


@dataclass(frozen=True)
class Format:
    """`marker` is a field that tells it from others, and `files` are the published names."""

    read: Callable[[str, Record], Row | None]
    marker: str
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Benchmark:
    """The first format is the default.

    `reworded` is for stories that recur in other words, and `columns` for a table with no header.
    `shipped` has the file of each split that comes with the package.
    """

    name: str
    formats: tuple[Format, ...]
    division: Division = Division.BY_STORY
    reworded: bool = False
    columns: tuple[str, ...] = ()
    shipped: Mapping[str, Path] = field(default_factory=dict)


def _logic_llm(*files: str) -> Format:
    return Format(formats.logic_llm, "context", files)


FOLIO = Format(formats.folio, "conclusion", ("folio-train.jsonl", "folio-validation.jsonl"))
OWN = Format(own, "answer", ("problems.jsonl",))
UNLABELLED = tuple(Format(own, marker, ()) for marker in ("premises", "message"))
_LOGIC_REWARD = Format(formats.logic_reward, "premise", ("data.jsonl",))
_SHIPPED = Path(logictrack_vllm.__file__).parent / "reading" / "problems"

_ALL = (
    Benchmark("esnli", (_LOGIC_REWARD,)),
    Benchmark(
        "folio",
        (_LOGIC_REWARD, FOLIO, _logic_llm("FOLIO/dev.json")),
        reworded=True,
    ),
    Benchmark("logiqa", (_LOGIC_REWARD,), reworded=True),
    Benchmark("prontoqa", (_LOGIC_REWARD, _logic_llm("ProntoQA/dev.json"))),
    Benchmark(
        "proofwriter",
        (_LOGIC_REWARD, _logic_llm("ProofWriter/dev.json", "ProofWriter/test.json")),
    ),
    Benchmark("qasc", (_LOGIC_REWARD, Format(formats.qasc, "formatted_question"))),
    Benchmark(
        "sara",
        (Format(formats.sara, "case", ("train.tsv", "test.tsv")),),
        division=Division.TEST_ONLY,
        columns=("case", "question", "answer"),
    ),
    Benchmark(
        "semeval",
        (
            Format(formats.semeval, "syllogism", ("test_data_subtask_2.json", "train_data.json")),
            Format(formats.semeval, "syllogism", ("test_data_subtask_1.json",)),
        ),
        division=Division.BY_FILE,
    ),
    Benchmark(
        "proverqa",
        (
            Format(formats.proverqa, "nl2fol", ("easy.json", "medium.json", "hard.json")),
            _LOGIC_REWARD,
        ),
    ),
    Benchmark("pubmedqa", (Format(formats.pubmedqa, "final_decision", ("ori_pqal.json",)),)),
    Benchmark(
        "everyday",
        (OWN,),
        division=Division.TEST_ONLY,
        shipped={split: _SHIPPED / f"everyday-{split}.jsonl" for split in ("test", "dev")},
    ),
)

CATALOG = {benchmark.name: benchmark for benchmark in _ALL}
BENCHMARKS = tuple(CATALOG)
PAPER_BENCHMARKS = BENCHMARKS[:8]
SPLIT_BY_STORY = tuple(each.name for each in _ALL if each.division is Division.BY_STORY)
