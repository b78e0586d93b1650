import json

import pytest

from logictrack_benchmarks.data import load


@pytest.fixture
def write(tmp_path):
    """Writes text as it is, and anything else in the format that the name gives."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            lines = content if path.suffix == ".jsonl" else [content]
            content = "".join(f"{json.dumps(line)}\n" for line in lines)
        path.write_bytes(content.encode())
        return path

    return write


@pytest.fixture
def only(tmp_path):
    """The one row of a benchmark, from whichever split it falls in."""

    def only(name):
        try:
            (row,) = load(name, data=tmp_path)
        except ValueError as error:
            if "none is in the test split" not in str(error):
                raise
            (row,) = load(name, data=tmp_path, split="train")
        return row

    return only
