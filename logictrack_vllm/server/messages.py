"""Anthropic's Messages API, in place of vLLM's route."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from vllm.entrypoints.anthropic.api_router import create_messages
from vllm.entrypoints.anthropic.protocol import AnthropicContentBlock, AnthropicMessagesRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request
from vllm.exceptions import VLLMValidationError

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.search.events import Event, Finished, Text
from logictrack_vllm.server.answering import UntilSent, answer
from logictrack_vllm.server.options import MESSAGES
from logictrack_vllm.server.replies import (
    Call,
    Json,
    as_chat,
    error_body,
    named_sse,
    tally,
    token_details,
    unheeded,
)
from logictrack_vllm.service import Usage

_HEEDED = "messages", "system", "max_tokens", "stop_sequences", "thinking", "output_config", "tools"
_BLOCKS = {"reasoning": "thinking", "content": "text"}
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}


class _AnthropicRoute(APIRoute):
    """vLLM would refuse a bad request in OpenAI's shape."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_refusals(http: Request) -> Response:
            try:
                return await handle(http)
            except RequestValidationError as error:
                raise EngineError(_fault(error.errors()[0]), 400) from None
            except (VLLMValidationError, ValueError) as error:
                raise EngineError(str(error), 400) from None

        return handle_refusals


def _fault(error: Json | str) -> str:
    if isinstance(error, str):
        return error
    return f"{'.'.join(map(str, error['loc'][1:])) or 'body'}: {error['msg']}"


router = APIRouter(route_class=_AnthropicRoute)


@router.post(MESSAGES, dependencies=[Depends(validate_json_request)])
async def message(request: AnthropicMessagesRequest, http: Request, held: UntilSent) -> Any:
    return await answer(MessagesCall(request), http, held)


class MessagesCall(Call):
    """The content is a thinking block if the model thinks, and then one block of text."""

    asked: AnthropicMessagesRequest
    last_event = ('"type":"message_delta"',)

    def __init__(self, asked: AnthropicMessagesRequest) -> None:
        turns = [("system", asked.system)] if asked.system else []
        turns += [(each.role, each.content) for each in asked.messages]
        effort = asked.output_config.effort if asked.output_config else None
        is_off = asked.thinking and asked.thinking.type in ("disabled", "between_tools")
        request = as_chat(
            asked,
            max_completion_tokens=asked.max_tokens,
            stop=asked.stop_sequences,
            reasoning_effort="none" if is_off else effort,
            thinking_token_budget=getattr(asked.thinking, "budget_tokens", None),
        )
        messages = [{"role": role, "content": _parts(content)} for role, content in turns]
        super().__init__(asked, request, messages)

    def conflict(self) -> str | None:
        asked = self.asked
        if asked.tools and not (asked.tool_choice and asked.tool_choice.type == "none"):
            return "tools"
        if asked.output_config and asked.output_config.format:
            return "output_config.format"
        return unheeded(asked, _HEEDED)

    async def unaudited(self, http: Request) -> Response | None:
        response: Response | None = await create_messages(self.asked, http)
        return response

    def marked(self, body: Json, traces: Sequence[Trace]) -> Json:
        """From a stream's last event, the SDK's final message takes only the tokens' details."""
        (trace,) = traces
        body["logictrack"] = trace.model_dump(mode="json")
        usage = body.setdefault("usage", {})
        usage.setdefault("output_tokens_details", {"thinking_tokens": 0})
        usage["output_tokens_details"]["logictrack"] = tally(traces)
        return body

    def _body(self, usage: Usage) -> Json:
        content = [_block(field, text) for field, text in self.choices[0].texts.items()]
        return self._message(usage) | self._ending() | {"content": content}

    def _opening(self, usage: Usage) -> Iterator[str]:
        yield named_sse({"type": "message_start", "message": self._message(usage)})

    def _told(self, index: int, event: Event, usage: Usage) -> Iterator[str]:
        texts = self.choices[index].texts
        if isinstance(event, Text):
            if event.field not in texts:
                yield from self._block_stop()
                texts[event.field] = ""
                yield self._block_event("start", content_block=_block(event.field, ""))
            kind = _BLOCKS[event.field]
            yield self._block_event("delta", delta={"type": f"{kind}_delta", kind: event.text})
        elif isinstance(event, Finished):
            yield from self._block_stop()
        else:
            news = event.model_dump(mode="json")
            yield named_sse({"type": "logictrack_event", "logictrack_event": news})

    def _closing(self, usage: Usage) -> Iterator[str]:
        last = {"type": "message_delta", "delta": self._ending(), "usage": _usage(usage)}
        yield named_sse(self.marked(last, self.traces))
        yield named_sse({"type": "message_stop"})

    def _failed(self, error: EngineError) -> Iterator[str]:
        yield named_sse(error_body(error, MESSAGES))

    def _block_stop(self) -> Iterator[str]:
        if self.choices[0].texts:
            yield self._block_event("stop")

    def _block_event(self, kind: str, **fields: object) -> str:
        """Of the latest block."""
        index = len(self.choices[0].texts) - 1
        return named_sse({"type": f"content_block_{kind}", "index": index, **fields})

    def _message(self, usage: Usage) -> Json:
        return {
            "id": f"msg_{self.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": _usage(usage),
        }

    def _ending(self) -> Json:
        end = self.choices[0].end
        assert end
        reason = "stop_sequence" if end.stop else _STOP_REASONS[end.finish_reason]
        return {"stop_reason": reason, "stop_sequence": end.stop}


def _parts(content: str | list[AnthropicContentBlock]) -> str | list[Json]:
    """The model's earlier thoughts state no premise. Any other block that is no text is kept."""
    if isinstance(content, str):
        return content
    said = (each for each in content if each.type not in ("thinking", "redacted_thinking"))
    return [{"text": each.text if each.type == "text" else None} for each in said]


def _block(field: str, text: str) -> Json:
    kind = _BLOCKS[field]
    return {"type": kind, kind: text} | ({"signature": ""} if field == "reasoning" else {})


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.prompt,
        "output_tokens": usage.kept,
        "output_tokens_details": {"thinking_tokens": 0, **token_details(usage)},
    }
