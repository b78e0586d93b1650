"""What the three APIs share. Each is a `Call`, which reads as chat and replies in its own shape."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterable, Collection, Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, ClassVar

from fastapi import Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.search.events import Event, Finished, Progress, Text
from logictrack_vllm.server.disclosure import Disclosure
from logictrack_vllm.server.options import CHAT, MESSAGES
from logictrack_vllm.service import Usage

Json = dict[str, Any]

SAMPLING = frozenset(
    {
        *("temperature", "top_p", "top_k", "min_p", "logit_bias", "seed", "watermarking"),
        *("frequency_penalty", "presence_penalty", "repetition_penalty", "thinking_token_budget"),
        *("model", "stream", "stop", "include_stop_str_in_output", "include_reasoning"),
        *("chat_template_kwargs", "cache_salt", "priority", "request_id", "vllm_xargs"),
    }
)
"""The fields that an audit honours, and that have one name in every API that has them."""
_IDLE = frozenset(
    {
        *("user", "metadata", "session_id", "safety_identifier", "service_tier"),
        *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
        *("tool_choice", "parallel_tool_calls", "max_tool_calls", "length_penalty"),
        *("top_logprobs", "return_tokens_as_token_ids", "truncation_side"),
        *("media_io_kwargs", "mm_processor_kwargs", "mm_payload", "return_mm_kwargs"),
        *("skip_special_tokens", "spaces_between_special_tokens"),
    }
)
"""Labels and hints, and fields that act only with another that rules an audit out."""
_ANTHROPIC_ERRORS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    503: "overloaded_error",
}


@dataclass
class Choice:
    """An answer, as far as it has been sent. `texts` has its `reasoning` and its `content`."""

    texts: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    end: Finished | None = None


class Call(ABC):
    """One request and its reply.

    `asked` is the request as vLLM's own route takes it. `request` has its sampling as a chat
    request, and `messages` its conversation, unvalidated: validation makes content parts lazy.
    """

    last_event: ClassVar[tuple[str, ...]]
    """Text by which to find the events of vLLM's own stream that get the verdict.

    Each has a bare quote, which the model's text cannot have inside a JSON string.
    """

    def __init__(self, asked: Any, request: ChatCompletionRequest, messages: list[Json]) -> None:
        self.asked = asked
        self.request = request
        self.messages = messages
        self.id = self.model = ""
        self.choices: defaultdict[int, Choice] = defaultdict(Choice)

    @abstractmethod
    def conflict(self) -> str | None:
        """The field of the request that rules an audit out."""

    @abstractmethod
    async def unaudited(self, http: Request) -> Response | None:
        """The reply of vLLM's own route, or None if the client has left."""

    @abstractmethod
    def marked(self, body: Json, traces: Sequence[Trace]) -> Json:
        """Adds the verdict to a whole reply or to a last event, in each place that clients keep."""

    @abstractmethod
    def _body(self, usage: Usage) -> Json:
        """The whole reply, once every choice has ended."""

    @abstractmethod
    def _opening(self, usage: Usage) -> Iterable[str]: ...

    @abstractmethod
    def _told(self, index: int, event: Event, usage: Usage) -> Iterable[str]:
        """The server-sent events for one of ours, which `choices` does not have yet."""

    @abstractmethod
    def _closing(self, usage: Usage) -> Iterable[str]: ...

    @abstractmethod
    def _failed(self, error: EngineError) -> Iterable[str]: ...

    @property
    def traces(self) -> list[Trace]:
        return [each.end.trace for _, each in sorted(self.choices.items()) if each.end]

    async def whole(self, answer: Disclosure) -> Response:
        async with aclosing(answer.events()) as events:
            async for index, event in events:
                self._note(index, event)
        usage = answer.usage
        return await asyncio.to_thread(
            lambda: JSONResponse(self.marked(self._body(usage), self.traces))
        )

    async def stream(self, answer: Disclosure, *, progress: bool) -> AsyncGenerator[str]:
        """Rejected steps travel only as `progress`, which a client has to ask for."""
        if opening := "".join(self._opening(answer.usage)):
            yield opening
        try:
            async with aclosing(answer.events()) as events:
                async for index, event in events:
                    told = self._told(index, event, answer.usage)
                    if isinstance(event, Text):
                        yield "".join(told)
                    elif progress or not isinstance(event, Progress):
                        # A large trace takes long to write out.
                        yield await asyncio.to_thread("".join, told)
                    self._note(index, event)
        except EngineError as error:
            yield "".join(self._failed(error))
        else:
            yield await asyncio.to_thread("".join, self._closing(answer.usage))

    async def passed_through(self, http: Request, trace: Trace) -> Response | None:
        """vLLM's own reply, with a trace that says why it was not audited."""
        response = await self.unaudited(http)
        if isinstance(response, StreamingResponse):
            response.body_iterator = self._marking(response.body_iterator, trace)
        elif response is not None and response.status_code == HTTPStatus.OK and response.body:
            response.body = response.render(self.marked(json.loads(bytes(response.body)), [trace]))
            response.headers["content-length"] = str(len(response.body))
        return response

    async def _marking(self, events: AsyncIterable[Any], trace: Trace) -> AsyncGenerator[str]:
        async for event in events:
            if any(each in event for each in self.last_event):
                head, _, data = event.partition("data: ")
                event = head + sse(self.marked(json.loads(data), [trace]))
            yield event

    def _note(self, index: int, event: Event) -> None:
        if isinstance(event, Text):
            self.choices[index].texts[event.field] += event.text
        elif isinstance(event, Finished):
            self.choices[index].end = event


def unheeded(request: BaseModel, heeded: Collection[str]) -> str | None:
    """A field that is set, and that an audit would ignore. So is any that vLLM adds later.

    Most need the model's own tokens or prompt untouched, or would fight the step grammar.
    """
    values = vars(request)
    if values.get("skip_special_tokens") is False:
        return "skip_special_tokens"
    for name, known in type(request).model_fields.items():
        if name in request.model_fields_set - SAMPLING - _IDLE - set(heeded):
            value, default = values[name], known.get_default(call_default_factory=True)
            if value not in (default, None, [], {}) and (default or value is not False):
                return name
    return None


def as_chat(request: BaseModel, **fields: Any) -> ChatCompletionRequest:
    """The sampling of another API's request, and the `fields` that it has under other names."""
    shared = request.model_dump(include=request.model_fields_set & SAMPLING) | fields
    return ChatCompletionRequest(messages=[], **{k: v for k, v in shared.items() if v is not None})


def tally(traces: Iterable[Trace]) -> dict[str, int]:
    """The choices by status. It travels in `usage`, whose numbers some clients add up."""
    return Counter(trace.status.value for trace in traces)


def token_details(usage: Usage) -> dict[str, int]:
    """Those decoded on top of the tokens that were kept."""
    return {
        "discarded_tokens": usage.discarded,
        "translation_tokens": usage.translation,
        "judge_tokens": usage.judge,
    }


def sse(body: Json) -> str:
    return f"data: {json.dumps(body)}\n\n"


def named_sse(body: Json) -> str:
    return f"event: {body['type']}\n{sse(body)}"


def error_body(error: EngineError, path: str = CHAT) -> Json:
    """In the shape of the API that the path belongs to."""
    if MESSAGES in path:
        usual = "invalid_request_error" if error.status < 500 else "api_error"
        kind = _ANTHROPIC_ERRORS.get(error.status, usual)
        return {"type": "error", "error": {"type": kind, "message": str(error)}}
    kind = HTTPStatus(error.status).phrase.replace(" ", "").removesuffix("Error") + "Error"
    return {"error": {"message": str(error), "type": kind, "param": None, "code": error.status}}


def error_response(error: EngineError, path: str) -> JSONResponse:
    return JSONResponse(error_body(error, path), error.status)
