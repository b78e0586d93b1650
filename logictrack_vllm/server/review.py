"""The route that audits a finished chain."""

import asyncio
from typing import Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, ValidationError
from typing_extensions import TypedDict
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request, with_cancellation
from vllm.exceptions import VLLMValidationError

from logictrack_vllm.audit.chain import Chain, read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.engines.aliases import Lineup
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.search.service import Job
from logictrack_vllm.server.auditing import Auditing, signed
from logictrack_vllm.server.completion import usage_body
from logictrack_vllm.server.options import Given
from logictrack_vllm.settings import FormatName, explain

router = APIRouter(prefix="/v1/logictrack")


class _Message(TypedDict):
    role: Literal["system", "developer", "user", "assistant"]
    content: str


class _Review(Given):
    reasoning: str
    messages: list[_Message] = Field(default_factory=list)
    method: FormatName = "ledger"
    cache_salt: str | None = Field(None, min_length=1)


@router.post("/audit", dependencies=[Depends(validate_json_request)])
@with_cancellation  # type: ignore[untyped-decorator]
async def audit(body: dict[str, Any], raw_request: Request) -> Response:
    auditing: Auditing = raw_request.app.state.logictrack
    try:
        job, chain = await asyncio.to_thread(_read, body, auditing)
        request = ChatCompletionRequest(messages=[], cache_salt=job.cache_salt)
    except ValueError as error:
        message = explain(error) if isinstance(error, ValidationError) else str(error)
        raise VLLMValidationError(message) from None
    with auditing.aliases.holding(None) as lineup:
        local = LocalEngine(auditing.chat, request, lineup=Lineup(translator=lineup.translator))
        roles = auditing.cast.roles(local, {}, job.cache_salt)
        trace, usage = await auditing.service.review(job, roles, chain)
    trace = signed(trace, None, lineup.translator)
    return JSONResponse(trace.model_dump(mode="json") | {"usage": usage_body(usage)})


def _read(body: dict[str, Any], auditing: Auditing) -> tuple[Job, Chain]:
    review = _Review.model_validate(body)
    chosen = {"method": review.method, "search": "greedy", "citation_repair": True}
    settings = auditing.service.settings.model_copy(update=chosen)
    problem = review.problem(review.messages, auditing.policies, required=True)
    chain = read_chain(review.reasoning, problem, format_for(settings), settings.step_budget)
    return Job(problem, settings, cache_salt=review.cache_salt), chain
