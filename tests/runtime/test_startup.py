"""What real vLLM shows as it starts, and what it leaves when it is killed."""

import subprocess
import time

import openai
import psutil
import pytest

from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.search.roles import Replies
from tests.random_models import MISTRAL_FLAGS, mistral_at
from tests.server.chat import LOOSE, TYPED, chat, trace_of
from tests.servers import (
    LOGICTRACK,
    SMALL,
    free_port,
    survivors_of_killing,
    vllm_process,
    wait_until,
)

pytestmark = pytest.mark.vllm


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    return mistral_at(tmp_path_factory.mktemp("mistral"))


@pytest.fixture(scope="module")
def site(mistral, tmp_path_factory):
    log = tmp_path_factory.mktemp("startup") / "log"
    command = [LOGICTRACK, "serve", mistral, *MISTRAL_FLAGS, "--token-budget=150", "--repairs=0"]
    with vllm_process(command, log, VLLM_LOGGING_LEVEL=None) as (url, process):
        yield url, process, log


def test_serve_shows_its_progress_and_no_warnings(site, mistral):
    url, _, log = site
    wait_until(lambda: "Ready" in log.read_text(), 10)
    assert [each for each in log.read_text().splitlines() if not each.startswith("INFO: ")] == [
        "Starting vLLM",
        f"Loading {mistral}",
        "Warming up",
        f"Ready. The page is at {url}/logictrack/ and the API at {url}/v1",
    ]


def test_mistral_reasons_and_reads(site, mistral):
    with openai.OpenAI(base_url=f"{site[0]}/v1", api_key="none") as client:
        plain, loose = (chat(client, each, {}, model=mistral, seed=0) for each in (TYPED, LOOSE))
    assert trace_of(plain).steps or trace_of(plain).rejected
    assert loose.usage.completion_tokens_details.translation_tokens > 0


async def test_mistral_behind_a_url_keeps_its_grammar(site):
    async with connect(site[0], None, 60) as client:
        model = Replies(RemoteEngine(Endpoint("translator", client, None)))
        asked = [{"role": "user", "content": "Well?"}]
        assert await model.reply(asked, grammar="Yes", max_tokens=8) == "Yes"


def test_no_engine_outlives_a_server_that_is_killed(site):
    assert survivors_of_killing(site[1]) == []


def test_a_server_that_is_stopped_as_it_starts_ends(mistral):
    command = [LOGICTRACK, "serve", mistral, *MISTRAL_FLAGS, *SMALL, "--port", str(free_port())]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        server = psutil.Process(process.pid)
        assert any(line.startswith(b"Loading") for line in process.stderr)
        wait_until(lambda: any("spawn_main" in str(e.cmdline()) for e in server.children()), 120)
        time.sleep(1)
        process.terminate()
        try:
            assert b"Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130


def test_no_engine_outlives_a_command_that_is_killed_as_it_starts(mistral):
    command = [LOGICTRACK, "ask", "Mara is a pilot. Is Mara a pilot?", "--model", mistral]
    with subprocess.Popen([*command, *MISTRAL_FLAGS, *SMALL], stderr=subprocess.PIPE) as process:
        assert b"Warming up\n" in process.stderr
        assert survivors_of_killing(process) == []
