"""A run's folder. Replies are only ever added to it, and the rest is written anew by each run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

from logictrack_benchmarks.translation.records import Detail
from logictrack_benchmarks.translation.report import Report
from logictrack_vllm.files import locked

Details = Literal["rows", "steps"]


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.replies = path / "replies.jsonl"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps a second run out."""
        if (self.path / "run.json").exists():
            raise ValueError(f"{self.path} holds a run of `logictrack eval`: give a new --out")
        with locked(self.path):
            yield

    def drop_details(self) -> None:
        """An earlier run's would pass for those of a run that does not get as far."""
        for name in get_args(Details):
            (self.path / f"{name}.jsonl").unlink(missing_ok=True)

    def write_details(self, name: Details, details: Iterable[Detail]) -> None:
        with (self.path / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(f"{detail.model_dump_json()}\n" for detail in details)

    def write_report(self, report: Report) -> None:
        (self.path / "results.json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
        (self.path / "report.md").write_text(report.markdown(), encoding="utf-8")
