"""OpenAI's Chat Completions API, in place of vLLM's route."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from vllm.entrypoints.openai.chat_completion.api_router import create_chat_completion
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import should_include_usage, validate_json_request

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.search.events import Event, Finished, Text
from logictrack_vllm.server.answering import UntilSent, answer
from logictrack_vllm.server.options import CHAT
from logictrack_vllm.server.replies import (
    Call,
    Json,
    error_body,
    sse,
    tally,
    token_details,
    unheeded,
)
from logictrack_vllm.service import Usage

_HEEDED = (
    *("messages", "n", "max_tokens", "max_completion_tokens", "stream_options", "tools"),
    *("response_format", "reasoning_effort", "chat_template", "add_special_tokens"),
)
_DONE = "data: [DONE]\n\n"

router = APIRouter()


@router.post(CHAT, dependencies=[Depends(validate_json_request)])
async def chat_completion(request: ChatCompletionRequest, http: Request, held: UntilSent) -> Any:
    always_counts = http.app.state.logictrack.chat.enable_force_include_usage
    call = ChatCall(request, (await http.json())["messages"], always_counts=always_counts)
    return await answer(call, http, held)


class ChatCall(Call):
    last_event = '"finish_reason":"', '"choices":[]'

    def __init__(
        self, request: ChatCompletionRequest, messages: list[Json], *, always_counts: bool = False
    ) -> None:
        super().__init__(request, request, messages)
        counts = should_include_usage(request.stream_options, always_counts)
        self._counts_at_end, self._counts_throughout = counts
        self._created = int(time.time())
        self._begun: set[int] = set()

    def conflict(self) -> str | None:
        request = self.request
        if request.tools and request.tool_choice != "none":
            return "tools"
        if getattr(request, "functions", None):
            return "functions"
        if request.response_format and request.response_format.type != "text":
            return "response_format"
        return unheeded(request, _HEEDED)

    async def unaudited(self, http: Request) -> Response | None:
        response: Response | None = await create_chat_completion(self.request, http)
        return response

    def marked(self, body: Json, traces: Sequence[Trace]) -> Json:
        """Of a reply's own fields, LangChain and LiteLLM keep only the fingerprint in a stream."""
        statuses = tally(traces)
        status = next(iter(statuses)) if len(statuses) == 1 else "mixed"
        body["system_fingerprint"] = f"logictrack:{status}"
        if body.get("usage"):
            body["usage"]["logictrack"] = statuses
        if body["choices"]:
            dumped = [trace.model_dump(mode="json") for trace in traces]
            body["logictrack"] = dumped[0]
            if len(dumped) > 1:
                for choice, own in zip(body["choices"], dumped, strict=True):
                    choice["logictrack"] = own
        return body

    def _body(self, usage: Usage) -> Json:
        choices = [
            _choice(index, each.end, message={"role": "assistant", "content": "", **each.texts})
            for index, each in sorted(self.choices.items())
        ]
        return self._head("chat.completion") | {"choices": choices, "usage": usage_body(usage)}

    def _opening(self, usage: Usage) -> Iterator[str]:
        """Load tools time the first chunk as the first token, so the role waits for its text."""
        yield from ()

    def _told(self, index: int, event: Event, usage: Usage) -> Iterator[str]:
        counted = {"usage": usage_body(usage)} if self._counts_throughout else {}
        if index not in self._begun:
            self._begun.add(index)
            role = {"role": "assistant", "content": ""}
            yield sse(self._chunk(_choice(index, delta=role)) | counted)
        if isinstance(event, Text):
            yield sse(self._chunk(_choice(index, delta={event.field: event.text})) | counted)
        elif isinstance(event, Finished):
            last = self._chunk(_choice(index, event, delta={})) | counted
            yield sse(self.marked(last, [event.trace]))
        else:
            news = {"logictrack_event": event.model_dump(mode="json")}
            yield sse(self._chunk(_choice(index, delta={})) | news | counted)

    def _closing(self, usage: Usage) -> Iterator[str]:
        if self._counts_at_end:
            yield sse(self.marked(self._chunk() | {"usage": usage_body(usage)}, self.traces))
        yield _DONE

    def _failed(self, error: EngineError) -> Iterator[str]:
        yield sse(error_body(error))
        yield _DONE

    def _head(self, kind: str) -> Json:
        name = f"chatcmpl-{self.id}"
        return {"id": name, "object": kind, "created": self._created, "model": self.model}

    def _chunk(self, *choices: Json) -> Json:
        return self._head("chat.completion.chunk") | {"choices": choices}


def _choice(index: int, end: Finished | None = None, **fields: object) -> Json:
    return {"index": index, **fields, "logprobs": None, "finish_reason": end and end.finish_reason}


def usage_body(usage: Usage) -> Json:
    """`completion_tokens` is what `max_tokens` bounds. The details are on top of it."""
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.kept,
        "total_tokens": usage.prompt + usage.kept,
        "completion_tokens_details": token_details(usage),
    }
