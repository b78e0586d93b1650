"""The chat route, which takes the place of vLLM's."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.serve.utils.api_utils import (
    load_aware_call,
    should_include_usage,
    validate_json_request,
    with_cancellation,
)
from vllm.entrypoints.serve.utils.sse_keep_alive import with_sse_keep_alive
from vllm.exceptions import VLLMValidationError

from logictrack_vllm.adapters.aliases import Lineup
from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.engines.local import LocalEngine
from logictrack_vllm.reading.messages import system_prompt
from logictrack_vllm.reading.model import EngineError, ModelError
from logictrack_vllm.reading.problem import NoProblem, Problem
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import Auditing, signed
from logictrack_vllm.server.bodies import error_body
from logictrack_vllm.server.completion import Completion
from logictrack_vllm.server.disclosure import Disclosure
from logictrack_vllm.server.options import RULES_MODEL, Options
from logictrack_vllm.server.passthrough import conflict, pass_through
from logictrack_vllm.service import Job, Run
from logictrack_vllm.settings import MAX_CHOICES, Settings

_REMOTE_SAMPLING = {"temperature", "top_p", "frequency_penalty", "presence_penalty"}

router = APIRouter()


async def _until_sent() -> AsyncIterator[ExitStack]:
    """FastAPI closes it once the reply has been sent, streamed or not, or the client has left."""
    with ExitStack() as stack:
        yield stack


@router.post("/v1/chat/completions", dependencies=[Depends(validate_json_request)])
async def chat_completion(
    request: ChatCompletionRequest,
    http: Request,
    until_sent: Annotated[ExitStack, Depends(_until_sent, scope="request")],
) -> Any:
    auditing: Auditing = http.app.state.logictrack
    rules = {RULES_MODEL + name: name for name in auditing.policies}.get(request.model or "")
    if rules:
        request.model = None
    lineup = until_sent.enter_context(auditing.aliases.holding(request.model))
    if lineup.reasoner:
        request.model = lineup.reasoner.name
    if refusal := await auditing.chat._check_model(request):
        if refusal.error.code == 404:  # vLLM's own list of names leaves our aliases out.
            refusal.error.message = (
                f"The model `{request.model}` does not exist. /v1/models lists those that do."
            )
        return JSONResponse(refusal.model_dump(), refusal.error.code)
    # The raw messages, since reading the validated ones would use up their lazy content parts.
    body = await http.json()
    field = body.get("logictrack")
    audits_all = auditing.service.settings.audits_all or rules is not None
    if field is False:
        if audits_all:
            raise VLLMValidationError("logictrack: this server requires an audit of that request")
        return await pass_through(request, http, lineup, "the request turned auditing off")
    required = audits_all or field is not None
    try:
        options = await asyncio.to_thread(Options.read, field)
        options = options.under(auditing.service.settings, auditing.policies, rules)
        settings = options.settings(auditing.service.settings)
        if name := conflict(request):
            raise NoProblem(f"a request with {name} cannot be audited")
        problem = await asyncio.to_thread(
            options.problem, body["messages"], auditing.policies, required=required
        )
    except ValueError as error:
        if isinstance(error, NoProblem) and not required:
            return await pass_through(request, http, lineup, str(error))
        raise VLLMValidationError(str(error)) from None
    if not required and (reason := await _why_chat(auditing, request, http, problem)):
        return await pass_through(request, http, lineup, reason)
    job = _job(request, problem, settings, system_prompt(body["messages"]))
    if job.n > MAX_CHOICES:
        raise VLLMValidationError(f"n: an audited request has at most {MAX_CHOICES} choices")
    until_sent.enter_context(auditing.capacity.place(job.n))
    rank = until_sent.enter_context(auditing.ranks.pinning(http))
    return await _audited(request, http, job, options, lineup, rank)


async def _why_chat(
    auditing: Auditing, request: ChatCompletionRequest, http: Request, problem: Problem
) -> str | None:
    """Why a question that nobody asked to have audited is left to the model's usual reply."""
    roles = auditing.cast.roles(LocalEngine(auditing.chat, request, http), {}, request.cache_salt)
    try:
        if await auditing.service.is_problem(problem, roles):
            return None
    except ModelError as error:
        return f"It is not known whether the messages hold a problem: {error}"
    return "The messages look like ordinary chat, not a reasoning problem."


@with_cancellation  # type: ignore[untyped-decorator]
@load_aware_call  # type: ignore[untyped-decorator]
async def _audited(
    request: ChatCompletionRequest,
    http: Request,
    job: Job,
    options: Options,
    lineup: Lineup,
    rank: int,
) -> Response:
    auditing: Auditing = http.app.state.logictrack
    chat = auditing.chat
    local = chat.models.model_name(chat._maybe_get_adapters(request))
    model = job.settings.remote_reasoner or local
    # A think block is never audited.
    reasoning = request.include_reasoning and not job.settings.audits_all
    try:
        completion = Completion(
            await _prepare(auditing, request, http, job, lineup, rank),
            partial(_finish, auditing, lineup, model, job, options),
            Disclosure(reasoning, job.settings.withhold_unverified),
            id=f"chatcmpl-{chat._base_request_id(http, request.request_id)}",
            model=model,
            n=job.n,
        )
        if not request.stream:
            return JSONResponse(await completion.whole())
    except EngineError as error:
        return JSONResponse(error_body(error), error.status)
    usage, _ = should_include_usage(request.stream_options, chat.enable_force_include_usage)
    chunks = completion.stream(usage=usage, progress=options.events)
    return StreamingResponse(
        with_sse_keep_alive(chunks, http.app.state.args.sse_keep_alive_interval),
        media_type="text/event-stream",
    )


async def _prepare(
    auditing: Auditing,
    request: ChatCompletionRequest,
    http: Request,
    job: Job,
    lineup: Lineup,
    rank: int,
) -> Run:
    if request.temperature is None:
        request.temperature = auditing.service.settings.temperature
    # vLLM's own checks of the sampling fields, now, while a 400 can still be sent.
    request.to_sampling_params(1 if job.max_tokens is None else job.max_tokens, {})
    local = LocalEngine(auditing.chat, request, http, lineup)
    local.rank = rank
    sampling = request.model_dump(include=_REMOTE_SAMPLING, exclude_none=True)
    return await auditing.service.prepare(job, auditing.cast.roles(local, sampling, job.cache_salt))


async def _finish(
    auditing: Auditing, lineup: Lineup, model: str, job: Job, options: Options, trace: Trace
) -> Trace:
    trace = signed(trace, lineup.reasoner, lineup.translator)
    metrics.count(trace)
    if auditing.log:
        await auditing.log.record(
            model,
            trace,
            system=job.system,
            evaluation=options.evaluation,
            salted=bool(job.cache_salt),
        )
    return trace


def _job(request: ChatCompletionRequest, problem: Problem, settings: Settings, system: str) -> Job:
    limit = request.max_completion_tokens
    if limit is None:
        limit = vars(request)["max_tokens"]  # As an attribute, it warns of its deprecation.
    return Job(
        problem,
        settings,
        system=system,
        n=request.n or 1,
        seed=request.seed,
        max_tokens=limit,
        stop=[request.stop] if isinstance(request.stop, str) else request.stop or [],
        cache_salt=request.cache_salt,
    )
