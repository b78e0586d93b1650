"""The traces of a run, a log or a file of replies, each with what is known of its request."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from stat import S_IROTH

from logictrack_benchmarks.data import BENCHMARKS, SPLIT_BY_STORY
from logictrack_benchmarks.harness import Folder
from logictrack_training.reasoner.drops import Drop
from logictrack_vllm.audit.ledger import Ledger, unread
from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.cli.saved import Saved, saved

_TRACES, _RUN = "traces.jsonl", "run.json"
_LINES_TO_TELL_BY = 20


@dataclass(frozen=True)
class Attempt:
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
class Unreadable:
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


def attempts(source: Path, *, salted: bool = False) -> Iterator[Attempt | Unreadable]:
    """A log may have been cut in mid-line, so only a source with no trace at all is an error."""
    path, published = traces_file(source), _published(source)
    readable, first_fault = False, ""
    for each in saved(str(path)):
        try:
            attempt = _attempt(each, published, salted)
        except ValueError as error:
            first_fault = first_fault or f" (line {each.line}: {error})"
            yield Unreadable(f"{path}, line {each.line}: {error}")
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


def _attempt(each: Saved, published: dict[str, Drop], salted: bool) -> Attempt:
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
    return Attempt(
        trace,
        system if isinstance(system, str) else "",
        right,
        published.get(str(record.get("benchmark")), bar),
    )
