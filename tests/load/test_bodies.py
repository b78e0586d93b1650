"""The limits on a body, before vLLM's own request models, with no engine started."""

import json
import time
import tracemalloc
from argparse import Namespace

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from vllm.entrypoints.anthropic.protocol import AnthropicMessagesRequest
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.completion.protocol import CompletionRequest
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest
from vllm.entrypoints.serve.exception_handling.register import init_exception_handler
from vllm.entrypoints.serve.tokenize.protocol import TokenizeRequest

from logictrack_vllm.server.limits import BodyLimits

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
COMPLETIONS, AUDIT = "/v1/completions", "/v1/logictrack/audit"
ROUTES = {
    CHAT: ChatCompletionRequest,
    RESPONSES: ResponsesRequest,
    MESSAGES: AnthropicMessagesRequest,
    COMPLETIONS: CompletionRequest,
    "/tokenize": TokenizeRequest,
    AUDIT: dict,
}
HELLO = {"role": "user", "content": "Hello"}
SECONDS, BYTES = 1.5, 200 * 2**20
"""Of CPU time and of memory. With no limits, the first row takes 16 s and 2 GB."""


def site(megabytes=32):
    app = FastAPI()
    app.state.args = Namespace(log_error_stack=False)
    init_exception_handler(app)
    app.add_middleware(BodyLimits, megabytes)
    for path, kind in ROUTES.items():

        async def route(body: kind):
            return "taken"

        app.post(path)(route)
    return TestClient(app, headers={"content-type": "application/json"})


@pytest.fixture(scope="module")
def http():
    with site() as http:
        yield http


def encoded(fields):
    usual = {"model": "m", "max_tokens": 1} | ({} if "input" in fields else {"messages": [HELLO]})
    return json.dumps(usual | fields)


def saying(content):
    return {"messages": [HELLO | {"content": content}]}


def calling(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


REFUSED = [
    (CHAT, lambda: {"messages": [0] * 200_000}, "4,096 messages"),
    ("/tokenize", lambda: {"messages": [0] * 200_000}, "4,096 messages"),
    (MESSAGES, lambda: {"messages": [{}] * 5_000}, "4,096 messages"),
    (RESPONSES, lambda: {"input": [{}] * 5_000}, "4,096 messages"),
    (CHAT, lambda: {"messages": [[HELLO] * 100] * 100}, "4,096 messages"),
    (CHAT, lambda: saying([0] * 20_000), "16,384 content parts"),
    (CHAT, lambda: {"tools": [0] * 2_000}, "1,024 tools"),
    (CHAT, lambda: {"stop": ["a" * 20_000]}, "16,384 characters of stop"),
    (CHAT, lambda: {"structured_outputs": {"regex": "a" * 10**6}}, "of output format"),
    (CHAT, lambda: {"logit_bias": dict.fromkeys(range(300_000), 1)}, "262,144 JSON values"),
    (CHAT, lambda: {"messages": [calling("[" + "[]," * 300_000 + "0]")]}, "262,144 JSON values"),
    (RESPONSES, lambda: {"input": [dict.fromkeys(range(9_000))] * 4}, "32,768 fields in its"),
    (CHAT, lambda: dict.fromkeys(range(20_000)), "16,384 fields in one object"),
    (CHAT, lambda: {"x": [dict.fromkeys(range(10_000))] * 14}, "131,072 fields"),
    ("/tokenize", lambda: {"prompt": "word " * 10**6}, "4,194,304 characters of text"),
    (CHAT, lambda: {"n": "16000"}, "1,024 completions"),
    (COMPLETIONS, lambda: {"prompt": ["a"] * 100, "n": 100}, "1,024 completions"),
    (AUDIT, lambda: {"premises": [[]] * 300_000}, "262,144 JSON values"),
    (AUDIT, lambda: {"premises": ['\\"', "\\"] * 150_000}, "262,144 JSON values"),
    (AUDIT, lambda: {"x": json.loads("[" * 64 + "]" * 64)}, "64 levels deep"),
    # These are within every limit, and wrong in hundreds of ways an item.
    (RESPONSES, lambda: {"input": [{}] * 4_096}, "validation errors"),
    (RESPONSES, lambda: {"input": "a", "include": [0] * 200_000}, "validation error"),
    (COMPLETIONS, lambda: {"prompt": [[0.5] * 200_000]}, "validation error"),
]


@pytest.mark.parametrize(("path", "fields", "cause"), REFUSED)
def test_a_costly_body_is_refused_quickly_and_with_its_cause(http, path, fields, cause):
    body = encoded(fields())
    assert cause in http.post(path, content=body).json()["error"]["message"]
    started = time.process_time()
    assert http.post(path, content=body).status_code in (400, 413)
    assert time.process_time() - started < SECONDS
    tracemalloc.start()
    try:
        http.post(path, content=body)
        assert tracemalloc.get_traced_memory()[1] < BYTES
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"[" * 100_000, 413, "64 levels deep"),
        ("{}".encode("utf-16"), 400, "UTF-8"),
        (b'{"messages": [', 400, "json_invalid"),
        ([b" " * 2**20] * 33, 413, "larger than 32 MiB (--max-body-mb)"),
    ],
    ids=["unclosed", "utf-16", "cut short", "chunked"],
)
def test_a_body_that_is_not_plain_json_gets_a_clear_refusal(http, body, status, cause):
    reply = http.post(CHAT, content=iter(body) if isinstance(body, list) else body)
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (status, True)


SCHEMA = {"type": "object", "properties": {f"p{n}": {"type": "string"} for n in range(30)}}
TOOLS = [{"name": f"f{n}", "parameters": SCHEMA} for n in range(300)]
CODE = 'print("[", {"a": [1, 2]}, "\\\\")\n' * 40
CHAT_TURN = [
    calling(json.dumps({"code": CODE})),
    {"role": "tool", "tool_call_id": "1", "content": CODE},
]
RESPONSES_TURN = [
    {"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": CODE},
]
MESSAGES_TURN = [
    {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": CODE}]},
]
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 2**22}}


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        (
            CHAT,
            {
                "messages": [HELLO, *CHAT_TURN * 1_000],
                "tools": [{"type": "function", "function": each} for each in TOOLS],
            },
        ),
        (
            RESPONSES,
            {
                "input": [HELLO, *RESPONSES_TURN * 1_000],
                "tools": [{"type": "function", "strict": False} | each for each in TOOLS],
            },
        ),
        (MESSAGES, {"messages": [HELLO, *MESSAGES_TURN * 1_000]}),
        (CHAT, saying([IMAGE] * 6)),
        (CHAT, {"logit_bias": dict.fromkeys(range(50_000), -100)}),
        (COMPLETIONS, {"prompt": list(range(131_072))}),
        (COMPLETIONS, {"prompt": [list(range(2_000))] * 64, "n": 8}),
    ],
)
def test_what_real_clients_send_is_taken(http, path, fields):
    assert http.post(path, content=encoded(fields)).json() == "taken"


def test_a_larger_body_limit_raises_the_others():
    assert site(64).post(CHAT, content=encoded({"messages": [HELLO] * 8_000})).json() == "taken"
