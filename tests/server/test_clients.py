"""The verdict reaches callers of the real LangChain, LiteLLM, Agents SDK and Anthropic SDK."""

import os

import anthropic
import openai
import pytest

from tests.server.chat import EASY
from tests.servers import MODEL

pytestmark = [pytest.mark.vllm, pytest.mark.parametrize("stream", [False, True])]

# Nothing may leave loopback. Some of these are read on import, so the tests import late.
os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}
QUESTION = "Is Tom an animal? Say yes or no."
MESSAGES = [{"role": "user", "content": QUESTION}]


@pytest.fixture(params=["verified", "not_audited"])
def case(request):
    """A status, and the extra fields of a request that gets it."""
    if request.param == "verified":
        return request.param, {"logictrack": EASY, "temperature": 0}
    return request.param, {"logictrack": False, "temperature": 0, "stop": [" ", "."]}


@pytest.mark.parametrize("responses", [False, True])
def test_langchain(server, case, stream, responses):
    from langchain_openai import ChatOpenAI

    status, extra = case
    model = ChatOpenAI(
        model=MODEL,
        base_url=f"{server}/v1",
        api_key="none",
        extra_body=extra,
        streaming=stream,
        use_responses_api=responses,
    )
    told = model.invoke(QUESTION).response_metadata
    if responses:
        assert told["metadata"]["logictrack"] == status
    else:
        assert told["system_fingerprint"] == f"logictrack:{status}"


@pytest.mark.parametrize("provider", ["hosted_vllm", "openai"])
def test_litellm(server, case, stream, provider):
    import litellm

    litellm.telemetry = False
    status, extra = case
    reply = litellm.completion(
        f"{provider}/{MODEL}",
        MESSAGES,
        api_base=f"{server}/v1",
        api_key="none",
        extra_body=extra,
        stream=stream,
    )
    last = list(reply)[-1] if stream else reply
    assert last.system_fingerprint == f"logictrack:{status}"


@pytest.mark.parametrize("kind", ["OpenAIResponsesModel", "OpenAIChatCompletionsModel"])
async def test_the_agents_sdk(server, case, stream, kind):
    import agents

    agents.set_tracing_disabled(True)
    status, extra = case
    settings = agents.ModelSettings(extra_body=extra, preserve_raw_usage=True, include_usage=True)
    async with openai.AsyncOpenAI(base_url=f"{server}/v1", api_key="none") as client:
        model = getattr(agents, kind)(MODEL, client)
        agent = agents.Agent("auditor", model=model, model_settings=settings)
        if stream:
            result = agents.Runner.run_streamed(agent, QUESTION)
            assert [each async for each in result.stream_events()]
        else:
            result = await agents.Runner.run(agent, QUESTION)
    assert result.final_output
    assert result.raw_responses[-1].raw_usage["logictrack"] == {status: 1}


def test_the_anthropic_sdk(server, case, stream):
    status, extra = case
    fields = {"model": MODEL, "messages": MESSAGES, "max_tokens": 200, "extra_body": extra}
    with anthropic.Anthropic(base_url=server, api_key="none") as client:
        if stream:
            with client.messages.stream(**fields) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**fields)
            assert reply.logictrack["status"] == status
    assert reply.usage.output_tokens_details.logictrack == {status: 1}
