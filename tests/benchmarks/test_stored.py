"""Run folders that earlier versions wrote. `accuracy/` and `translation/` resume others."""

import json
import shutil
from pathlib import Path

import pytest

from logictrack_vllm.cli.main import main
from tests.benchmarks.accuracy.stand_in import stand_in


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored"), tmp_path / "stored")


def test_load_runs_make_one_report(stored, capsys):
    folders = [str(stored / name) for name in ("bench-1", "bench-3")]
    assert main(["bench", "--report", *folders, "--out", str(stored)]) == 0
    report = capsys.readouterr().out
    assert report.count("| concurrency 1 | ledger | 1 | 100.0 (21–100) | 0.0 | 0.0 |") == 2
    assert report.count("| concurrency 1 | ledger | 10.0 | 3.0 | 5.0 | 2.0 | 7.0 | 2 |") == 2


def test_an_evaluation_goes_on_without_asking_again(stored, tmp_path, capsys):
    row = {"id": "Ann", "premises": ["Ann is a pilot."], "claim": "Ann is a pilot."}
    (rows := tmp_path / "mine.jsonl").write_text(json.dumps(row | {"answer": "True"}))
    flags = ["--arms", "ledger", "--samples", "2", "--out", str(stored / "eval-3")]
    with stand_in() as (url, received):
        assert (main(["eval", str(rows), "--url", url, *flags]), len(received)) == (0, 1)
    assert "| mine | ledger | 1 | 2 | 100.0 " in capsys.readouterr().out


@pytest.mark.parametrize("name", ["eval-audit-1", "eval-audit-2"])
def test_audits_of_chains_replay(stored, name):
    assert main(["replay", str(stored / name / "gpt4-proofwriter-test.jsonl")]) == 0


@pytest.mark.parametrize(
    ("command", "name", "owner"),
    [
        ("eval-translator", "bench-3", "bench"),
        ("eval-translator", "eval-3", "eval"),
        ("bench", "eval-translator", "eval-translator"),
        ("eval", "bench-1", "bench"),
    ],
)
def test_no_command_writes_over_anothers_run(stored, capsys, command, name, owner):
    assert main([command, "everyday", "--out", str(stored / name)]) == 2
    assert f"holds a run of `logictrack {owner}`" in capsys.readouterr().err
