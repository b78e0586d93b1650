"""The `vllm.endpoint_plugins` entry. vLLM loads it when `VLLM_PLUGINS` names it."""

import asyncio
import json
import logging
from argparse import Namespace
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import State
from vllm.engine.protocol import EngineClient
from vllm.platforms import current_platform

from logictrack_vllm.calibrate import Calibrating, labelled, reading_here
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.policies.rule_set import RuleSet, rule_files, rule_sets_in
from logictrack_vllm.reading.calibration import PROBLEMS
from logictrack_vllm.reading.model import EngineError, ModelError
from logictrack_vllm.runtime import internals, launch, startup
from logictrack_vllm.runtime.launch import chat_handler
from logictrack_vllm.runtime.processes import Ranks, Shared
from logictrack_vllm.runtime.weights import fingerprint
from logictrack_vllm.server import adapters, chat, gate, messages, responses, review, status
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.server.capacity import Capacity
from logictrack_vllm.server.metrics import Meter
from logictrack_vllm.server.replies import error_response
from logictrack_vllm.server.trace_log import TraceLog
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings

# Few enough to leave the batch to the server's clients.
_CALIBRATING = 8

_log = logging.getLogger(__name__)


class Plugin:
    name = "logictrack"
    # Given a task, vLLM would skip us for a model without it. Failing in `init_state` is louder.
    required_tasks = None

    def attach_router(self, app: FastAPI) -> None:
        startup.show_our_logs()
        for routes in (adapters, chat, messages, responses, review, status):
            app.include_router(routes.router)
        app.include_router(status.page)
        app.exception_handler(EngineError)(_failed)
        gate.install(app, Settings())

    async def init_state(
        self, engine_client: EngineClient | None, state: State, args: Namespace
    ) -> None:
        settings = Settings()
        handler = chat_handler(state)
        config = handler.engine_client.vllm_config
        parallel, model = config.parallel_config, config.model_config
        # Now, or files that are replaced later would be taken for the weights that were loaded.
        fingerprint(model.model, model.revision, model.quantization)
        shared = Shared(*internals.api_processes(handler))
        rule_sets = await agreed_rule_sets(settings.rules, shared)
        policies = {name: each.as_policy(name) for name, each in rule_sets.items()}
        if settings.adapters:
            launch.config_of(config)
            if parallel.local_engines_only:
                _log.warning("each server behind your balancer has its own aliases: swap in each")
        aliases = await adapters.start(handler, args, settings, shared)
        service, ranks = Service(settings, Meter()), Ranks(handler, shared)
        capacity = Capacity(settings.max_audits, settings.time_budget)
        internals.wrap_shutdown(handler, capacity.drain)
        log = TraceLog(settings.trace_log) if settings.trace_log else None
        state.logictrack = Auditing(
            handler, service, Cast(settings), rule_sets, policies, aliases, ranks, capacity, log
        )
        if shared.index <= 0:
            state.logictrack_calibration = _start_calibrating(state.logictrack)


async def agreed_rule_sets(path: Path | None, shared: Shared) -> dict[str, RuleSet]:
    """From the files as the first API process found them."""
    copy = shared.folder / "rules.json"
    async with shared.turn("rules"):
        if not copy.exists():
            copy.write_text(json.dumps(rule_files(path)), encoding="utf-8")
    return rule_sets_in(json.loads(copy.read_bytes()))


def _start_calibrating(auditing: Auditing) -> asyncio.Task[None] | None:
    """A remote model may charge for its calls, and a CPU would be busy for an hour."""
    settings = auditing.service.settings
    wanted = settings.auto_calibrate
    if wanted is None:
        wanted = not (current_platform.is_cpu() or settings.translator_url)
    return asyncio.create_task(_calibrate(auditing)) if wanted else None


async def _calibrate(auditing: Auditing) -> None:
    service = auditing.service
    try:
        with auditing.reading() as (roles, _):
            identity = await roles.identity()
            if service.records.find(identity):
                return
            _log.info(
                "calibrating %s: its readings are conditional until it passes", identity.model
            )
            run = Calibrating(labelled(PROBLEMS), identity, service.records, service.pool)
            record = await run.run(reading_here(service, roles), _CALIBRATING)
    except (ModelError, SolverError, OSError, ValueError) as error:
        _log.warning("calibration stopped, and goes on at the next start: %s", error)
        return
    _log.log(
        logging.INFO if record.passed else logging.WARNING,
        "%s %s calibration: %d answers would be verified, and %d of them are wrong",
        *(identity.model, "passed" if record.passed else "failed", record.verified, record.wrong),
    )


async def _failed(http: Request, error: EngineError) -> JSONResponse:
    return error_response(error, http.url.path)
