"""What training learns from: the traces of a run or a log, and the rows of a benchmark."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from pathlib import Path
from stat import S_IROTH
from typing import Any, Self

from logictrack_benchmarks.data import BENCHMARKS, SPLIT_BY_STORY, Row, load, unlike
from logictrack_benchmarks.harness import Folder
from logictrack_vllm.audit.ledger import Ledger, unread
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.cli.saved import Saved, saved

_TRACES, _RUN = "traces.jsonl", "run.json"
_LINES_TO_TELL_BY = 20


class Drop(StrEnum):
    """Why a trace or a wrong step is not trained on, in the words that a user reads."""

    UNREADABLE = "not a trace that can be read"
    TEST_SPLIT = "from a published benchmark's test split"
    UNKNOWN_SPLIT = "from a published benchmark, with no run.json to say which split"
    OTHER_SPLIT = "from a run whose seed chose its own split, which has test stories of today's"
    EVALUATION = "logged for an evaluation, whose own folder has the gold label and the split"
    SALTED = "of a request with a cache_salt, which is used only with --salted"
    WITHHELD = "as a client got it, with its steps withheld. The server's trace log has them"
    HELD_OUT = "near a problem that is kept apart for judging"
    OTHER_METHOD = "not made by method ledger"
    DISPUTED = "read in a way that a second opinion or a gold label does not bear out"
    WORD_FOR_WORD = "of version 1, whose reading no second opinion or gold label has confirmed"
    NOT_CALIBRATED = "proved, but read by a model that had not passed `logictrack calibrate`"
    NOT_VERIFIED = "not verified"
    NO_STEPS = "without a step"
    HANDED_ANSWER = "with an answer that no step states, and that was not the reasoner's first"
    WRONG_ANSWER = "verified, but the gold label differs"
    DUPLICATE = "the same problem and path as another"

    HOLDS_TOKEN = "with <backtrack> in a step's text"
    INCOMPLETE = "with a step that is empty or cites no line"

    OUR_FAULT = "our own error, time-out or untranslated premise"
    UNCHECKED = "without a verdict against it"
    RESTATED = "a restated line, which was not rewound"
    NO_PATH = "of a problem that has no verified path"
    OTHER_READING = "judged by other formulas than those of the verified path"
    OTHER_PREFIX = "after other steps than those of a verified path"
    VERIFIED_ELSEWHERE = "verified on the path itself"
    PLACE_TAKEN = "at a position that has a wrong step already"


def tally(title: str, counts: Counter[Any], first: Mapping[str, str] | None = None) -> list[str]:
    """A total, and under it each reason with its count and any `first` case."""
    lines = [f"{title}: {counts.total():,}"]
    for reason, count in counts.most_common():
        lines.append(f"{count:9,}  {reason}")
        lines += [f"{'':13}first: {first[reason]}"] if first else []
    return lines


@dataclass(frozen=True)
class Traced:
    """`right` is what a gold label says of the answer. With a `bar`, none of it may be used."""

    trace: Trace
    system: str
    right: bool | None
    bar: Drop | None

    @property
    def is_disputed(self) -> bool:
        """A label against an answer that the solver proved is a label against the reading."""
        trace = self.trace
        is_solvers = trace.answer_status in (Status.VERIFIED, Status.CONDITIONAL)
        return trace.is_disputed or (is_solvers and self.right is False)

    @property
    def is_settled(self) -> bool:
        """Whether the solver's answer can be relied on, whatever the reasoner made of it."""
        trace, ledger = self.trace, Ledger.of(self.trace)
        if not trace.solver_answer or self.is_disputed or trace.doubts or unread(ledger.statements):
            return False
        is_confirmed = ledger.is_calibrated and trace.second_opinion == trace.solver_answer
        return is_confirmed or ledger.is_exact or trace.answer_status is Status.VERIFIED


@dataclass(frozen=True)
class BadLine:
    fault: str


def traces_file(source: Path) -> Path:
    return source / _TRACES if source.is_dir() else source


def holds_traces(source: Path) -> bool:
    """As against rows of problems, which come in files of the same kind."""
    if not traces_file(source).is_file():
        return False
    for each in islice(saved(str(traces_file(source))), _LINES_TO_TELL_BY):
        with suppress(ValueError):
            return bool(each.trace())
    return False


def is_private(source: Path) -> bool:
    """Whether other users cannot read it, as with a trace log. A pipe may come from one."""
    path = traces_file(source)
    return not (path.is_file() and path.stat().st_mode & S_IROTH)


def attempts(source: Path, *, salted: bool = False) -> Iterator[Traced | BadLine]:
    """A log may have been cut in mid-line, so only a source with no trace at all is an error."""
    path, published = traces_file(source), _published(source)
    readable, first_fault = False, ""
    for each in saved(str(path)):
        try:
            attempt = _attempt(each, published, salted)
        except ValueError as error:
            first_fault = first_fault or f" (line {each.line}: {error})"
            yield BadLine(f"{path}, line {each.line}: {error}")
        else:
            readable = True
            yield attempt
    if not readable:
        raise ValueError(f"{path} holds no trace{first_fault}")


def _published(source: Path) -> dict[str, Drop]:
    """The benchmarks whose rows may be test rows here. A user's own are the user's to train on."""
    if source.name == _TRACES and source.with_name(_RUN).exists():
        source = source.parent
    if not source.is_dir():
        return dict.fromkeys(BENCHMARKS, Drop.UNKNOWN_SPLIT)
    folder = Folder(source)
    if folder.manifest().split != "train":
        return dict.fromkeys(BENCHMARKS, Drop.TEST_SPLIT)
    return dict.fromkeys(SPLIT_BY_STORY if folder.has_own_split() else (), Drop.OTHER_SPLIT)


def _attempt(each: Saved, published: dict[str, Drop], salted: bool) -> Traced:
    trace, record = each.trace(), each.holder if isinstance(each.holder, dict) else {}
    right = record.get("prediction") == record["gold"] if "gold" in record else None
    is_given = all(each.reviewed for each in Ledger.of(trace).statements)
    bars = {
        Drop.EVALUATION: record.get("evaluation"),
        Drop.SALTED: record.get("salted") and not salted,
        Drop.WITHHELD: trace.withheld,
        Drop.OTHER_METHOD: trace.method != "ledger",
        Drop.WORD_FOR_WORD: trace.version == 1 and right is None and not is_given,
    }
    bar = next((drop for drop, holds in bars.items() if holds), None)
    system = record.get("system")
    return Traced(
        trace,
        system if isinstance(system, str) else "",
        right,
        published.get(str(record.get("benchmark")), bar),
    )


@dataclass(frozen=True)
class Rows:
    """A few to judge adapters by, and for each benchmark a pool of the rest."""

    validation: list[Row]
    pools: list[list[Row]]

    @classmethod
    def load(
        cls, names: Sequence[str], data: Path | None, validation: int, *, labelled: bool = True
    ) -> Self:
        """Of a published benchmark, the train split. A user's own file is used whole."""
        rows = cls([], [])
        for name in dict.fromkeys(names):
            published = name.partition("=")[0].lower() in BENCHMARKS
            loaded = load(
                name, data=data, split="train" if published else "test", labelled=labelled
            )
            apart = loaded[:validation]
            pool = unlike(loaded[validation:], apart, reworded=False)
            if not pool:
                raise ValueError(
                    f"{name} has {len(loaded)} rows, and none is left to collect on once "
                    f"{len(apart)} and those with their premises are kept apart. Lower --validation"
                )
            rows.validation.extend(apart)
            rows.pools.append(pool)
        return rows

    def of_round(self, number: int, count: int) -> list[Row]:
        """The next `count` of each benchmark. When a pool runs out it starts again."""
        first = (number - 1) * count
        return [
            pool[(first + index) % len(pool)]
            for pool in self.pools
            for index in range(min(count, len(pool)))
        ]
