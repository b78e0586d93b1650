import json

import pytest

from logictrack_vllm.cli.main import main


@pytest.fixture
def problems(tmp_path):
    """Four rows with different premises. Each claim is true."""
    path = tmp_path / "mine.jsonl"
    with path.open("w") as out:
        for name in ["Ann", "Bob", "Cy", "Di"]:
            premises, claim = [f"{name} is a pilot."], f"{name} is a pilot."
            row = {"id": name, "premises": premises, "claim": claim, "answer": "True"}
            print(json.dumps(row), file=out)
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def bench(problems, out):
    """Runs the command with one small block for each arm, unless `flags` say otherwise."""

    def run(url, arms, *flags):
        small = ["--concurrency", "2", "--requests", "2", "--rounds", "1", "--warm-up", "1"]
        where = ["--url", url, "--out", str(out)]
        return main(["bench", str(problems), "--arms", arms, *where, *small, *flags])

    return run


@pytest.fixture
def results(out):
    return lambda: json.loads((out / "results.json").read_text())


@pytest.fixture
def no_plots(monkeypatch):
    """A plot takes most of a second."""
    monkeypatch.setattr("logictrack_benchmarks.harness.speed.sweep_plot", lambda *_: b"")
