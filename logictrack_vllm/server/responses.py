"""OpenAI's Responses API, in place of vLLM's route."""

import json
import time
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from vllm import envs
from vllm.entrypoints.openai.responses.api_router import create_responses
from vllm.entrypoints.openai.responses.protocol import ResponsesRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.search.events import Event, Finished, Text
from logictrack_vllm.server.answering import UntilSent, answer
from logictrack_vllm.server.options import RESPONSES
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

_HEEDED = "input", "instructions", "max_output_tokens", "reasoning", "store", "tools", "text"
_ECHOED = {
    *("instructions", "metadata", "max_output_tokens", "parallel_tool_calls", "tool_choice"),
    *("tools", "reasoning", "text", "truncation", "background", "user"),
}
_PARTS = {"reasoning": "reasoning_text", "content": "output_text"}

router = APIRouter()


@router.post(RESPONSES, dependencies=[Depends(validate_json_request)])
async def response(request: ResponsesRequest, http: Request, held: UntilSent) -> Any:
    # Parsed anew, since vLLM's validation rewrites the items in place.
    items = json.loads(await http.body())["input"]
    return await answer(ResponsesCall(request, items), http, held)


class ResponsesCall(Call):
    """The output is a reasoning item if the model thinks, and then one message."""

    asked: ResponsesRequest
    last_event = tuple(f'"type":"response.{end}"' for end in ("completed", "incomplete", "failed"))

    def __init__(self, asked: ResponsesRequest, items: str | list[Json]) -> None:
        self._items = [{"role": "user", "content": items}] if isinstance(items, str) else items
        system = [{"role": "system", "content": asked.instructions}] if asked.instructions else []
        effort = asked.reasoning.effort if asked.reasoning else None
        request = as_chat(
            asked, max_completion_tokens=asked.max_output_tokens, reasoning_effort=effort
        )
        super().__init__(asked, request, [*system, *filter(None, map(_message, self._items))])
        self._created = int(time.time())
        self._numbers = count()

    def conflict(self) -> str | None:
        """vLLM stores replies only if its operator says so, and cannot store an audited one."""
        asked = self.asked
        unread = [each for each in self._items if not (_message(each) or _is_the_models(each))]
        conflicts = {
            "tools": asked.tools and asked.tool_choice != "none",
            "text.format": asked.text and asked.text.format and asked.text.format.type != "text",
            "include": asked.is_include_output_logprobs(),
            "conversation": getattr(asked, "conversation", None),
            "store": asked.store and envs.VLLM_ENABLE_RESPONSES_API_STORE,
            "an input item that is not a message": unread,
        }
        found = (name for name, applies in conflicts.items() if applies)
        return unheeded(asked, (*_HEEDED, "include")) or next(found, None)

    async def unaudited(self, http: Request) -> Response | None:
        response: Response | None = await create_responses(self.asked, http)
        return response

    def marked(self, body: Json, traces: Sequence[Trace]) -> Json:
        """LangChain keeps a response's `metadata`, and the Agents SDK its `usage`."""
        (trace,), response = traces, body.get("response", body)
        response["logictrack"] = trace.model_dump(mode="json")
        response["metadata"] = (response.get("metadata") or {}) | {"logictrack": trace.status.value}
        if response.get("usage"):
            response["usage"]["logictrack"] = tally(traces)
        return body

    def _body(self, usage: Usage) -> Json:
        choice = self.choices[0]
        assert choice.end
        # Clients throw an incomplete response away, so one with an answer or a notice is not.
        is_cut = choice.end.finish_reason == "length" and not choice.end.trace.answer_text
        return self._response("incomplete" if is_cut else "completed") | {
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [self._item(field, text) for field, text in choice.texts.items()],
            "usage": {
                "input_tokens": usage.prompt,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": usage.kept,
                "output_tokens_details": {"reasoning_tokens": 0, **token_details(usage)},
                "total_tokens": usage.prompt + usage.kept,
            },
        }

    def _opening(self, usage: Usage) -> Iterator[str]:
        for kind in ("created", "in_progress"):
            yield self._event(f"response.{kind}", response=self._response("in_progress"))

    def _told(self, index: int, event: Event, usage: Usage) -> Iterator[str]:
        texts = self.choices[index].texts
        if isinstance(event, Text):
            if event.field not in texts:
                yield from self._item_done()
                texts[event.field] = ""
                yield from self._item_added(event.field)
            delta = f"response.{_PARTS[event.field]}.delta"
            yield self._event(delta, **self._place(event.field), delta=event.text, logprobs=[])
        elif isinstance(event, Finished):
            yield from self._item_done()
        else:
            yield self._event("logictrack_event", logictrack_event=event.model_dump(mode="json"))

    def _closing(self, usage: Usage) -> Iterator[str]:
        body = self.marked(self._body(usage), self.traces)
        yield self._event(f"response.{body['status']}", response=body)

    def _failed(self, error: EngineError) -> Iterator[str]:
        """The event is documented with flat fields, but the SDK raises only for a nested error."""
        flat = {"code": str(error.status), "message": str(error), "param": None}
        yield self._event("error", **flat, **error_body(error))

    def _item_added(self, field: str) -> Iterator[str]:
        place, item = self._place(field), self._item(field, "")
        empty = item | {"status": "in_progress", "content": []}
        yield self._event(
            "response.output_item.added", output_index=place["output_index"], item=empty
        )
        yield self._event("response.content_part.added", **place, part=item["content"][0])

    def _item_done(self) -> Iterator[str]:
        """Ends the latest item, if there is one."""
        for field, text in list(self.choices[0].texts.items())[-1:]:
            place, item = self._place(field), self._item(field, text)
            yield self._event(f"response.{_PARTS[field]}.done", **place, text=text, logprobs=[])
            yield self._event("response.content_part.done", **place, part=item["content"][0])
            yield self._event(
                "response.output_item.done", output_index=place["output_index"], item=item
            )

    def _response(self, status: str) -> Json:
        return self.asked.model_dump(mode="json", by_alias=True, include=_ECHOED) | {
            "id": f"resp_{self.id}",
            "object": "response",
            "created_at": self._created,
            "model": self.model,
            "status": status,
            "store": False,
            "temperature": self.request.temperature,
            "top_p": self.request.top_p,
            "output": [],
        }

    def _item(self, field: str, text: str) -> Json:
        part = {"type": _PARTS[field], "text": text}
        if field == "reasoning":
            item = {"type": "reasoning", "summary": [], "content": [part]}
            return {"id": f"rs_{self.id}", "status": "completed", **item}
        item = {"type": "message", "role": "assistant", "content": [{**part, "annotations": []}]}
        return {"id": f"msg_{self.id}", "status": "completed", **item}

    def _place(self, field: str) -> Json:
        at = list(self.choices[0].texts).index(field)
        return {"item_id": self._item(field, "")["id"], "output_index": at, "content_index": 0}

    def _event(self, kind: str, **fields: object) -> str:
        return named_sse({"type": kind, "sequence_number": next(self._numbers), **fields})


def _message(item: Json) -> Json | None:
    if item.get("type") == "function_call_output":
        return {"role": "tool", "content": item["output"]}
    return item if "role" in item and "content" in item else None


def _is_the_models(item: Json) -> bool:
    """Its earlier thoughts and calls state no premise."""
    return item.get("type") in ("reasoning", "function_call")
