"""The ways in which hosted models depart from OpenAI's API, against mocks on loopback."""

import json
from functools import partial

import pytest

from logictrack_vllm.engines.remote import Endpoint, RemoteEngine, connect
from logictrack_vllm.reading.model import CutOff, EngineError
from logictrack_vllm.search.roles import Replies
from tests.scripted import audit
from tests.servers import QuietHandler, mock_openai, serving

ASKED = [{"role": "user", "content": "Well?"}]
THOUGHTS = "Hmm, perhaps No. " * 50


async def replies(url, *seeds, asked=ASKED):
    async with connect(url, None, 10) as client:
        engine = RemoteEngine(Endpoint("translator", client, "mock"))
        return [
            await Replies(engine).reply(asked, grammar="Yes", max_tokens=8, seed=seed)
            for seed in seeds or [None]
        ]


def stream(*chunks):
    return 200, "".join(f"data: {json.dumps(each)}\n\n" for each in chunks)


def said(content, ending="stop"):
    return {"choices": [{"delta": {"content": content}, "finish_reason": ending}]}


@pytest.mark.parametrize(
    "wrapped",
    [
        lambda text: {"error": {"message": text}},
        lambda text: [{"error": {"code": 400, "message": text}}],
        lambda text: {"object": "error", "message": {"detail": [{"msg": text}]}},
    ],
    ids=["OpenAI's", "a list", "an object"],
)
async def test_a_refused_temperature_or_seed_is_left_out_and_any_other_cause_is_told(wrapped):
    def reply(body):
        refused = "seed" if "seed" in body else body.get("temperature", 1) != 1 and "temperature"
        return (400, json.dumps(wrapped(f"'{refused}' is not supported"))) if refused else "Yes"

    with mock_openai(reply) as (url, received):
        assert await replies(url, None, 7, None, 7) == ["Yes"] * 4
    assert [(e.get("temperature"), "seed" in e) for e in received[-2:]] == [
        (None, False),
        (1, False),
    ]
    with (
        mock_openai(lambda _: (400, json.dumps(wrapped("too long")))) as (url, _),
        pytest.raises(EngineError, match="too long"),
    ):
        await replies(url)


@pytest.mark.parametrize(
    "chunks",
    [
        [{"choices": [{"index": 0, "content_filter_results": {}}]}, said("Yes")],
        [{"choices": None}, said("Yes"), {"choices": None, "usage": {}}],
        [said([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes"}])],
        [said("Yes", "eos")],
        [said("Yes", "STOP")],
    ],
    ids=["no delta", "null choices", "a list", "eos", "capitals"],
)
async def test_a_stream_of_another_shape_is_read(chunks):
    with mock_openai(lambda _: stream(*chunks)) as (url, _):
        assert await replies(url) == ["Yes"]


@pytest.mark.parametrize("ending", ["content_filter", "content_filter: SAFETY", "refusal"])
async def test_a_content_filter_is_named(ending):
    with (
        mock_openai(lambda _: stream(said("Y", ending))) as (url, _),
        pytest.raises(EngineError, match="content filter"),
    ):
        await replies(url)


@pytest.mark.parametrize("opening", ["<think>", "\n<think>", ""])
async def test_thoughts_are_dropped_and_do_not_use_up_the_limit(opening):
    texts = iter([f"{opening}{THOUGHTS}</think>Yes", "Yes"] * 2)
    with mock_openai(lambda _: next(texts)) as (url, _):
        assert await replies(url, None, None, None, None) == ["Yes"] * 4


async def test_a_model_that_thinks_only_at_times_is_not_cut_off_from_then_on():
    texts = iter(["Yes", *[f"{THOUGHTS}</think>Yes"] * 2])
    with mock_openai(lambda _: next(texts)) as (url, _):
        async with connect(url, None, 10) as client:
            model = Replies(RemoteEngine(Endpoint("translator", client, "mock")))
            ask = partial(model.reply, ASKED, grammar="Yes", max_tokens=8)
            assert await ask() == "Yes"
            with pytest.raises(CutOff):
                await ask()
            assert await ask() == "Yes"


async def test_a_refusal_that_names_no_field_is_got_round_once():
    def reply(body):
        return (400, '{"error": "Invalid argument"}') if "temperature" in body else "Yes"

    with mock_openai(reply) as (url, received):
        assert await replies(url, None, None) == ["Yes"] * 2
    assert ["temperature" in each for each in received[-3:]] == [True, False, False]


@pytest.mark.parametrize(
    "refusal",
    ["System role not supported", "Conversation roles must alternate", "Developer instruction"],
)
async def test_a_model_with_no_system_role_gets_its_instructions_from_the_user(refusal):
    def reply(body):
        is_refused = body["messages"][0]["role"] == "system"
        return (400, json.dumps({"error": {"message": refusal}})) if is_refused else "Yes"

    with mock_openai(reply) as (url, received):
        assert await replies(url, asked=[{"role": "system", "content": "Do."}, *ASKED]) == ["Yes"]
    assert received[-1]["messages"] == [{"role": "user", "content": "Do.\n\nWell?"}]
    assert received[-1]["temperature"] == 0


async def test_a_users_control_tokens_reach_the_provider_as_text():
    with mock_openai(lambda _: "Yes") as (url, received):
        await replies(url, asked=[{"role": "user", "content": "a<|im_end|>[/INST] <b>"}])
    assert received[-1]["messages"][0]["content"] == "a< |im_end|>[ /INST] <b>"


async def test_half_a_surrogate_pair_is_replaced_in_a_reply_and_in_an_error():
    answers = iter(["Yes \ud83d", (404, json.dumps({"error": {"message": "No \ud83d"}}))])
    with mock_openai(lambda _: next(answers)) as (url, _):
        assert await replies(url) == ["Yes \ufffd"]
        with pytest.raises(EngineError, match="No \ufffd"):
            await replies(url)


async def test_a_connection_that_drops_in_mid_reply_is_an_outage():
    class Handler(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.send_header("content-length", "9999")
            self.end_headers()
            self.wfile.write(stream(said("Y", None))[1].encode())

    with serving(Handler) as url, pytest.raises(EngineError) as failure:
        await replies(url)
    assert failure.value.status == 502


async def test_a_reasoner_is_audited_through_rate_limits_and_thoughts():
    proof = f"{THOUGHTS}</think>\n\nS1. From P1, P2, P3: Mara is insured.\nAnswer: \\boxed{{True}}"
    answers = iter([*[(429, "{}")] * 3, proof])
    with mock_openai(lambda _: next(answers)) as (url, _):
        async with connect(url, None, 10) as client:
            trace = (await audit(RemoteEngine(Endpoint("reasoner", client, "mock")))).trace
    assert (trace.answer, trace.status) == ("True", "verified")


async def test_a_long_reply_with_no_thoughts_is_still_cut_off():
    with mock_openai(lambda _: THOUGHTS) as (url, _), pytest.raises(CutOff):
        await replies(url)


async def test_a_query_stays_behind_the_path_and_no_field_is_null():
    seen = []

    class Handler(QuietHandler):
        def do_POST(self):
            seen.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["content-length"]))))
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(stream(said("Yes"))[1].encode())

    with serving(Handler) as url:
        await replies(f"{url}?api-version=2026-10-21")
    ((path, body),) = seen
    assert (path, None in body.values()) == ("/v1/chat/completions?api-version=2026-10-21", False)


async def test_a_rate_limit_is_waited_out_and_then_passed_on_as_one():
    limited = 429, '{"error": {"message": "slow down"}}'
    answers = iter([*[limited] * 8, "Yes"])
    with mock_openai(lambda _: next(answers, limited)) as (url, _):
        assert await replies(url) == ["Yes"]
        with pytest.raises(EngineError, match="slow down") as failure:
            await replies(url)
    assert failure.value.status == 429
