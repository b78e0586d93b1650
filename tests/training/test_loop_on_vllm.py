"""A short form of the whole loop. So little training may win or lose."""

import json
from pathlib import Path

import pytest

from logictrack_training.loop.outcome import Outcome
from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.harvest import harvest
from logictrack_vllm.cli.main import main
from logictrack_vllm.engines.manifest import Manifest
from tests.scripted import Scripted, audit
from tests.servers import LOGICTRACK, MODEL, get, vllm_server

pytestmark = pytest.mark.vllm

RECIPE = """model = "the server's"
epochs = 1
rank = 8
learning_rate = 2e-3
batch = 1
gradient_checkpointing = false
"""


@pytest.fixture
async def trace_log(tmp_path):
    proof = "S1. From P1, P3: Mara is a worker.\nS2. From P2, S1: Mara is insured.\nAnswer: True"
    outcome = await audit(Scripted("S1. From P3: Mara is a cook.\n", proof))
    (tmp_path / "log.jsonl").write_text(outcome.trace.model_dump_json() + "\n")
    return str(tmp_path / "log.jsonl")


def test_two_rounds_run_against_a_live_server(tmp_path, problems, trace_log, capfd):
    recipe, out = tmp_path / "short.toml", tmp_path / "adapters" / "loop"
    recipe.write_text(RECIPE)
    out.parent.mkdir()
    serve = [LOGICTRACK, "serve", MODEL, "--adapters", str(out.parent), "--max-lora-rank", "8"]
    serve += ["--step-budget", "3", "--token-budget", "80", "--repairs", "0"]
    serve += ["--trace-log", trace_log, "--reading", "literal"]
    with vllm_server(serve, tmp_path / "server.log") as url:
        command = ["train", "loop", problems, "--url", url, "--recipe", str(recipe)]
        command += ["--warm-start", "8", "--rows", "2", "--validation", "2", "--traces", trace_log]
        assert main([*command, "--out", str(tmp_path / "elsewhere")]) == 2
        assert "leads out of the server's --adapters folder" in capfd.readouterr().err
        assert main([*command, "--out", str(out), "--recipe", "qwen"]) == 2
        assert "rank 32, and the server has --max-lora-rank 8" in capfd.readouterr().err
        assert main([*command, "--out", str(out)]) == 0
        report = capfd.readouterr().out
        aliases = json.loads(get(f"{url}/v1/logictrack/adapters"))["adapters"]
        assert main([*command, "--out", str(out)]) == 0
        again = capfd.readouterr()
        assert (again.out, "Round" in again.err) == (report, False)

    warm, tuned = (Manifest.read(out / f"round-{n}" / "adapter") for n in (0, 1))
    assert (warm.base_model, warm.examples, warm.backtrack_token) == (MODEL, 8, None)
    assert tuned.backtrack_token == 16
    logged = harvest([Path(trace_log)])
    assert (len(logged.trajectories), logged.dropped) == (1, {Drop.EVALUATION: 10})
    outcomes = [Outcome.read(out / f"round-{n}" / "outcome.json") for n in (0, 1)]
    assert [each.candidate.rows for each in outcomes] == [2, 2]
    assert bool(tuned.started_from) == outcomes[0].swapped
    winners = [each.candidate.model.replace("-candidate", "") for each in outcomes if each.swapped]
    assert [alias["version"] for alias in aliases] == winners[-1:]
