"""Avg@k, Pass@k, FVR, RVR and RGD, in `logictrack eval`."""

import json
from math import log

import pytest

from logictrack_benchmarks.harness.accuracy import granularity_deviation
from logictrack_vllm.cli.main import main
from tests.benchmarks.accuracy.stand_in import stand_in

PREMISES = [
    {"id": f"P{number}", "text": "", "formula": formula}
    for number, formula in enumerate(["a", "a -> b", "b -> c", "a -> d"], 1)
]


def step(number, formula, cited, uses=None, status="verified"):
    grounds = {"cited": cited.split(), "uses": (uses or cited).split()}
    return {"id": f"S{number}", "text": "", "formula": formula, "status": status, **grounds}


STEPS = [
    step(1, "b", "P1 P2"),
    step(2, "d", "P1", uses="P1 P4"),
    step(3, None, "P1", status="untranslatable"),
    step(4, "a and c", "P1 P2 P3"),
    step(5, "c", "S1 P3"),
]


@pytest.fixture
def evaluate(problems, tmp_path, capsys):
    def evaluate(url, samples):
        command = ["eval", str(problems), "--arms", "none,ledger", "--url", url]
        assert main([*command, "--samples", str(samples), "--out", str(tmp_path / "run")]) == 0
        return capsys.readouterr().out

    return evaluate


def test_more_samples_are_added_to_a_run_each_with_its_own_seed(evaluate):
    with stand_in() as (url, received):
        assert "Avg@k" not in evaluate(url, 1)
        assert "| mine | ledger | 4 | 3 | 75.0 (30–95) | 75.0 (30–95) |" in evaluate(url, 3)
    assert len(received) == 3 * 4 * 3
    assert len({body["seed"] for body in received if "seed" in body}) == 3 * 4


def test_the_report_counts_every_sample_by_the_definitions(evaluate, tmp_path, capsys):
    with stand_in() as (url, _):
        evaluate(url, 2)
    path = tmp_path / "run" / "traces.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records:
        right = (record["row"], record["sample"]) in {("Ann", 0), ("Ann", 1), ("Bob", 1)}
        record |= {"prediction": record["gold"] if right else None, "reference_steps": 5}
        claim = {"text": "", "formula": "c"}
        record["logictrack"] |= {"premises": PREMISES, "claim": claim, "steps": STEPS}
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    main(["eval", "--report", str(path.parent)])
    report = capsys.readouterr().out
    assert "| mine | ledger | 4 | 2 | 37.5 (9–78) | 50.0 (15–85) |" in report
    # The answer True rests on two steps, and BASE's False on none.
    assert f"| mine | ledger | 4 | 32 of 40 | 75.0 | 50.0 | {log(2):.2f} (n = 8) |" in report
    assert f"| mine | none | 4 | 32 of 40 | 75.0 | 50.0 | {log(6):.2f} (n = 8) |" in report


def test_rgd_is_zero_at_the_gold_length_and_the_same_either_side():
    assert granularity_deviation(3, 3) == 0
    assert granularity_deviation(1, 3) == pytest.approx(granularity_deviation(7, 3))
