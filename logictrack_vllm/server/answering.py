"""The one path of a request in any API: it is read, reasoned on, checked and answered."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request, Response
from fastapi.responses import StreamingResponse
from vllm.entrypoints.serve.utils.api_utils import load_aware_call, with_cancellation
from vllm.entrypoints.serve.utils.sse_keep_alive import with_sse_keep_alive

from logictrack_vllm.audit.trace import Trace
from logictrack_vllm.reading.messages import system_prompt
from logictrack_vllm.reading.model import EngineError, ModelError
from logictrack_vllm.reading.problem import NoProblem, Problem
from logictrack_vllm.runtime import internals
from logictrack_vllm.server import metrics
from logictrack_vllm.server.auditing import Auditing, signed
from logictrack_vllm.server.disclosure import Disclosure, Withholding
from logictrack_vllm.server.options import RULES_MODEL, Options, check_choices, check_sampling
from logictrack_vllm.server.replies import Call
from logictrack_vllm.service import Job, Run

_LOCAL_SAMPLING = {"top_k", "min_p", "repetition_penalty", "logit_bias", "thinking_token_budget"}
"""A remote reasoner is not sent these."""


async def _until_sent() -> AsyncIterator[ExitStack]:
    """FastAPI closes it once the reply has been sent, streamed or not, or the client has left."""
    with ExitStack() as stack:
        yield stack


UntilSent = Annotated[ExitStack, Depends(_until_sent, scope="request")]


async def answer(call: Call, http: Request, until_sent: ExitStack) -> Response | None:
    """None if the client has left. Raises `EngineError` for a refusal."""
    exchange = _Answering(call, http, until_sent, (await http.json()).get("logictrack"))
    await exchange.find_model()
    try:
        reply: Response | None = await _audited(exchange, http)
    except NoProblem as reason:
        if exchange.required:
            raise EngineError(str(reason), 400) from None
        return await exchange.pass_through(str(reason))
    return reply


@with_cancellation  # type: ignore[untyped-decorator]
@load_aware_call  # type: ignore[untyped-decorator]
async def _audited(exchange: "_Answering", _: Request) -> Response:
    options, job = await exchange.read()
    run = await exchange.prepare(job)
    return await exchange.reply(options, job, run)


class _Answering:
    """It holds its adapters, its rank and its place among the audits `until_sent`."""

    def __init__(self, call: Call, http: Request, until_sent: ExitStack, field: object) -> None:
        self._auditing: Auditing = http.app.state.logictrack
        self._settings = self._auditing.service.settings
        self._call, self._request, self._http = call, call.request, http
        self._hold = until_sent.enter_context
        self._field = field
        named = {RULES_MODEL + name: name for name in self._auditing.policies}
        self._rules = named.get(call.request.model or "")
        self._lineup = self._hold(
            self._auditing.aliases.holding(None if self._rules else call.request.model)
        )
        is_asked = field is not None and field is not False
        self.required = self._settings.audits_all or self._rules is not None or is_asked

    async def find_model(self) -> None:
        """Puts the version's name in place of an alias, and the default in place of a rule set."""
        request, chat = self._request, self._auditing.chat
        if self._lineup.reasoner:
            request.model = self._call.asked.model = self._lineup.reasoner.name
        elif self._rules:
            request.model = None
        if refusal := await internals.unknown_model(chat, request):
            # vLLM's own list of names leaves our aliases out.
            missing = f"The model `{request.model}` does not exist. /v1/models lists those that do."
            status = refusal.error.code
            raise EngineError(missing if status == 404 else refusal.error.message, status)

    async def read(self) -> tuple[Options, Job]:
        """Raises `NoProblem`, with the reason, if the request is not one to audit."""
        if self._field is False:
            refusal = "logictrack: this server requires an audit of that request"
            raise NoProblem(refusal if self.required else "the request turned auditing off")
        try:
            options, job = await asyncio.to_thread(self._posed)
            if not self.required:
                await self._triage(job.problem)
            check_choices(job.n, job.problem)
            vocabulary = self._auditing.chat.model_config.get_vocab_size()
            check_sampling(self._request.logit_bias or {}, self._request.vllm_xargs, vocabulary)
        except NoProblem:
            raise
        except ValueError as error:
            raise EngineError(str(error), 400) from None
        return options, job

    async def prepare(self, job: Job) -> Run:
        """All that can be refused is refused here, while a status can still be sent."""
        auditing, request = self._auditing, self._request
        self._hold(auditing.capacity.place(job.n))
        rank = self._hold(auditing.ranks.pinning(self._http))
        if request.temperature is None:
            request.temperature = self._settings.temperature
        request.to_sampling_params(1 if job.max_tokens is None else job.max_tokens, {})
        if job.settings.withhold_unverified:
            job = replace(job, stop=())
        roles = auditing.roles(request, self._lineup, self._http, rank)
        return await auditing.service.prepare(job, roles)

    async def reply(self, options: Options, job: Job, run: Run) -> Response:
        """The run reasons and checks as its events are read."""
        call, request, chat = self._call, self._request, self._auditing.chat
        call.id = str(internals.request_id(chat, self._http, request.request_id))
        local = chat.models.model_name(internals.lora_of(chat, request))
        call.model = job.settings.remote_reasoner or local

        async def record(trace: Trace) -> Trace:
            trace = signed(trace, self._lineup.reasoner, self._lineup.translator)
            metrics.count(trace)
            if log := self._auditing.log:
                evaluation, salted = options.evaluation, bool(job.cache_salt)
                await log.record(
                    call.model, trace, system=job.system, evaluation=evaluation, salted=salted
                )
            return trace

        echo_stop = request.include_stop_str_in_output
        # A think block is never audited.
        reasoning = request.include_reasoning and not job.settings.audits_all
        shown = (
            Withholding(run, record, job.stop, echo_stop=echo_stop)
            if job.settings.withhold_unverified
            else Disclosure(run, record, reasoning=reasoning, echo_stop=echo_stop)
        )
        if not request.stream:
            return await call.whole(shown)
        events = call.stream(shown, progress=options.events)
        interval = self._http.app.state.args.sse_keep_alive_interval
        return StreamingResponse(
            with_sse_keep_alive(events, interval), media_type="text/event-stream"
        )

    async def pass_through(self, reason: str) -> Response | None:
        trace = signed(Trace.not_audited(reason), self._lineup.reasoner, None)
        metrics.count(trace)
        return await self._call.passed_through(self._http, trace)

    def _posed(self) -> tuple[Options, Job]:
        request, messages, policies = self._request, self._call.messages, self._auditing.policies
        options = Options.read(self._field).under(self._settings, policies, self._rules)
        settings = options.settings(self._settings)
        if name := self._call.conflict():
            raise NoProblem(f"a request with {name} cannot be audited")
        local = ", ".join(request.model_dump(include=_LOCAL_SAMPLING, exclude_none=True))
        if local and settings.remote_reasoner:
            raise NoProblem(f"a request with {local} cannot be audited on a remote reasoner")
        limit = request.max_completion_tokens
        if limit is None:
            limit = vars(request)["max_tokens"]  # As an attribute, it warns of its deprecation.
        return options, Job(
            options.problem(messages, policies, required=self.required),
            settings,
            system=system_prompt(messages),
            n=request.n or 1,
            seed=request.seed,
            max_tokens=limit,
            stop=[request.stop] if isinstance(request.stop, str) else request.stop or [],
            cache_salt=request.cache_salt,
        )

    async def _triage(self, problem: Problem) -> None:
        """A question that nobody asked to have audited may be ordinary chat."""
        roles = self._auditing.roles(self._request, http=self._http)
        try:
            is_problem = await self._auditing.service.is_problem(problem, roles)
        except ModelError as error:
            unknown = f"It is not known whether the messages hold a problem: {error}"
            raise NoProblem(unknown) from None
        if not is_problem:
            raise NoProblem("The messages look like ordinary chat, not a reasoning problem.")
