"""The routes that review what a client has already: a finished chain, or a rule set."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field, ValidationError
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import validate_json_request, with_cancellation
from vllm.exceptions import VLLMValidationError

from logictrack_vllm.audit.methods.base import Chain, read_chain
from logictrack_vllm.audit.methods.choice import format_for
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.chains.request import ChainRequest, Prose
from logictrack_vllm.files import explain
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.policies.review import Change, view
from logictrack_vllm.reading.model import EngineError, ModelError
from logictrack_vllm.reading.problem import ProblemError
from logictrack_vllm.search.roles import Replies
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import Auditing, signed
from logictrack_vllm.server.chat import usage_body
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
    except ValueError as error:
        message = explain(error) if isinstance(error, ValidationError) else str(error)
        raise VLLMValidationError(message) from None
    with (
        auditing.capacity.place(),
        auditing.ranks.pinning(raw_request) as rank,
        auditing.reading(job.cache_salt, rank) as (roles, translator),
    ):
        trace: Trace
        if isinstance(chain, Prose):
            trace, usage = await audit_prose(auditing.service, job, roles, chain, reflect=reflect)
        else:
            trace, usage = await auditing.service.review(job, roles, chain)
    trace = signed(trace, None, translator)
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


@router.get("/rules/{name}")
async def loaded_rules(name: str, http: Request) -> Response:
    auditing: Auditing = http.app.state.logictrack
    if name not in auditing.rule_sets:
        raise EngineError("the server has no such rule set", 404)
    async with _working(auditing):
        return JSONResponse(asdict(await view(auditing.service.pool, auditing.rule_sets[name])))


@router.post("/rules", dependencies=[Depends(validate_json_request)])
@with_cancellation  # type: ignore[untyped-decorator]
async def review_rules(body: dict[str, Any], raw_request: Request) -> Response:
    """It changes a copy, and never what the server uses."""
    auditing: Auditing = raw_request.app.state.logictrack
    roles = auditing.roles(ChatCompletionRequest(messages=[]))
    async with _working(auditing):
        change = Change.model_validate(body)
        if auditing.service.settings.withhold_unverified and (change.document or change.correct):
            raise EngineError("a model writes the rules, and this server withholds its text", 403)
        rule_set = await change.made(Replies(roles.translator))
        return JSONResponse(asdict(await view(auditing.service.pool, rule_set)))


@asynccontextmanager
async def _working(auditing: Auditing) -> AsyncIterator[None]:
    """It counts as an audit, has an audit's time, and fails with a status that says why."""
    try:
        with auditing.capacity.place():
            async with asyncio.timeout(auditing.service.settings.time_budget):
                yield
    except EngineError:
        raise
    except TimeoutError:
        raise EngineError("time ran out. `logictrack rules` has no limit", 504) from None
    except (ModelError, SolverError) as error:
        raise EngineError(str(error), 502) from None
    except ValueError as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        raise EngineError(cause, 400) from None
