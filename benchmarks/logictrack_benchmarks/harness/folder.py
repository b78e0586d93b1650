"""A run's folder: the records that it keeps, and the report that is made from them."""

import os
from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Generic, Self, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from logictrack_benchmarks.harness.records import EvalRecord, RunManifest, difference
from logictrack_benchmarks.harness.report import RunReport, web_page
from logictrack_vllm.files import explain, locked, read_record, write_record

Stored = TypeVar("Stored", bound=BaseModel)

# Each command's own file. They all write a `report.md`, so no two may share a folder.
_MARKS = {"eval": "run.json", "eval-translator": "replies.jsonl", "bench": "results.json"}


class Journal(Generic[Stored]):
    """JSON lines that only grow, of records that have a `key`. A kill costs one line at most.

    A `lenient` one skips a damaged line, whose record can be made again.
    """

    def __init__(self, path: Path, kind: type[Stored], *, lenient: bool = False) -> None:
        self.path = path
        self.keys: set[Hashable] = set()
        self._kind = kind
        self._lenient = lenient

    def __iter__(self) -> Iterator[Stored]:
        """Each once, even if files were joined by hand."""
        seen: set[Hashable] = set()
        for number, line in enumerate(self._whole_lines(), 1):
            try:
                record = self._kind.model_validate_json(line.removeprefix(BOM_UTF8))
            except ValidationError as error:
                if self._lenient or not line.strip():
                    continue
                raise ValueError(f"{self.path}, line {number}: {explain(error)}") from None
            if _key(record) not in seen:
                seen.add(_key(record))
                yield record

    def opened(self) -> Self:
        """Ready to be added to, without the half of a line that a kill may have left."""
        with self.path.open("ab+") as file:
            size = file.truncate(sum(map(len, self._whole_lines())))
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                file.write(b"\n")
        self.keys = set(map(_key, self))
        return self

    def add(self, record: Stored) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write(f"{record.model_dump_json(by_alias=True)}\n")
        self.keys.add(_key(record))

    def _whole_lines(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from (line for line in file if line.endswith(b"\n") or _is_json(line))


class Folder:
    """`manifest` and `results` are those of a run of `eval`, which training reads too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.traces = Journal(path / "traces.jsonl", EvalRecord)
        self._manifest = path / _MARKS["eval"]

    @property
    def command(self) -> str | None:
        """The one whose run it holds."""
        return next((name for name, file in _MARKS.items() if (self.path / file).exists()), None)

    @contextmanager
    def writing(self, command: str = "eval") -> Iterator[None]:
        """Keeps a second run out, and another command's."""
        with locked(self.path):
            if self.command not in (None, command):
                raise ValueError(
                    f"{self.path} holds a run of `logictrack {self.command}`: give a new --out"
                )
            yield

    def begin(self, wanted: RunManifest) -> RunManifest:
        """The folder's manifest. A run goes on only with the model and settings it began with."""
        if not self.traces.opened().keys or not self._manifest.exists():
            write_record(wanted, self._manifest)
        stored = self.manifest()
        if change := difference(stored.terms, wanted.terms):
            raise ValueError(f"{self.path} holds another run ({change}): give a new --out")
        return stored

    def manifest(self) -> RunManifest:
        return self.read("eval", RunManifest)

    def read(self, command: str, kind: type[Stored]) -> Stored:
        if self.command != command:
            raise ValueError(f"{self.path} holds no run of `logictrack {command}`")
        return read_record(kind, self.path / _MARKS[command])

    def results(self) -> Iterator[EvalRecord]:
        return iter(self.traces)

    def has_own_split(self) -> bool:
        """Whether its seed divided the stories, so that its train rows hold today's test rows.

        Up to version 2 `eval` did so. The loop never did, whatever seed its folders name.
        """
        manifest = self.manifest()
        in_a_loop = (self.path.resolve().parent.parent / "loop.json").exists()
        return manifest.version < 3 and manifest.seed != 0 and not in_a_loop

    def write_lines(self, name: str, lines: Iterable[str]) -> None:
        (self.path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def publish(self, *reports: RunReport) -> str:
        """Writes `report.md` with its figures, and `report.html`, which needs no other file.

        Returns the text without the figures.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        texts, linked, whole = [], [], []
        for report in reports:
            texts.append(text := report.markdown())
            linked.append(text)
            whole.append(text)
            for name, png in report.figures.items():
                (self.path / name).write_bytes(png)
                linked.append(f"![{Path(name).stem}]({name})\n")
                whole.append(
                    f"![{Path(name).stem}](data:image/png;base64,{b64encode(png).decode()})\n"
                )
        page = web_page(reports[0].title, "\n".join(whole))
        (self.path / "report.md").write_text("\n".join(linked), encoding="utf-8")
        (self.path / "report.html").write_text(page, encoding="utf-8")
        return "\n".join(texts)


_key = attrgetter("key")


def _is_json(line: bytes) -> bool:
    """An editor may have taken the last line's end away, and that line is whole all the same."""
    try:
        from_json(line)
    except ValueError:
        return False
    return True
