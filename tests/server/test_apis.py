"""What holds for chat holds for the Responses and Messages APIs, on real vLLM."""

import anthropic
import httpx
import openai
import pytest

from logictrack_vllm.audit.replay import replay
from logictrack_vllm.logic.pool import SolverPool
from tests.server.apis import APIS, REFUSALS, by_chat, by_messages, by_responses
from tests.server.chat import CLAIM, EASY, REVIEWED, TYPED, chat, trace_of
from tests.servers import MODEL, metric, wait_until

pytestmark = pytest.mark.vllm

QUESTION = "Is Mara a worker?"
GREEDY = {"logictrack": EASY, "temperature": 0}
others = pytest.mark.parametrize("ask", [by_responses, by_messages])
both_ways = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(scope="module")
def in_chat(server):
    return by_chat(server, QUESTION, stream=False, **GREEDY)


@others
@both_ways
async def test_the_answer_and_its_proof_are_those_of_chat(server, in_chat, ask, stream):
    series = 'logictrack_answers_total{method="ledger",status="verified"}'
    before = metric(server, series)
    said = ask(server, QUESTION, stream=stream, **GREEDY)
    assert (said.text, said.tokens, said.model) == (in_chat.text, in_chat.tokens, MODEL)
    assert said.trace.steps == in_chat.trace.steps
    assert (said.trace.status, metric(server, series)) == ("verified", before + 1)
    with SolverPool() as pool:
        assert await replay(pool, said.trace) == []


@pytest.mark.parametrize(
    ("ask", "part", "ending"),
    [(by_responses, "input_text", "max_output_tokens"), (by_messages, "text", "max_tokens")],
)
def test_an_unasked_problem_is_read_from_parts_and_the_system_prompt(server, ask, part, ending):
    parts = [{"type": part, "text": text} for text in ("Mara is a pilot.", QUESTION)]
    said = ask(server, parts, stream=False, system="Every pilot is a worker.", limit=2)
    assert [each.text for each in said.trace.premises] == [e["text"] for e in REVIEWED["premises"]]
    assert (said.trace.claim.text, said.ending) == (CLAIM["text"], ending)


@others
def test_a_models_name_picks_a_rule_set(server, ask):
    case = "The wine is an alcohol purchase. Is the wine reimbursed?"
    fields = {"model": "rules/expenses", "limit": 1, "logictrack": {"reading": "literal"}}
    assert ask(server, case, stream=False, **fields).trace.rules.name == "expenses"


@others
@both_ways
@pytest.mark.parametrize(
    ("text", "fields", "reason"),
    [("Write a haiku.", {}, "question"), (TYPED, {"logictrack": False}, "turned auditing off")],
)
def test_a_reply_that_is_not_audited_says_so(server, ask, stream, text, fields, reason):
    said = ask(server, text, stream=stream, limit=4, temperature=0, **fields)
    assert said.text and said.trace.status == "not_audited" and reason in said.trace.reason


@pytest.mark.parametrize(
    ("ask", "fields", "cause"),
    [
        (by_chat, {"stop_token_ids": [5]}, "stop_token_ids"),
        (by_chat, {"skip_special_tokens": False}, "skip_special_tokens"),
        (by_chat, {"add_generation_prompt": False}, "add_generation_prompt"),
        (by_chat, {"return_prompt_text": True}, "return_prompt_text"),
        (by_chat, {"prompt_logprobs": 0}, "prompt_logprobs"),
        (by_responses, {"previous_response_id": "resp_1"}, "previous_response_id"),
        (by_responses, {"conversation": "conv_1"}, "conversation"),
        (by_responses, {"background": True}, "background"),
        (by_responses, {"truncation": "auto"}, "truncation"),
        (by_responses, {"include": ["message.output_text.logprobs"]}, "include"),
        (by_responses, {"text": {"format": {"type": "json_object"}}}, "text.format"),
        (by_responses, {"tools": [{"type": "function", "name": "f"}]}, "tools"),
        (by_responses, {"input": [{"type": "item_reference", "id": "a"}]}, "not a message"),
        (by_responses, {"temperature": -1}, "temperature"),
        (by_messages, {"tools": [{"name": "f", "input_schema": {}}]}, "tools"),
        (by_messages, {"output_config": {"format": {"schema": {}}}}, "output_config.format"),
        (by_messages, {"temperature": -1}, "temperature"),
        (by_messages, {"max_tokens": "many"}, "max_tokens"),
        *((ask, {"logictrack": {"retries": 99}}, "logictrack.retries") for ask in APIS),
    ],
)
def test_an_audit_that_cannot_be_had_is_refused_with_the_cause(server, ask, fields, cause):
    with pytest.raises(REFUSALS, match=cause) as refusal:
        ask(server, QUESTION, stream=False, **{"logictrack": REVIEWED} | fields)
    assert refusal.value.status_code == 400
    if ask is by_messages:
        assert refusal.value.body["error"]["type"] == "invalid_request_error"


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"logit_bias": dict.fromkeys(range(2_000), 1)}, "at most 1,024 tokens"),
        ({"logit_bias": {10**6: 1}}, "tokens are 0 to"),
        ({"vllm_xargs": {"a": [1] * 50_000}}, "at most 16,384 characters"),
    ],
)
def test_sampling_that_every_rewind_would_repeat_is_limited(client, extra, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        chat(client, extra=extra, stream=True)


def test_fields_at_their_defaults_rule_nothing_out(client):
    idle = {"return_token_ids": False, "bad_words": [], "stop_token_ids": None, "echo": False}
    assert trace_of(chat(client, extra=idle, user="jo", max_tokens=1)).premises


def test_an_unknown_model_is_not_found_in_each_apis_own_shape(server):
    with pytest.raises(openai.NotFoundError, match="/v1/models"):
        by_responses(server, TYPED, stream=True, model="another")
    with pytest.raises(anthropic.NotFoundError) as refusal:
        by_messages(server, TYPED, stream=True, model="another")
    assert refusal.value.body["type"] == "error"
    assert refusal.value.body["error"]["type"] == "not_found_error"


def test_a_stop_string_is_named_or_echoed_as_asked(server, in_chat):
    start = in_chat.text.partition(":")[0]
    said = by_messages(server, QUESTION, stream=True, stop_sequences=[":"], **GREEDY)
    assert (said.text, said.ending) == (start, "stop_sequence")
    echoing = {"stop": ":", "include_stop_str_in_output": True}
    for ask in (by_chat, by_responses):
        assert ask(server, QUESTION, stream=True, **echoing, **GREEDY).text == f"{start}:"


def test_every_chunk_can_count_the_tokens_so_far(client):
    options = {"include_usage": True, "continuous_usage_stats": True}
    chunks = list(chat(client, stream=True, stream_options=options, **GREEDY))
    counts = [chunk.usage.completion_tokens for chunk in chunks]
    assert counts == sorted(counts) and counts[0] > 0


def _bodies(content):
    messages = [{"role": "user", "content": content}]
    chats = "/v1/chat/completions", "/v1/messages", "/invocations"
    return {
        **{path: {"messages": messages} for path in chats},
        "/v1/chat/completions/batch": {"messages": [messages]},
        "/v1/responses": {"input": messages},
    }


def _post(server, path, body):
    return httpx.post(server + path, json={"model": MODEL, "max_tokens": 1} | body)


@pytest.mark.parametrize("content", [[1], [None], [["a"]], 1])
@pytest.mark.parametrize("asked", [{}, {"logictrack": False}, {"logictrack": True}])
def test_content_that_is_no_text_gets_a_400_on_every_route(server, content, asked):
    bodies = _bodies(content)
    bodies["/tokenize"] = bodies["/v1/messages/count_tokens"] = bodies["/v1/messages"]
    statuses = {
        path: _post(server, path, each | asked).status_code for path, each in bodies.items()
    }
    assert statuses == dict.fromkeys(bodies, 400)


@pytest.mark.parametrize("path", ["/v1/completions", "/v1/chat/completions/batch", "/invocations"])
def test_a_route_that_cannot_audit_refuses_to_be_asked(server, path):
    body = _bodies(TYPED).get(path, {"prompt": TYPED})
    assert _post(server, path, body | {"logictrack": False}).status_code == 200
    for asking in ({"logictrack": True}, {"logictrack": {}}, {"model": "rules/expenses"}):
        refusal = _post(server, path, body | asking)
        assert refusal.status_code == 400 and "cannot be audited" in refusal.text


def test_many_choices_of_a_large_problem_are_refused_with_how_many_fit(client):
    premises = [{"text": f"Mara is a p{n}.", "formula": f"p{n}(mara)"} for n in range(400)]
    with pytest.raises(openai.BadRequestError, match=r"this size may have at most \d+ choices"):
        chat(client, logictrack={"premises": premises, "claim": CLAIM}, n=64)


@pytest.mark.parametrize("path", ["/v1/responses", "/v1/messages"])
@both_ways
def test_a_client_that_leaves_frees_its_place(server, path, stream):
    # They are not plain, and a model would need minutes to read them.
    long = {"premises": [f"Pilot {n} flies plane {n}." for n in range(40)], "claim": CLAIM}
    body = _bodies(QUESTION)[path] | {"model": MODEL, "max_tokens": 99, "stream": stream}
    with pytest.raises(httpx.ReadTimeout):
        httpx.post(server + path, json=body | {"logictrack": long}, timeout=1)
    wait_until(lambda: metric(server, "logictrack_requests") == 0, 10)
