"""Remote models that know no grammar, against a mock server on loopback."""

from contextlib import aclosing

import pytest

from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.remote import Endpoint, connect
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.settings import Settings
from tests.benchmarks.accuracy.stand_in import stand_in
from tests.scripted import FORMULAS, LOOSE_PREMISES, Scripted, audit, problem
from tests.servers import free_port, mock_openai

PROOF = (
    "S1. From P1, P3: A worker is what Mara is.\n"
    "S2. From S1, P2: Insured is what Mara is.\nAnswer: True"
)
"""Each step needs the translator."""


def look_up(body):
    return FORMULAS[body["messages"][-1]["content"].removeprefix("Step: ")]


async def with_remote(role, url, posed=None, **settings):
    cast = Cast(Settings(reasoner_url=url, **settings))
    async with aclosing(cast):
        engine = getattr(cast.roles(None, {}), role)
        if role == "reasoner":
            return await audit(engine)
        return await audit(Scripted(PROOF), posed, translator=engine)


async def test_a_chatty_remote_reasoner_is_rewound_by_being_shown_its_kept_lines():
    replies = iter(
        [
            "<think>S1. From P1: Mara is rich.\n</think>Sure!\n\n**S1.** From P1, P3: Mara is a "
            "worker.\nS2. From S1: Mara is a cook.\nAnswer: False",
            "S2. From S1, P2: Mara is insured.\n\n**Answer: True**\nHope that helps!",
        ]
    )
    with mock_openai(lambda _: next(replies)) as (url, received):
        outcome = await with_remote("reasoner", url)
    assert outcome.trace.status == "verified"
    assert [each.text for each in outcome.trace.rejected] == ["Mara is a cook."]
    assert received[-1]["messages"][-2]["content"].endswith(
        'worker.\nChecker: "Mara is a cook." does not follow. '
        "It could be that Mara is not a cook.\nChecker: use P2, S1 next.\n"
    )


async def test_a_field_that_the_server_refuses_is_left_out_from_then_on():
    with mock_openai(look_up) as (url, received):
        assert (await with_remote("translator", url)).trace.answer_status == "verified"
    extras = {"structured_outputs", "chat_template_kwargs", "cache_salt", "logictrack"}
    assert [len(extras & body.keys()) for body in received] == [3, 2, 1, 0, 0]


@pytest.mark.parametrize(("key", "sent"), [(None, "Bearer none"), ("ours", "Bearer ours")])
async def test_openais_own_key_is_never_sent_to_another_url(monkeypatch, key, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with mock_openai(look_up) as (url, received):
        await with_remote("translator", url, reasoner_api_key=key)
    assert {body["authorization"] for body in received} == {sent}


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((429, '{"error": {"message": "slow down"}}'), "slow down"),
        ((401, '{"error": {"message": "wrong key sk-123"}}'), "refused the API key"),
        ((200, "<html>Welcome</html>"), "broke off its reply"),
        ((200, "data: {nonsense\n\n"), "does not speak the OpenAI API"),
        ((200, 'data: {"choices": [{"delta": {"content": "pilot(mara)"}}]}\n\n'), "broke off"),
    ],
)
async def test_a_faulty_translator_verifies_nothing_and_the_answer_stands(response, cause):
    with mock_openai(lambda _: response) as (url, _):
        trace = (await with_remote("translator", url, problem(LOOSE_PREMISES))).trace
    assert (trace.answer, trace.status, trace.rejected) == ("True", "unverified", ())
    assert cause in trace.premises[-1].reason


async def test_a_listed_rule_set_does_not_count_as_a_second_model():
    with stand_in(rules=[{"name": "leave", "sha256": "0"}]) as (url, _):
        async with connect(url, None, 10) as client:
            assert await Endpoint("reasoner", client, None).model() == "tiny"


async def test_a_reasoner_that_is_down_is_an_error_that_keeps_its_url_private():
    with pytest.raises(EngineError, match=r"^the reasoner could not be reached$"):
        await with_remote("reasoner", f"http://127.0.0.1:{free_port()}/v1")
