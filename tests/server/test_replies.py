"""The shape of each API's reply where a small model cannot be made to show it."""

import asyncio
import json
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import anthropic
import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter
from vllm.entrypoints.anthropic.protocol import AnthropicMessagesRequest
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import Problem, ProblemError, Statement
from logictrack_vllm.search.engine import Thinking
from logictrack_vllm.server.chat import ChatCall
from logictrack_vllm.server.disclosure import Disclosure, Withholding
from logictrack_vllm.server.messages import MessagesCall
from logictrack_vllm.server.options import check_choices
from logictrack_vllm.server.responses import ResponsesCall
from logictrack_vllm.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import Scripted, audit, roles
from tests.server.apis import by_chat, by_messages, by_responses
from tests.server.shown import Rerun, unchanged
from tests.servers import QuietHandler, serving

PROOF = "S1. From P1, P2, P3: Mara is insured.\nAnswer: True"
GUESS = "S1. From P1: Mara is a cook.\nAnswer: False"
COUNTING = {"include_usage": True, "continuous_usage_stats": True}
CALLS = {
    by_chat: lambda: ChatCall(
        ChatCompletionRequest(messages=[], stream=True, stream_options=COUNTING), []
    ),
    by_responses: lambda: ResponsesCall(ResponsesRequest(input=""), ""),
    by_messages: lambda: MessagesCall(
        AnthropicMessagesRequest(model="m", messages=[], max_tokens=1)
    ),
}
each_api = pytest.mark.parametrize("ask", CALLS)


async def streamed(ask, answer):
    return "".join([each async for each in CALLS[ask]().stream(answer, progress=True)])


async def whole(ask, answer):
    return json.loads((await CALLS[ask]().whole(answer)).body)


def data_of(stream):
    return [json.loads(line[6:]) for line in stream.splitlines() if line.startswith("data: {")]


@contextmanager
def sending(stream):
    class Handler(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(stream.encode())

    with serving(Handler) as url:
        yield url.removesuffix("/v1")


async def thinking():
    outcome = await audit(Scripted("A thought.</think>", PROOF, thinking=Thinking.STARTED))
    return outcome, lambda: Disclosure(Rerun(outcome), unchanged, reasoning=True)


@each_api
async def test_an_sdk_reads_a_stream_with_thoughts_and_progress_in_it(ask):
    outcome, shown = await thinking()
    stream = await streamed(ask, shown())
    with sending(stream) as url:
        said = ask(url, "", stream=True)
    assert (said.text, said.trace) == (outcome.content, outcome.trace)
    assert {"problem", "step"} == {
        each["logictrack_event"]["type"] for each in data_of(stream) if "logictrack_event" in each
    }


async def test_a_response_and_its_events_fit_openais_own_types():
    outcome, shown = await thinking()
    reply = Response.model_validate(await whole(by_responses, shown()))
    assert [each.content[0].text for each in reply.output] == ["A thought.", outcome.content]
    events = data_of(await streamed(by_responses, shown()))
    assert [each["sequence_number"] for each in events] == list(range(len(events)))
    usual = [each for each in events if each["type"] != "logictrack_event"]
    *_, last = TypeAdapter(list[ResponseStreamEvent]).validate_python(usual)
    assert last.response.output == reply.output


async def test_a_message_and_its_events_fit_anthropics_own_types():
    outcome, shown = await thinking()
    thought, text = anthropic.types.Message(**await whole(by_messages, shown())).content
    assert (thought.thinking, text.text) == ("A thought.", outcome.content)
    events = data_of(await streamed(by_messages, shown()))
    usual = [each for each in events if each["type"] != "logictrack_event"]
    events = TypeAdapter(list[anthropic.types.RawMessageStreamEvent]).validate_python(usual)
    edges = [(e.type[14:], e.index) for e in events if e.type[14:] in ("start", "stop")]
    assert edges == [("start", 0), ("stop", 0), ("start", 1), ("stop", 1)]


@each_api
async def test_a_failure_in_mid_stream_is_raised_by_the_sdk(ask):
    outcome = await audit(Scripted(PROOF))
    broken = Rerun(replace(outcome, events=outcome.events[:-1]), EngineError("it died", 503))
    stream = await streamed(ask, Disclosure(broken, unchanged, reasoning=True))
    with sending(stream) as url, pytest.raises((openai.APIError, anthropic.APIError), match="died"):
        ask(url, "", stream=True)


@each_api
@pytest.mark.parametrize("send", [whole, streamed])
async def test_a_withheld_reply_is_the_same_whatever_was_written(ask, send, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 0)
    outcomes = [
        await audit(Scripted(GUESS, "Answer: False"), retries=0),
        await audit(Scripted("S1. From P1: Mara is a cook.\nAnswer: True"), retries=0),
        await audit(Scripted(PROOF), job={"max_tokens": 3}),
        await audit(Scripted(GUESS, GUESS, GUESS), step_budget=1),
    ]
    assert len({(each.trace.status, each.trace.budget) for each in outcomes}) > 2
    first, *others = [
        await send(ask, Withholding(Rerun(each), unchanged, ["cook"])) for each in outcomes
    ]
    assert others == [first] * 3 and "withheld" in str(first)


async def test_choices_that_differ_have_no_common_verdict():
    outcome = await audit(Scripted(PROOF, GUESS, "Answer: False"), retries=0, job={"n": 2})
    reply = await whole(by_chat, Disclosure(Rerun(outcome), unchanged, reasoning=True))
    assert reply["system_fingerprint"] == "logictrack:mixed"
    assert reply["usage"]["logictrack"] == {"verified": 1, "refuted": 1}


def test_a_server_that_stores_responses_audits_only_those_that_need_no_storing(monkeypatch):
    assert ResponsesCall(ResponsesRequest(input=""), "").conflict() is None
    monkeypatch.setenv("VLLM_ENABLE_RESPONSES_API_STORE", "1")
    assert ResponsesCall(ResponsesRequest(input=""), "").conflict() == "store"
    assert ResponsesCall(ResponsesRequest(input="", store=False), "").conflict() is None


@pytest.mark.parametrize("send", [whole, streamed])
async def test_the_most_choices_that_are_taken_neither_stall_the_loop_nor_fill_a_reply(send):
    facts = [Statement.given(f"Mara is a p{n}.", parse(f"p{n}(mara)")) for n in range(400)]
    posed = Problem(tuple(facts), facts[7])
    with pytest.raises(ProblemError, match="at most 20 choices"):
        check_choices(64, posed)
    check_choices(20, posed)
    stalls = []

    async def watch():
        while True:
            start = time.thread_time()
            await asyncio.sleep(0.001)
            stalls.append(time.thread_time() - start)

    with closing(Service(Settings(reading="literal", retries=0))) as service:
        job = Job(posed, service.settings, n=20)
        run = await service.prepare(job, roles(Scripted(*["Answer: True"] * 20)))
        watching = asyncio.create_task(watch())
        reply = await send(by_chat, Disclosure(run, unchanged, reasoning=True))
        watching.cancel()
    assert max(stalls) < 0.5 and 1e6 < len(str(reply)) < 5e6
