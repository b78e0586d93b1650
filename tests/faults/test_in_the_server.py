"""Real servers that are loaded, left, stopped and broken."""

import asyncio
import json
import re
import signal
import socket
import threading
from collections import Counter
from contextlib import contextmanager

import httpx
import openai
import psutil
import pytest

from tests.scripted import Reader
from tests.server.chat import CLAIM, LOOSE, PREMISES, REVIEWED, TYPED, chat, trace_of
from tests.servers import LOGICTRACK, MODEL, get, metric, mock_openai, vllm_process, wait_until

pytestmark = pytest.mark.vllm

REQUESTS, CLIENTS = 500, 64
_ONE_RUNNING = r"vllm:num_requests_running\{.*\} 1"


def body(content="Is Mara a worker?", **fields):
    return {"messages": [{"role": "user", "content": content}], **fields}


async def test_many_clients_get_no_server_error(server):
    kinds = [
        ("chat/completions", body(logictrack=REVIEWED, max_tokens=16)),
        ("chat/completions", body(logictrack=REVIEWED, max_tokens=16, stream=True)),
        ("chat/completions", body(TYPED, max_tokens=16, seed=1)),
        ("chat/completions", body("Hello!", max_tokens=4)),
        ("chat/completions", body(logictrack={"premises": 7})),
        ("logictrack/audit", REVIEWED | {"reasoning": "Mara is a pilot, so Mara is a worker."}),
    ]
    todo, statuses = iter(range(REQUESTS)), Counter()

    async def client():
        async with httpx.AsyncClient(base_url=f"{server}/v1/", timeout=600) as http:
            for number in todo:
                route, sent = kinds[number % len(kinds)]
                reply = await http.post(route, json=sent)
                statuses[500 if 'data: {"error"' in reply.text else reply.status_code] += 1

    await asyncio.gather(*(client() for _ in range(CLIENTS)))
    bad = len(range(4, REQUESTS, len(kinds)))
    assert statuses == {200: REQUESTS - bad, 400: bad}
    wait_until(lambda: not any(json.loads(get(f"{server}/v1/logictrack/status")).values()), 15)


def test_clients_that_stall_hold_nobody_up(server, client):
    sent = json.dumps(body(logictrack=REVIEWED, stream=True, max_tokens=16)).encode()
    head = b"POST /v1/chat/completions HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\n"
    request = head + b"content-length: %d\r\n\r\n%b" % (len(sent), sent)
    address = "127.0.0.1", httpx.URL(server).port
    with socket.create_connection(address) as deaf, socket.create_connection(address) as halting:
        deaf.sendall(request)
        halting.sendall(request[:-10])
        assert trace_of(chat(client, max_tokens=16)).premises
        wait_until(lambda: metric(server, "logictrack_requests") == 0, 60)


def test_a_prompt_that_nearly_fills_the_context_ends_in_length(client):
    def ask(padding, **fields):
        pad = {"text": "1" * padding + ".", "formula": "pad(mara)"}
        filler = [{"text": "1" * 900 + ".", "formula": "pad(mara)"}] * 3
        posed = {"premises": [*PREMISES, *filler, pad], "claim": CLAIM}
        return chat(client, logictrack=posed, seed=0, **fields)

    room = 4096 - ask(1, max_tokens=1).usage.prompt_tokens
    reply = ask(room - 5)
    assert (reply.choices[0].finish_reason, trace_of(reply).status) == ("length", "unverified")


@contextmanager
def in_mid_stream(log):
    """Yields a server, a stream that waits for its translator, and what lets that go on."""
    go = threading.Event()

    def translate(sent):
        go.wait()
        return Reader().reply(sent["messages"])

    with mock_openai(translate) as (mock, _):
        command = [LOGICTRACK, "serve", MODEL, "--translator-url", mock, "--step-budget", "3"]
        command += ["--trace-log", "/dev/full", "--shutdown-timeout", "120"]
        with (
            vllm_process(command, log) as (url, process),
            openai.OpenAI(base_url=f"{url}/v1", api_key="-", max_retries=0, timeout=60) as client,
        ):
            try:
                yield process, client, chat(client, LOOSE, None, stream=True, seed=0), go
            finally:
                go.set()


def test_an_answer_outlasts_a_sigterm_and_a_full_disk(tmp_path):
    def refuses():
        try:
            chat(client, logictrack=REVIEWED | {"method": "none"}, max_tokens=1)
        except openai.InternalServerError as error:
            return "shutting down" in error.message

    with in_mid_stream(tmp_path / "log") as (process, client, stream, go):
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping engine client" in (tmp_path / "log").read_text(), 10)
        wait_until(refuses, 30)
        go.set()
        assert trace_of(list(stream)[-1]).answer
        assert process.wait(60) == 0
        _, alive = psutil.wait_procs(family, 20)
        assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    log = (tmp_path / "log").read_text()
    assert "No space left" in log
    assert "logictrack_vllm/" not in log.partition("shutdown triggered")[2], "a traceback of ours"


def test_a_dead_engine_ends_the_stream_with_an_error_and_no_verdict(tmp_path):
    with in_mid_stream(tmp_path / "log") as (process, client, stream, go):
        url = str(client.base_url.join("/")).rstrip("/")
        family = psutil.Process(process.pid).children()
        (engine,) = (each for each in family if "EngineCor" in each.name())
        go.set()
        wait_until(lambda: re.search(_ONE_RUNNING, get(f"{url}/metrics")), 60)
        engine.kill()
        seen = []
        with pytest.raises(openai.APIError, match="EngineCore"):
            seen.extend(stream)
        assert not any("logictrack" in chunk.model_extra for chunk in seen)
        process.wait(60)
