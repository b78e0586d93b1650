"""Reading files and Hugging Face data sets as records that know where they came from."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from logictrack_vllm.files import JsonRow, json_rows, text_lines

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class SourceRecord:
    """Field names are in lower case, and empty fields are left out."""

    path: Path
    place: str
    fields: Mapping[str, Any]

    def __getitem__(self, name: str) -> Any:
        if name not in self.fields:
            raise ValueError(f"`{name}` is missing or empty")
        return self.fields[name]

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def get(self, name: str) -> Any:
        return self.fields.get(name)

    def text(self, name: str) -> str:
        if isinstance(self[name], list | dict):
            raise ValueError(f"`{name}` must be text, not a {type(self[name]).__name__}")
        return str(self[name]).strip()

    def error(self, cause: object) -> ValueError:
        return ValueError(f"{self.path}, {self.place}: {cause}.")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """For the block that reads its fields, so that any fault in them names its place."""
        try:
            yield
        except ValueError as error:
            raise self.error(error) from None
        except (TypeError, KeyError, AttributeError) as error:
            raise self.error(f"a field has the wrong shape ({error})") from error


def read_file(
    path: Path, columns: Sequence[str] = (), headed: Sequence[str] = ("message", "premises")
) -> Iterator[SourceRecord]:
    """A table's header has one of the names `headed`. `columns` are of a TSV that has no header."""
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".json", ".csv", ".tsv"):
        raise ValueError(f"{path}: expected a .jsonl, .json, .csv or .tsv file.")
    lines = list(text_lines(path))
    if suffix in (".jsonl", ".json"):
        return _json_records(path, lines)
    return _table(path, lines, *((0, "\t", columns) if columns else _header(path, lines, headed)))


def read_each(
    read: Callable[[SourceRecord], Kind | None], records: Iterable[SourceRecord]
) -> Iterator[Kind]:
    """`read` returns None for a record that is to be left out."""
    for record in records:
        with record.blamed():
            found = read(record)
        if found:
            yield found


def read_hub(source: str) -> Iterator[SourceRecord]:
    """`hf:NAME[:config[:split]]`, with every split if none is named."""
    name, config, split, *_ = [*source.removeprefix("hf:").split(":"), "", ""]
    import datasets  # Slow to import, and behind an extra.

    try:
        loaded = datasets.load_dataset(name, config or None, split=split or None)
    except Exception as error:  # The hub, the network and Arrow each raise their own kinds.
        advice = "--data FOLDER reads the publisher's files instead"
        raise ValueError(f"{source} could not be loaded: {error}\n{advice}") from error
    for part, rows in ({split: loaded} if split else loaded).items():
        for number, fields in enumerate(rows, 1):
            yield _record(Path(f"hf:{name}", part), f"row {number}", fields)


def _record(path: Path, place: str, fields: object) -> SourceRecord:
    if not isinstance(fields, dict):
        raise ValueError(f"{path}, {place}: expected an object, not {str(fields)[:40]}.")
    filled = {name.strip().lower(): value for name, value in fields.items() if _is_filled(value)}
    return SourceRecord(path, place, filled)


def _is_filled(value: object) -> bool:
    """pandas holds an empty cell as NaN."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return not is_nan and value not in (None, []) and bool(str(value).strip())


def _json_records(path: Path, lines: Sequence[str]) -> Iterator[SourceRecord]:
    rows = list(json_rows(lines))
    match rows:
        case [JsonRow(found=dict() as by_id)] if all(isinstance(v, dict) for v in by_id.values()):
            for number, (key, fields) in enumerate(by_id.items(), 1):
                yield _record(path, f"row {number}", {"id": key} | fields)
            return
    share_lines = len({row.line for row in rows}) < len(rows)
    for number, row in enumerate(rows, 1):
        if isinstance(row.found, ValueError):
            raise ValueError(f"{path}, line {row.line}: {row.found}.")
        yield _record(path, f"row {number}" if share_lines else f"line {row.line}", row.found)


def _header(
    path: Path, lines: Sequence[str], headed: Sequence[str]
) -> tuple[int, str, Sequence[str]]:
    """It shows where the titles end and what separates the cells. A title may say "Premises" too,
    so a line that also names `answer` comes first."""
    cut = (
        (number, delimiter, _names(line, delimiter))
        for number, line in enumerate(lines, 1)
        if re.search("|".join(headed), line, re.IGNORECASE)
        for delimiter in ",;\t|"
    )
    headers = [each for each in cut if set(headed) & set(each[2])]
    if not headers:
        raise ValueError(f"{path}: no header names a column `{'` or `'.join(headed)}`.")
    header = max(headers, key=lambda each: ("answer" in each[2], len(each[2]) > 1))
    number, _, names = header
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"{path}, line {number}: two columns are named `{twice[0]}`.")
    return header


def _names(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip().lower() for cell in cells]


def _table(
    path: Path, lines: Sequence[str], start: int, delimiter: str, names: Sequence[str]
) -> Iterator[SourceRecord]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"line {start + 1}"
    try:
        for cells in reader:
            if "".join(cells[len(names) :]).strip():
                raise csv.Error(f"more than {len(names)} cells; quote text with a {delimiter!r}")
            if "".join(cells).strip():
                yield _record(path, place, dict(zip(names, cells, strict=False)))
            place = f"line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise ValueError(f"{path}, {place}: the row cannot be read ({error}).") from None
