"""One question through each API's own SDK, whole or streamed, with the replies made alike."""

from dataclasses import dataclass

import anthropic
import openai

from logictrack_vllm.audit.trace import Trace
from tests.servers import MODEL

REFUSALS = openai.APIStatusError, anthropic.APIStatusError


@dataclass(frozen=True)
class Said:
    text: str
    trace: Trace
    ending: str
    model: str
    tokens: int


def _openai(url, key):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def by_chat(url, question, *, stream, system=None, model=MODEL, limit=200, key="none", **extra):
    messages = [{"role": "system", "content": system}] if system else []
    fields = {"model": model, "max_completion_tokens": limit, "extra_body": extra}
    fields["messages"] = [*messages, {"role": "user", "content": question}]
    with _openai(url, key) as client:
        create = client.chat.completions.create
        if stream:
            *chunks, counted = create(stream=True, stream_options={"include_usage": True}, **fields)
            text, last = "".join(each.choices[0].delta.content or "" for each in chunks), chunks[-1]
        else:
            last = counted = create(**fields)
            text = last.choices[0].message.content
    trace, ending = Trace.model_validate(last.logictrack), last.choices[0].finish_reason
    return Said(text, trace, ending, last.model, counted.usage.completion_tokens)


def by_responses(
    url, question, *, stream, system=None, model=MODEL, limit=200, key="none", **extra
):
    fields = {"model": model, "max_output_tokens": limit, "extra_body": extra}
    fields |= {"input": [{"role": "user", "content": question}], "instructions": system}
    with _openai(url, key) as client:
        if stream:
            with client.responses.stream(**fields) as events:
                events = list(events)
            reply = events[-1].response
            deltas = (each for each in events if each.type == "response.output_text.delta")
            assert "".join(each.delta for each in deltas) == reply.output_text
        else:
            reply = client.responses.create(**fields)
    ending = reply.incomplete_details.reason if reply.incomplete_details else reply.status
    trace = Trace.model_validate(reply.logictrack)
    return Said(reply.output_text, trace, ending, reply.model, reply.usage.output_tokens)


def by_messages(url, question, *, stream, system=None, model=MODEL, limit=200, key="none", **extra):
    fields = {"model": model, "max_tokens": limit, "extra_body": extra}
    fields |= {"messages": [{"role": "user", "content": question}]}
    fields |= {"system": system} if system else {}
    with anthropic.Anthropic(base_url=url, api_key=key, max_retries=0) as client:
        if stream:
            with client.messages.stream(**fields) as events:
                (last,) = (each for each in events if each.type == "message_delta")
                reply = events.get_final_message()
        else:
            last = reply = client.messages.create(**fields)
    text = "".join(each.text for each in reply.content if each.type == "text")
    trace = Trace.model_validate(last.logictrack)
    return Said(text, trace, reply.stop_reason, reply.model, reply.usage.output_tokens)


APIS = by_chat, by_responses, by_messages
