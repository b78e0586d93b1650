"""Requests that are not audited go to vLLM's own route, and the reply says so."""

import json
from collections.abc import AsyncGenerator, AsyncIterable
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from vllm.entrypoints.openai.chat_completion.api_router import create_chat_completion
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import signed
from logictrack_vllm.server.bodies import Json, sse

# Each needs the model's own tokens or prompt untouched, or would fight the step grammar.
_UNAUDITABLE = (
    "allowed_token_ids",
    "bad_words",
    "continue_final_message",
    "documents",
    "ec_transfer_params",
    "echo",
    "functions",
    "ignore_eos",
    "kv_transfer_params",
    "logprobs",
    "min_tokens",
    "repetition_detection",
    "return_token_ids",
    "structured_outputs",
    "truncate_prompt_tokens",
    "use_beam_search",
)


def conflict(request: ChatCompletionRequest) -> str | None:
    """The field of the request that rules an audit out."""
    if request.tools and request.tool_choice != "none":
        return "tools"
    if request.response_format and request.response_format.type != "text":
        return "response_format"
    if request.prompt_logprobs is not None:
        return "prompt_logprobs"
    return next((name for name in _UNAUDITABLE if getattr(request, name, None)), None)


async def pass_through(
    request: ChatCompletionRequest, http: Request, lineup: Lineup, reason: str
) -> Response | None:
    """None if the client has left."""
    response: Response | None = await create_chat_completion(request, http)
    trace = signed(Trace.not_audited(reason), lineup.reasoner, None)
    metrics.count(trace)
    notice = {"logictrack": trace.model_dump(mode="json")}
    if isinstance(response, StreamingResponse):
        response.body_iterator = _noticed(response.body_iterator, notice)
    elif response is not None and response.status_code == 200:
        response.body = response.render(json.loads(bytes(response.body)) | notice)
        response.headers["content-length"] = str(len(response.body))
    return response


async def _noticed(chunks: AsyncIterable[Any], notice: Json) -> AsyncGenerator[str]:
    async for chunk in chunks:
        # A quote inside a JSON string is escaped, so the model's text cannot match this.
        if '"finish_reason":"' in chunk:
            chunk = sse(json.loads(chunk.removeprefix("data: ")) | notice)
        yield chunk
