"""A short form of the whole loop. So little training may win or lose."""

import asyncio
import json
import stat

import pytest

from logictrack_training.loop.outcome import Outcome
from logictrack_training.reasoner.drops import Drop
from logictrack_training.reasoner.harvest import harvest
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.adapters.rehearsal import Rehearsal
from logictrack_vllm.cli.main import main
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.engines.remote import connect_to_server
from logictrack_vllm.reading.model import EngineError
from tests.policies.leave import EXAMPLES
from tests.scripted import Scripted
from tests.servers import LOGICTRACK, MODEL, get, vllm_server
from tests.training.traffic import fee, logged, mixed

pytestmark = pytest.mark.vllm

RECIPE = """model = "the server's"
examples = 6
epochs = 1
rank = 8
learning_rate = 2e-3
batch = 1
gradient_checkpointing = false
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Its log has everyday and policy questions, which so small a model could not have read."""
    home = tmp_path_factory.mktemp("loop")
    (home / "adapters").mkdir()
    (home / "short.toml").write_text(RECIPE)
    asyncio.run(logged(home / "log.jsonl", mixed()))
    return home


@pytest.fixture(scope="module")
def url(home):
    serve = [LOGICTRACK, "serve", MODEL, f"--adapters={home}/adapters", "--max-lora-rank", "8"]
    serve += ["--step-budget", "3", "--token-budget", "80", "--repairs", "0"]
    serve += [f"--trace-log={home}/log.jsonl", f"--rules={EXAMPLES}", "--reading", "literal"]
    with vllm_server(serve, home / "server.log") as url:
        yield url


def served(url, alias):
    aliases = json.loads(get(f"{url}/v1/logictrack/adapters"))["adapters"]
    return [each["version"] for each in aliases if each["alias"].startswith(alias)]


def winner(outcome):
    return [outcome.candidate.model.replace("-candidate", "")] * outcome.swapped


def test_one_command_takes_a_trace_log_to_an_adapter_that_is_judged(home, url, capfd):
    log, out = home / "log.jsonl", home / "adapters" / "traffic"
    command = ["train", "loop", str(log), "--url", url, "--recipe", str(home / "short.toml")]
    before = log.read_bytes()
    assert main([*command, "--out", str(home / "elsewhere")]) == 2
    assert "leads out of the server's --adapters folder" in capfd.readouterr().err
    assert main([*command, "--out", str(out), "--recipe", "qwen"]) == 2
    assert "rank 32, and the server has --max-lora-rank 8" in capfd.readouterr().err
    assert main([*command, "--out", str(out)]) == 0
    first = capfd.readouterr()
    assert "Examples kept: 24" in first.err and f"6  {Drop.HELD_OUT}" in first.err
    assert main([*command, "--out", str(out)]) == 0
    again = capfd.readouterr()
    assert (again.out, "Round" in again.err) == (first.out, False)

    tuned = Manifest.read(out / "round-1" / "adapter")
    assert (tuned.base_model, tuned.backtrack_token is None) == (MODEL, False)
    outcome = Outcome.read(out / "round-1" / "outcome.json")
    # The base model's answer is its second opinion, which every held-out problem shares.
    assert (outcome.candidate.rows, outcome.incumbent.right) == (6, 6)
    assert served(url, "reasoner") == winner(outcome)
    assert log.read_bytes() == before
    assert stat.S_IMODE((out / "round-1/data/backtrack.jsonl").stat().st_mode) == 0o600
    assert (
        len(json.loads((out / "loop.json").read_text())["terms"]["the hash of the weights"]) == 16
    )


def test_labelled_rows_are_collected_on_and_judged_beside_the_log(home, url, problems):
    log, out = home / "log.jsonl", home / "adapters" / "rows"
    command = ["train", "loop", problems, "--traces", str(log), "--url", url, "--alias", "rows"]
    command += ["--recipe", str(home / "short.toml"), "--rows", "2", "--validation", "3"]
    assert main([*command, "--out", str(out)]) == 0
    outcome = Outcome.read(out / "round-1" / "outcome.json")
    assert (outcome.candidate.rows, served(url, "rows")) == (3 + 3, winner(outcome))
    assert harvest([log]).dropped == {Drop.EVALUATION: 2 + 3 + 3}


async def test_a_rehearsal_that_the_server_cannot_hold_is_refused(home, url):
    question = fee("Jo", 20)
    trace = await question.put(Scripted(*question.scripts), home)
    async with connect_to_server(url, None) as client:
        for fields, cause in [
            ({"trace": trace, "model": "absent"}, "no reasoner's alias or version absent"),
            ({"trace": trace, "system": "?" * 2_000_000}, "at most 1,600,000 bytes"),
            (
                {"trace": trace.model_copy(update={"premises": trace.premises * 201})},
                "more premises",
            ),
        ]:
            with pytest.raises(EngineError, match=cause):
                await AdapterClient(client).rehearse(Rehearsal(**fields))
