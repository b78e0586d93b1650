"""A real server as a compliance assistant would have it: a key, and nothing unverified let out."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import openai
import pytest

from tests.scripted import Reader
from tests.server.chat import LOOSE, REVIEWED, TYPED, chat, content_of, trace_of
from tests.servers import LOGICTRACK, MODEL, metric, mock_openai, vllm_server, wait_until

pytestmark = pytest.mark.vllm

KEY = {"authorization": "Bearer secret"}
PUBLIC = re.compile(r"/(health|ping|load|version|metrics|logictrack(/.*)?)")
AUDITED = re.compile(r"/v1/(chat/completions|models|logictrack/.*)")


@dataclass(frozen=True)
class Site:
    url: str
    folder: Path
    translating: threading.Event


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, translating = tmp_path_factory.mktemp("guarded"), threading.Event()
    translating.set()

    def translate(body):
        translating.wait()
        is_known = "Mara" in body["messages"][-1]["content"]
        return Reader().reply(body["messages"]) if is_known else "?"

    with mock_openai(translate) as (mock, _):
        command = [LOGICTRACK, "serve", MODEL, "--api-key", "secret", "--withhold-unverified"]
        command += ["--translator-url", mock, "--step-budget", "3", "--max-audits", "2"]
        command += ["--trace-log", str(folder / "traces.jsonl")]
        with vllm_server(command, folder / "log") as url:
            yield Site(url, folder, translating)


@pytest.fixture
def client(site):
    with openai.OpenAI(base_url=f"{site.url}/v1", api_key="secret", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def routes(site):
    """Every one that vLLM says it serves."""
    listed = re.findall(r"Route: (\S+), Methods: (\w+)", (site.folder / "log").read_text())
    named = {"/invocations", "/v1/completions", "/v1/responses", "/v1/messages"}
    assert named | {"/v1/chat/completions/batch"} <= {path for path, _ in listed}
    return [(path, method) for path, method in listed if not PUBLIC.fullmatch(path)]


def statuses(site, routes, headers=None):
    with httpx.Client(base_url=site.url, headers=headers) as http:
        return {path: http.request(method, path, json={}).status_code for path, method in routes}


def test_no_route_answers_without_the_key(site, routes):
    assert set(statuses(site, routes).values()) == {401}
    public = [(path, "GET") for path in ("/health", "/metrics", "/logictrack/")]
    assert set(statuses(site, public).values()) == {200}


def test_every_route_that_does_not_audit_is_closed(site, routes):
    others = [(path, method) for path, method in routes if not AUDITED.fullmatch(path)]
    assert set(statuses(site, others, KEY).values()) == {403}


@pytest.mark.parametrize(
    ("content", "logictrack", "fields", "cause"),
    [
        (TYPED, False, {}, "requires an audit"),
        (TYPED, {"method": "none"}, {}, "requires ledger"),
        (TYPED, {"method": "paper"}, {}, "requires ledger"),
        (TYPED, None, {"response_format": {"type": "json_object"}}, "cannot be audited"),
        ("Write a haiku about rain.", None, {}, "question"),
    ],
)
def test_no_chat_request_gets_round_the_audit(client, content, logictrack, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        chat(client, content, logictrack, **fields)


def test_the_audit_route_is_closed_since_it_quotes_the_model(client):
    body = {"context": TYPED, "reasoning": "Mara is a cook."}
    with pytest.raises(openai.PermissionDeniedError, match="withholds"):
        client.post("logictrack/audit", body=body, cast_to=object)


def test_a_verified_answer_is_sent(client):
    replies = (chat(client, seed=seed) for seed in range(20))
    reply = next(each for each in replies if not trace_of(each).withheld)
    assert trace_of(reply).status == "verified"
    assert reply.choices[0].message.content.endswith("Answer: True")


def test_any_other_reaches_the_trace_log_alone(site, client):
    question = "Zorblat mostly likes kippers. Is Zorblat usually content?"
    chunks = list(chat(client, question, {"events": True}, stream=True, seed=0))
    trace, finish_reason = trace_of(chunks[-1]), chunks[-1].choices[0].finish_reason
    assert content_of(chunks) == "[withheld: the answer is unverified]"
    assert (finish_reason, trace.answer, trace.steps) == ("content_filter", None, ())
    assert sum("logictrack_event" in chunk.model_extra for chunk in chunks) == 1
    logged = json.loads((site.folder / "traces.jsonl").read_text().splitlines()[-1])["logictrack"]
    assert logged["answer"] and not logged["withheld"]
    assert "Zorblat" not in (site.folder / "log").read_text()


def test_a_full_queue_turns_the_next_request_away_and_the_others_go_on(site, client):
    def ask(salt):
        return chat(client, LOOSE, None, {"cache_salt": salt}, max_tokens=1)

    site.translating.clear()
    with ThreadPoolExecutor() as threads:
        replies = threads.map(ask, ["one", "two"])
        try:
            wait_until(lambda: metric(site.url, "logictrack_requests") == 2, 30)
            with pytest.raises(openai.RateLimitError, match="2 audits are in progress"):
                chat(client, logictrack=REVIEWED, stream=True)
        finally:
            site.translating.set()
        assert [trace_of(reply).premises[-1].read_by for reply in replies] == ["model"] * 2
    assert metric(site.url, "logictrack_turned_away_total") == 1
