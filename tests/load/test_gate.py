"""The keys, before a route that echoes its request's key, with no vLLM started."""

from argparse import Namespace

import pytest
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.testclient import TestClient
from vllm.entrypoints.serve.middleware.authenticate import AuthenticationMiddleware

from logictrack_vllm.logic.pool import asker
from logictrack_vllm.server import gate
from logictrack_vllm.settings import Settings

CHAT = "/v1/chat/completions"
ADMIN = [
    "/v1/logictrack/adapters",
    "/v1/logictrack/adapters/live/rollback",
    "/v1/logictrack/adapters/rehearsal/",
    "/v1/load_lora_adapter",
]


def site(key=None, admin=None, root_path="", **settings):
    app = FastAPI(root_path=root_path)
    app.state.args = Namespace(api_key=key and [key])
    app.api_route("/{path:path}", methods=["POST", "OPTIONS"])(lambda: "reached")
    gate.install(app, Settings(admin_api_key=admin, **settings))
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"])
    if key:
        app.add_middleware(AuthenticationMiddleware, tokens=[key])
    return TestClient(app)


def post(http, path, key=None):
    return http.post(path, headers={"authorization": f"Bearer {key}"} if key else {})


@pytest.mark.parametrize("path", ADMIN)
def test_only_the_admin_key_opens_an_adapter_route(path):
    http = site("chat", "admin")
    statuses = [post(http, path, key).status_code for key in (None, "wrong", "chat", "admin")]
    assert statuses == [401, 401, 403, 200]
    assert "LOGICTRACK_ADMIN_API_KEY" in post(http, path, "chat").text


@pytest.mark.parametrize("admin", [None, "chat"])
def test_a_keyed_server_with_no_admin_key_of_its_own_says_what_to_set(admin):
    reply = post(site("chat", admin), ADMIN[0], "chat")
    assert reply.status_code == 403
    assert "Start the server with LOGICTRACK_ADMIN_API_KEY" in reply.text


def test_a_server_with_no_key_guards_its_adapters_only_if_it_has_an_admin_key():
    assert post(site(), ADMIN[0]).status_code == 200
    http = site(admin="admin")
    asked = (CHAT, None), (ADMIN[0], None), (ADMIN[0], "admin")
    assert [post(http, *each).status_code for each in asked] == [200, 403, 200]


def test_a_server_that_withholds_shows_its_metrics_to_the_admin_key_alone():
    http = site("chat", "admin", withhold_unverified=True)
    statuses = [post(http, "/metrics", key).status_code for key in (None, "chat", "admin")]
    assert statuses == [403, 403, 200]
    assert post(site("chat", "admin"), "/metrics").status_code == 200


def test_each_request_takes_its_own_turns_at_the_solver():
    askers = []
    http = site()
    http.app.router.routes.clear()
    http.app.post("/ask")(lambda: askers.append(asker.get()))
    assert [post(http, "/ask").status_code for _ in range(2)] == [200, 200]
    assert len(set(askers) - {None}) == 2


def test_either_key_chats_in_either_header():
    http = site("chat", "admin")
    for key, status in ("chat", 200), ("admin", 200), ("wrong", 401), ("", 401):
        assert post(http, CHAT, key).status_code == status
        assert http.post(CHAT, headers={"x-api-key": key}).status_code == status


@pytest.mark.parametrize(("root", "prefix"), [("/api", "/api"), ("/v", ""), ("/v1/", "")])
def test_a_root_path_opens_nothing(root, prefix):
    assert post(site("chat", "admin", root), prefix + ADMIN[0], "chat").status_code == 403


def test_a_browsers_preflight_needs_no_key_and_reaches_no_route():
    http = site("chat")
    asking = {"origin": "http://localhost", "access-control-request-method": "POST"}
    assert http.options(CHAT, headers=asking).text == "OK"
    assert http.options(CHAT).status_code == 401
