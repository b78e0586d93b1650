"""The traces of a run, a log or a file of replies, each with what is known of its row."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from logictrack_benchmarks.accuracy.folder import Folder
from logictrack_benchmarks.data import BENCHMARKS
from logictrack_training.reasoner.drops import Drop
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.cli.saved import Saved, saved

_TRACES, _RUN = "traces.jsonl", "run.json"


@dataclass(frozen=True)
class Attempt:
    """`missed` is whether a gold label says that the answer is wrong."""

    trace: Trace
    missed: bool
    held_out: Drop | None


@dataclass(frozen=True)
class Unreadable:
    fault: str


def traces_file(source: Path) -> Path:
    return source / _TRACES if source.is_dir() else source


def attempts(source: Path) -> Iterator[Attempt | Unreadable]:
    """A log may have been cut in mid-line, so only a source with no trace at all is an error."""
    path, split = traces_file(source), _split(source)
    readable, first_fault = False, ""
    for each in saved(str(path)):
        try:
            attempt = _attempt(each, split)
        except ValueError as error:
            first_fault = first_fault or f" (line {each.line}: {error})"
            yield Unreadable(f"{path}, line {each.line}: {error}")
        else:
            readable = True
            yield attempt
    if not readable:
        raise ValueError(f"{path} holds no trace{first_fault}")


def _split(source: Path) -> str | None:
    if source.is_dir():
        return Folder(source).manifest().split
    in_a_run = source.name == _TRACES and source.with_name(_RUN).exists()
    return _split(source.parent) if in_a_run else None


def _attempt(each: Saved, split: str | None) -> Attempt:
    record = each.holder if isinstance(each.holder, dict) else {}
    if record.get("evaluation"):
        return Attempt(each.trace(), missed=False, held_out=Drop.EVALUATION)
    missed = "gold" in record and record.get("prediction") != record["gold"]
    # A user's own rows count as a test split too, but they are the user's to train on.
    published = record.get("benchmark") in BENCHMARKS
    held_out = {"train": None, None: Drop.UNKNOWN_SPLIT}.get(split, Drop.TEST_SPLIT)
    return Attempt(each.trace(), missed, held_out if published else None)
