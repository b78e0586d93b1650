"""Which benchmarks there are, and the way from a name to the rows of one split."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Literal

import logictrack_vllm
from logictrack_benchmarks.data import formats, sets, sources, stories
from logictrack_benchmarks.data.own import own_row, question
from logictrack_benchmarks.data.records import SourceRecord, read_file, read_hub
from logictrack_benchmarks.data.rows import GoldLogic, Row, digest, words
from logictrack_vllm.api import only_policy
from logictrack_vllm.settings import read_settings


class Division(Enum):
    BY_STORY = auto()
    BY_FILE = auto()
    TEST_ONLY = auto()


@dataclass(frozen=True)
class FileFormat:
    """`marker` is a field that tells it from others, and `files` are the published names."""

    read: Callable[[str, SourceRecord], Row | None]
    marker: str
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Benchmark:
    """The first format is the default.

    `reworded` is for stories that recur in other words, and `columns` for a table with no header.
    `shipped` has the file of each split that comes with the package.
    """

    name: str
    formats: tuple[FileFormat, ...]
    division: Division = Division.BY_STORY
    reworded: bool = False
    columns: tuple[str, ...] = ()
    shipped: Mapping[str, Path] = field(default_factory=dict)


def _logic_llm(*files: str) -> FileFormat:
    return FileFormat(formats.logic_llm, "context", files)


FOLIO = FileFormat(formats.folio, "conclusion", ("folio-train.jsonl", "folio-validation.jsonl"))
OWN = FileFormat(own_row, "answer", ("problems.jsonl",))
UNLABELLED = tuple(FileFormat(own_row, marker, ()) for marker in ("premises", "message"))
_LOGIC_REWARD = FileFormat(formats.logic_reward, "premise", ("data.jsonl",))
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
    Benchmark("qasc", (_LOGIC_REWARD, FileFormat(formats.qasc, "formatted_question"))),
    Benchmark(
        "sara",
        (FileFormat(formats.sara, "case", ("train.tsv", "test.tsv")),),
        division=Division.TEST_ONLY,
        columns=("case", "question", "answer"),
    ),
    Benchmark(
        "semeval",
        (
            FileFormat(
                formats.semeval, "syllogism", ("test_data_subtask_2.json", "train_data.json")
            ),
            FileFormat(formats.semeval, "syllogism", ("test_data_subtask_1.json",)),
        ),
        division=Division.BY_FILE,
    ),
    Benchmark(
        "proverqa",
        (
            FileFormat(formats.proverqa, "nl2fol", ("easy.json", "medium.json", "hard.json")),
            _LOGIC_REWARD,
        ),
    ),
    Benchmark("pubmedqa", (FileFormat(formats.pubmedqa, "final_decision", ("ori_pqal.json",)),)),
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


_Read = tuple[SourceRecord, Row]

_HEAD_BYTES = 65_536


def load(
    name: str,
    *,
    data: Path | None,
    split: Literal["test", "dev", "train"] = "test",
    seed: int = 0,
    labelled: bool = True,
    rules: str | None = None,
) -> list[Row]:
    """The rows of a benchmark, of `benchmark=SOURCE` or of a user's own file.

    With no `data` folder and no source, a named set is downloaded.
    The `seed` shuffles them, so the first N are a sample, and moves none to another split.
    A user's rows need answers only if they are to be `labelled`. With `rules`, the path of a rule
    set, they are questions to it. Any fault in the input is a `ValueError`.
    """
    if data is not None and not data.is_dir():
        raise ValueError(f"The data folder {data} is not a folder.")
    if name in sets.POLICY_SETS and rules is None:
        if split != "test":
            raise ValueError(f"{name} is for testing only, and has no {split} split.")
        return _shuffled(sets.POLICY_SETS[name](data), seed)
    benchmark, source = _identify(name, labelled)
    if rules is not None:
        if source != name:
            raise ValueError(f"--rules is for a file of your own questions, not for {name}.")
        (policy,) = only_policy(read_settings({"rules": rules})).values()
        benchmark = replace(benchmark, formats=(replace(OWN, read=partial(question, policy)),))
    if split == "train" and benchmark.division is Division.TEST_ONLY:
        raise ValueError(f"{benchmark.name} is for testing only, and has no train split.")
    if not source and split in benchmark.shipped:
        source = str(benchmark.shipped[split])
    elif split == "dev":
        raise ValueError(f"{name} has no dev split: only everyday does.")
    read = _distinct(_rows(benchmark, _records(benchmark, source, data)))
    rows, test = _divide(benchmark, read)
    # Someone who names their own copy may have no network.
    releases = benchmark.formats if data or not source else ()
    if split != "train":
        rows = test
    else:
        test += _divide(benchmark, _rows_under(data, benchmark, releases))[1]
        rows = stories.unlike(rows, test, reworded=benchmark.reworded)
    if not read:
        raise ValueError(f"{name} has no rows.")
    if not rows:
        raise ValueError(f"{name} has {len(read)} rows, and none is in the {split} split.")
    if all(row.gold != "Inconsistent" for row in rows):
        rows = [replace(row, labels=_without("Inconsistent", row.labels)) for row in rows]
    if FOLIO in releases:
        rows = _with_logic(rows, _rows_under(data, benchmark, [FOLIO]))
    return _shuffled(rows, seed)


def _shuffled(rows: Iterable[Row], seed: int) -> list[Row]:
    return sorted(rows, key=lambda row: digest(seed, row.id))


def _without(answer: str, labels: Mapping[str, str]) -> dict[str, str]:
    return {each: label for each, label in labels.items() if each != answer}


def _identify(name: str, labelled: bool) -> tuple[Benchmark, str]:
    known, _, source = name.partition("=")
    if known.lower() in CATALOG:
        return CATALOG[known.lower()], source
    if not Path(name).suffix or ("=" in name and not Path(name).expanduser().exists()):
        names = ", ".join((*BENCHMARKS, *sets.POLICY_SETS))
        raise ValueError(f"{known!r} is not a benchmark ({names}) or a .jsonl or .csv file.")
    return Benchmark(
        Path(name).stem, (OWN,) if labelled else UNLABELLED, division=Division.TEST_ONLY
    ), name


def _records(benchmark: Benchmark, source: str, data: Path | None) -> Iterator[SourceRecord]:
    if not source:
        return _read(benchmark, _files(data, benchmark, benchmark.formats[:1]))
    if source.startswith("hf:"):
        return read_hub(source)
    path = Path(source).expanduser()
    paths = _files(path, benchmark, benchmark.formats) if path.is_dir() else [path]
    return _read(benchmark, paths)


def _files(data: Path | None, benchmark: Benchmark, formats: Sequence[FileFormat]) -> list[Path]:
    """Of the first format that is there. Two that differ under one name are an error."""
    for format in formats:
        found = []
        for name in format.files:
            named = _named(data, benchmark, name)
            # If none fits, reading one gives a better message than "not found".
            paths = [path for path in named if _fits(path, format)] or named
            if len(paths) > 1 and len({path.read_bytes() for path in paths}) > 1:
                raise ValueError(
                    f"{benchmark.name} could be any of {', '.join(map(str, paths))}. "
                    f"Choose with {benchmark.name}=FILE."
                )
            found += paths[:1]
        if found:
            return found
    raise sources.missing(formats[0].files[0], data)


def _named(data: Path | None, benchmark: Benchmark, name: str) -> list[Path]:
    paths = sources.find_all(name, data)
    if benchmark.columns:  # Many data sets have a test.tsv. SARA's is beside its statutes.
        homes = {each.parent for each in sources.find_all("statutes.txt", data)}
        if paths and not homes:
            raise sources.missing("statutes.txt", data)
        return [path for path in paths if path.parent in homes]
    return paths


def _fits(path: Path, format: FileFormat) -> bool:
    with path.open("rb") as file:
        return f'"{format.marker}"'.encode() in file.read(_HEAD_BYTES).lower()


def _read(benchmark: Benchmark, paths: Iterable[Path]) -> Iterator[SourceRecord]:
    return (record for path in paths for record in read_file(path, benchmark.columns))


def _rows_under(
    data: Path | None, benchmark: Benchmark, formats: Iterable[FileFormat]
) -> Iterator[_Read]:
    named = (
        (path, f) for f in formats for name in f.files for path in _named(data, benchmark, name)
    )
    return _rows(benchmark, _read(benchmark, (path for path, f in named if _fits(path, f))))


def _rows(benchmark: Benchmark, records: Iterable[SourceRecord]) -> Iterator[_Read]:
    for record in records:
        format = next((each for each in benchmark.formats if each.marker in record), None)
        if format is None:
            markers = dict.fromkeys(f"`{each.marker}`" for each in benchmark.formats)
            raise record.error(f"{' or '.join(markers)} is missing or empty")
        with record.blamed():
            row = format.read(benchmark.name, record)
        if row:
            yield record, row


def _distinct(read: Iterable[_Read]) -> list[_Read]:
    by_content: dict[object, _Read] = {}
    for record, row in read:
        content = (row.message, row.premises, row.claim, row.options, row.gold)
        by_content.setdefault(content, (record, row))
    by_id: dict[str, SourceRecord] = {}
    for record, row in by_content.values():
        if (first := by_id.setdefault(row.id, record)) is not record:
            raise record.error(f"the id {row.id!r} is also on {first.place} of {first.path.name}")
    return list(by_content.values())


def _divide(benchmark: Benchmark, read: Iterable[_Read]) -> tuple[list[Row], list[Row]]:
    train: list[Row] = []
    test: list[Row] = []
    for record, row in read:
        match benchmark.division:
            case Division.BY_STORY:
                is_test = stories.is_test(row)
            case Division.BY_FILE:
                is_test = not record.path.name.startswith("train")
            case Division.TEST_ONLY:
                is_test = True
        (test if is_test else train).append(row)
    return train, test


def _with_logic(rows: Sequence[Row], annotated: Iterable[_Read]) -> list[Row]:
    """Copies of FOLIO have no formulas. A row gets them if its story is the same, word for word."""
    known: dict[object, GoldLogic] = {}
    for _, row in annotated:
        if row.logic:
            known[_story(row)] = replace(row.logic, claim=None)
            known[_story(row), words(row.claim or ""), row.gold] = row.logic

    def annotate(row: Row) -> Row:
        story = _story(row)
        logic = known.get((story, words(row.claim or ""), row.gold)) or known.get(story)
        if row.logic or not logic:
            return row
        formulas = {words(sentence): formula for sentence, formula in logic.premises}
        premises = tuple((premise, formulas[words(premise)]) for premise in row.premises or ())
        claim = (row.claim, logic.claim[1]) if row.claim and logic.claim else None
        return replace(row, logic=GoldLogic(premises, claim))

    return list(map(annotate, rows))


def _story(row: Row) -> frozenset[tuple[str, ...]]:
    return frozenset(map(words, row.premises or ()))
