"""examples/grpo.py runs in tests/rewards."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from logictrack_vllm.audit.trace import Status, Trace
from tests.chains.auditing import ChainReader
from tests.servers import mock_openai

EXAMPLES = Path(__file__).parents[1] / "examples"


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.vllm
def test_the_openai_client(server):
    *_, answer, status = run(sys.executable, EXAMPLES / "client.py", server).splitlines()
    assert answer.startswith("Answer: ")
    assert Status(status.removeprefix("Status: ")) is not Status.NOT_AUDITED


@pytest.mark.vllm
def test_curl(server):
    trace = Trace.model_validate(json.loads(run(EXAMPLES / "curl.sh", server))["logictrack"])
    assert trace.answer and [each.read_by for each in trace.premises] == ["client"] * 2


def test_the_python_api():
    with mock_openai(lambda body: ChainReader().reply(body["messages"])) as (url, _):
        lines = run(sys.executable, EXAMPLES / "audit.py", url).splitlines()
    assert (lines[0], lines[-1]) == ("unsupported    Mara is a cook.", "Status: unverified")
