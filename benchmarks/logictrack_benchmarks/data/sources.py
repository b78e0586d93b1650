"""Finding a benchmark's files under a folder."""

import glob
from collections.abc import Sequence
from pathlib import Path

from logictrack_benchmarks.data.catalog import Benchmark, Format

_HEAD_BYTES = 65_536


def find(folder: Path, benchmark: Benchmark, formats: Sequence[Format]) -> list[Path]:
    """The files of the first format that is there. Two that differ under one name are an error."""
    for format in formats:
        found = []
        for name in format.files:
            named = _named(folder, name, benchmark)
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
    raise missing(benchmark, f"It is not under {folder}")


def find_all(folder: Path, benchmark: Benchmark, formats: Sequence[Format]) -> list[Path]:
    return [
        path
        for format in formats
        for name in format.files
        for path in _named(folder, name, benchmark)
        if _fits(path, format)
    ]


def missing(benchmark: Benchmark, cause: str) -> ValueError:
    name, files = benchmark.name, ", ".join(benchmark.formats[0].files)
    beside = " with statutes.txt" if benchmark.columns else ""
    return ValueError(
        f"{name} needs {files}{beside}. {cause}. Get it from {benchmark.home}, "
        f"and put it in the data folder or give {name}=FILE."
    )


def _named(folder: Path, name: str, benchmark: Benchmark) -> list[Path]:
    # Unlike Path.rglob, this follows links to folders and stays out of .git and .venv.
    hits = glob.glob(f"**/{Path(name).name}", root_dir=folder, recursive=True)  # noqa: PTH207
    paths = [folder / hit for hit in sorted(hits) if (folder / hit).absolute().match(name)]
    if benchmark.columns:  # Many data sets have a test.tsv.
        paths = [path for path in paths if path.with_name("statutes.txt").is_file()]
    return [path for path in paths if path.is_file()]


def _fits(path: Path, format: Format) -> bool:
    with path.open("rb") as file:
        return f'"{format.marker}"'.encode() in file.read(_HEAD_BYTES).lower()
