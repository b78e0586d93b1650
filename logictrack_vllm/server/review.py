"""The route that audits a finished chain."""

import asyncio
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, ValidationError
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request, with_cancellation
from vllm.exceptions import VLLMValidationError

from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.audit.methods.base import Chain, read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.chains.request import ChainRequest, Prose
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.files import explain
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import Auditing, signed
from logictrack_vllm.server.bodies import usage_body
from logictrack_vllm.server.options import Options
from logictrack_vllm.service import Job, audit_prose
from logictrack_vllm.settings import FormatName

router = APIRouter(prefix="/v1/logictrack")


class _Review(ChainRequest):
    """With a `method`, `reasoning` is in that method's steps. With none it is free-form."""

    method: FormatName | None = None
    cache_salt: str | None = Field(None, min_length=1)


@router.post("/audit", dependencies=[Depends(validate_json_request)])
@with_cancellation  # type: ignore[untyped-decorator]
async def audit(body: dict[str, Any], raw_request: Request) -> Response:
    auditing: Auditing = raw_request.app.state.logictrack
    if auditing.service.settings.withhold_unverified:
        raise EngineError("an audit quotes the model, and this server withholds its text", 403)
    try:
        job, chain, reflect = await asyncio.to_thread(_read, body, auditing)
        request = ChatCompletionRequest(messages=[], cache_salt=job.cache_salt)
    except ValueError as error:
        message = explain(error) if isinstance(error, ValidationError) else str(error)
        raise VLLMValidationError(message) from None
    with (
        auditing.capacity.place(),
        auditing.aliases.holding(None) as lineup,
        auditing.ranks.pinning(raw_request) as rank,
    ):
        local = LocalEngine(auditing.chat, request, lineup=Lineup(translator=lineup.translator))
        local.rank = rank
        roles = auditing.cast.roles(local, {}, job.cache_salt)
        trace: Trace
        if isinstance(chain, Prose):
            trace, usage = await audit_prose(auditing.service, job, roles, chain, reflect=reflect)
        else:
            trace, usage = await auditing.service.review(job, roles, chain)
    trace = signed(trace, None, lineup.translator)
    metrics.count(trace)
    return JSONResponse(trace.model_dump(mode="json") | {"usage": usage_body(usage)})


def _read(body: dict[str, Any], auditing: Auditing) -> tuple[Job, Chain | Prose, bool]:
    review = _Review.model_validate(body)
    Options(method=review.method).settings(auditing.service.settings)  # It may refuse the method.
    settings = auditing.service.settings.reviewing(review.method or "ledger", review.reading)
    problem = review.posed(auditing.policies)
    job = Job(problem, settings, cache_salt=review.cache_salt)
    if review.method is None:
        return job, Prose.of(review.reasoning), review.reflect
    if review.reflect:
        raise ProblemError("reflect is for free-form chains: leave out method")
    steps = read_chain(review.reasoning, problem, format_for(settings), settings.step_budget)
    return job, steps, False
