"""The shared server, under many clients and under clients that stall."""

import asyncio
import json
import socket
from collections import Counter

import httpx
import pytest

from tests.server.chat import CLAIM, PREMISES, REVIEWED, TYPED, chat, trace_of
from tests.servers import get, metric, wait_until

pytestmark = pytest.mark.vllm

REQUESTS, CLIENTS = 500, 64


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


def test_a_costly_body_is_refused_on_every_route_that_takes_one(server):
    paths = json.loads(get(f"{server}/openapi.json"))["paths"]
    routes = [path for path, methods in paths.items() if "post" in methods]
    assert {"/invocations", "/tokenize", "/v1/messages", "/v1/logictrack/audit"} <= set(routes)
    costly = json.dumps({"messages": [0] * 200_000})
    with httpx.Client(base_url=server, headers={"content-type": "application/json"}) as http:
        assert {http.post(route, content=costly).status_code for route in routes} == {413}
