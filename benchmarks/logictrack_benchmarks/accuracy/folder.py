"""A run's folder: a manifest, and a line for each finished request."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from logictrack_benchmarks.accuracy.records import Key, Manifest, Result
from logictrack_vllm.files import explain, locked

Stored = TypeVar("Stored", bound=BaseModel)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._manifest = path / "run.json"
        self._traces = path / "traces.jsonl"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Keeps a second run out, and drops the half of a line that a kill may have left."""
        with locked(self.path):
            self._traces.touch()
            os.truncate(self._traces, sum(map(len, self._whole_lines())))
            with self._traces.open("ab+") as file:
                if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                    file.write(b"\n")
            yield

    def manifest(self) -> Manifest:
        if not self._manifest.exists():
            raise ValueError(f"{self.path} is not a run's folder: it has no {self._manifest.name}")
        return _read(Manifest, self._manifest.read_bytes(), str(self._manifest))

    def has_own_split(self) -> bool:
        """Whether its seed divided the stories, so that its train rows hold today's test rows.

        Up to version 2 `eval` did so. The loop never did, whatever seed its folders name.
        """
        manifest = self.manifest()
        in_a_loop = (self.path.resolve().parent.parent / "loop.json").exists()
        return manifest.version < 3 and manifest.seed != 0 and not in_a_loop

    def begin(self, wanted: Manifest) -> Manifest:
        """The folder's manifest. A run goes on only with the model and settings it began with."""
        if not self._manifest.exists() or not self._traces.stat().st_size:
            draft = self._manifest.with_suffix(".new")
            draft.write_text(wanted.model_dump_json(indent=2), encoding="utf-8")
            draft.replace(self._manifest)
        stored = self.manifest()
        if change := difference(_terms(stored), _terms(wanted)):
            raise ValueError(f"{self.path} holds another run ({change}): give a new --out")
        return stored

    def results(self) -> Iterator[Result]:
        """Each once, even if files were joined by hand."""
        seen: set[Key] = set()
        for number, line in enumerate(self._whole_lines(), 1):
            if line.strip():
                result = _read(Result, line, f"{self._traces}, line {number}")
                if result.key not in seen:
                    seen.add(result.key)
                    yield result

    def add(self, result: Result) -> None:
        with self._traces.open("a", encoding="utf-8") as file:
            file.write(f"{result.model_dump_json(by_alias=True)}\n")

    def _whole_lines(self) -> Iterator[bytes]:
        with self._traces.open("rb") as file:
            yield from (line for line in file if line.endswith(b"\n") or _is_json(line))


def difference(old: dict[str, object], new: dict[str, object]) -> str | None:
    changed = (name for name in old if name in new and old[name] != new[name])
    return next((f"{name} is {old[name]}, not {new[name]}" for name in changed), None)


def _terms(manifest: Manifest) -> dict[str, object]:
    rules = {"the rule set's hash": manifest.rules.sha256[:12] if manifest.rules else "none"}
    return {"seed": manifest.seed, "split": manifest.split, **rules, **manifest.setup.terms}


def _is_json(line: bytes) -> bool:
    """An editor may have taken the last line's end away, and that line is whole all the same."""
    try:
        from_json(line)
    except ValueError:
        return False
    return True


def _read(kind: type[Stored], text: bytes, where: str) -> Stored:
    try:
        return kind.model_validate_json(text.decode("utf-8-sig"))
    except ValidationError as error:
        raise ValueError(f"{where}: {explain(error)}") from None
