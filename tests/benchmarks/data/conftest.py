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
    """The one row of a benchmark, under a seed that makes it a test row."""

    def only(name):
        for seed in range(100):
            try:
                (row,) = load(name, data=tmp_path, seed=seed)
            except ValueError as error:
                if "none is in the test split" not in str(error):
                    raise
            else:
                return row
        pytest.fail("No seed makes it a test row.")

    return only
