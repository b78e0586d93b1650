"""Requests that pass through to vLLM, and requests that are refused."""

from contextlib import closing
from http.client import HTTPConnection

import openai
import pytest

from tests.server.chat import CLAIM, PREMISES, REVIEWED, TYPED, chat, content_of, trace_of

pytestmark = pytest.mark.vllm

TOOLS = [{"type": "function", "function": {"name": "look_up"}}]
REPEATS = {"max_pattern_size": 1, "min_count": 9}
JSON = {"type": "json_object"}


@pytest.mark.parametrize(
    ("content", "logictrack", "fields", "reason"),
    [
        ("Write a haiku about rain.", None, {}, "question"),
        ([{"type": "text", "text": "Hello!"}], None, {}, "question"),
        (TYPED, False, {}, "turned auditing off"),
        (TYPED, None, {"response_format": JSON}, "response_format"),
        (TYPED, None, {"extra": {"min_tokens": 1}}, "min_tokens"),
        (TYPED, None, {"extra": {"repetition_detection": REPEATS}}, "repetition_detection"),
    ],
)
def test_what_cannot_be_audited_passes_through_and_says_why(
    client, content, logictrack, fields, reason
):
    fields = fields | {"max_tokens": 4, "temperature": 0}
    reply = chat(client, content, logictrack, **fields)
    chunks = list(chat(client, content, logictrack, stream=True, **fields))
    assert content_of(chunks) == reply.choices[0].message.content != ""
    assert trace_of(reply) == trace_of(chunks[-1])
    assert trace_of(reply).status == "not_audited"
    assert reason in trace_of(reply).reason


@pytest.mark.parametrize(
    ("logictrack", "fields", "cause"),
    [
        (True, {}, "no premises"),
        ("yes", {}, "expected true, false or an object"),
        ({"premise": []}, {}, "logictrack.premise: Extra inputs"),
        ({"premises": "Mara is a pilot."}, {}, "logictrack.premises: Input should be a valid list"),
        ({"premises": [7]}, {}, "logictrack.premises.0: expected a sentence"),
        ({"premises": [" "]}, {}, "logictrack.premises.0.text"),
        ({"premises": [{"text": "A.", "formula": "a("}]}, {}, "logictrack.premises.0.formula"),
        ({"premises": PREMISES, "claim": CLAIM | {"formula": "pilot(mara) > 1"}}, {}, "pilot"),
        ({"premises": ["A fact."] * 999}, {}, "at most 400"),
        ({"premises": [CLAIM | {"formula": "a" + " " * 9999}] * 21}, {}, "200,000 characters"),
        ({"premises": ["word " * 999]}, {}, "more than 1,000 characters"),
        (REVIEWED | {"options": ["A.", "B."]}, {}, "not both"),
        (REVIEWED | {"method": "magic"}, {}, "logictrack.method"),
        (REVIEWED | {"retries": 99}, {}, "logictrack.retries"),
        (REVIEWED, {"tools": TOOLS}, "tools"),
        (REVIEWED, {"response_format": JSON}, "response_format"),
        (REVIEWED, {"temperature": -1}, "temperature"),
        (REVIEWED, {"max_tokens": 0}, "max_tokens"),
        (REVIEWED, {"n": 0}, "n must be"),
        (REVIEWED, {"n": 65}, "at most 64 choices"),
        (REVIEWED | {"time_budget": 9999}, {}, "logictrack.time_budget: Extra inputs"),
        (REVIEWED | {"translator_url": "http://x.invalid"}, {}, "translator_url: Extra inputs"),
        (REVIEWED | {"rules": "../examples/expenses.toml"}, {}, "no such rule set"),
        ({"premises": ["1, " * 300] * 20, "claim": CLAIM}, {}, "maximum context length"),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
def test_bad_input_gets_a_400_that_names_the_cause(client, logictrack, fields, cause, stream):
    with pytest.raises(openai.BadRequestError) as refusal:
        chat(client, logictrack=logictrack, stream=stream, **fields)
    assert cause in refusal.value.body["message"]
    assert refusal.value.body["type"] == "BadRequestError"


def test_an_unknown_model_is_not_found(client):
    with pytest.raises(openai.NotFoundError):
        chat(client, model="another")


def test_a_body_past_the_limit_is_refused_unread(server):
    with closing(HTTPConnection(server.removeprefix("http://"), timeout=10)) as connection:
        headers = {"content-type": "application/json", "content-length": str(33 * 2**20)}
        connection.request("POST", "/v1/chat/completions", b"{", headers)
        assert connection.getresponse().status == 413


def test_the_adapter_routes_are_off_without_a_folder(client):
    with pytest.raises(openai.PermissionDeniedError, match="--adapters DIR"):
        client.put("logictrack/adapters/live", body={"path": "."}, cast_to=object)
