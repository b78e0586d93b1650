"""A real server as a compliance assistant would have it: a key, and nothing unverified let out."""

import json
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx
import openai
import psutil
import pytest

from tests.scripted import Reader
from tests.server.apis import APIS, REFUSALS, by_messages, by_responses
from tests.server.chat import EASY, LOOSE, REVIEWED, TYPED, chat, content_of, trace_of
from tests.servers import LOGICTRACK, MODEL, metric, mock_openai, vllm_process, wait_until

pytestmark = pytest.mark.vllm

KEY = {"authorization": "Bearer secret"}
PUBLIC = re.compile(r"/(health|ping|load|version|metrics|logictrack(/.*)?)")
AUDITED = re.compile(r"/v1/(chat/completions|responses|messages|models|logictrack/.*)")


@dataclass(frozen=True)
class Site:
    url: str
    folder: Path
    translating: threading.Event
    process: Popen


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
        command += ["--trace-log", str(folder / "traces.jsonl"), "--shutdown-timeout", "120"]
        with vllm_process(command, folder / "log", LOGICTRACK_ADMIN_API_KEY="admin") as (
            url,
            process,
        ):
            yield Site(url, folder, translating, process)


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
    public = [(path, "GET") for path in ("/health", "/logictrack/")]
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


@pytest.mark.parametrize("ask", APIS)
def test_a_verified_answer_is_sent(site, ask):
    said = ask(site.url, "Is Tom one?", stream=False, key="secret", logictrack=EASY, temperature=0)
    assert said.trace.status == "verified" and said.text.endswith("Answer: True")


@pytest.mark.parametrize("ask", [by_responses, by_messages])
def test_no_other_api_gets_round_the_audit_or_the_key(site, ask):
    with pytest.raises(REFUSALS, match="requires an audit"):
        ask(site.url, TYPED, stream=True, key="secret", logictrack=False)
    with pytest.raises(REFUSALS, match="question"):
        ask(site.url, "Write a haiku.", stream=True, key="secret")
    with pytest.raises(REFUSALS, match=r"401.*needs the server's API key"):
        ask(site.url, TYPED, stream=True, key="wrong")


@pytest.mark.parametrize("ask", APIS)
def test_no_stop_string_or_token_limit_tells_of_a_withheld_answer(site, ask):
    def logged():
        return (site.folder / "traces.jsonl").read_text().splitlines()

    def probe(**fields):
        posed = EASY | {"claim": "Tom is a dog.", "reading": "auto", "retries": 0}
        asked = {"logictrack": posed, "temperature": 0, "key": "secret"}
        return ask(site.url, "Is Tom a dog?", **asked | fields)

    stop = "stop_sequences" if ask is by_messages else "stop"
    first = probe(stream=False, **{stop: ["Tom"]})
    assert json.loads(logged()[-1])["logictrack"]["answer"], "the stop string cut the search short"
    assert (first.trace.withheld, first.tokens) == (True, 0)
    assert ask is not by_responses or first.ending == "completed", "the Agents SDK would raise"
    assert probe(stream=True, **{stop: ["Zorblat"]}) == probe(stream=False, limit=2) == first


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
            wait_until(lambda: metric(site.url, "logictrack_requests", "admin") == 2, 30)
            with pytest.raises(openai.RateLimitError, match="2 audits are in progress"):
                chat(client, logictrack=REVIEWED, stream=True)
            with pytest.raises(REFUSALS, match="rate_limit_error"):
                by_messages(site.url, TYPED, stream=True, key="secret")
        finally:
            site.translating.set()
        assert [trace_of(reply).premises[-1].read_by for reply in replies] == ["model"] * 2
    assert metric(site.url, "logictrack_turned_away_total", "admin") == 2


def test_an_answer_outlasts_a_sigterm_and_a_full_disk(site, client):
    """It ends the server that the others share, so it comes last."""

    def refuses():
        try:
            chat(client, logictrack=REVIEWED, max_tokens=1)
        except openai.InternalServerError as error:
            return "shutting down" in error.message

    log, traces = site.folder / "log", site.folder / "traces.jsonl"
    traces.unlink()
    traces.symlink_to("/dev/full")
    family = psutil.Process(site.process.pid).children(recursive=True)
    site.translating.clear()
    try:
        stream = chat(client, LOOSE, True, {"cache_salt": "last"}, stream=True, seed=0)
        site.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "stopping engine client" in log.read_text(), 10)
        wait_until(refuses, 30)
    finally:
        site.translating.set()
    assert trace_of(list(stream)[-1]).premises[-1].read_by == "model"
    assert site.process.wait(60) == 0
    _, alive = psutil.wait_procs(family, 20)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert "No space left" in log.read_text()
    after = log.read_text().partition("shutdown triggered")[2]
    assert "logictrack_vllm/" not in after, "a traceback of ours"
