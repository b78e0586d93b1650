"""The `vllm.endpoint_plugins` entry. vLLM loads it when `VLLM_PLUGINS` names it."""

import json
import logging
from argparse import Namespace
from functools import partial
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import State
from vllm.engine.protocol import EngineClient

from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.policies.rule_set import RuleSet, rule_files, rule_sets_in
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime import launch
from logictrack_vllm.runtime.launch import chat_handler
from logictrack_vllm.runtime.processes import Ranks, Shared
from logictrack_vllm.runtime.weights import fingerprint
from logictrack_vllm.server import adapters, calibration, chat, gate, page, review, rules, status
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.server.bodies import error_body
from logictrack_vllm.server.capacity import Capacity
from logictrack_vllm.server.metrics import Meter
from logictrack_vllm.server.trace_log import TraceLog
from logictrack_vllm.service import Service
from logictrack_vllm.settings import Settings

_log = logging.getLogger(__name__)


class Plugin:
    name = "logictrack"
    # Given a task, vLLM would skip us for a model without it. Failing in `init_state` is louder.
    required_tasks = None

    def attach_router(self, app: FastAPI) -> None:
        # One of vLLM's imports leaves the root logger deaf to warnings.
        logging.getLogger("logictrack_vllm").parent = logging.getLogger("vllm")
        for routes in (adapters, calibration, chat, page, review, rules, status):
            app.include_router(routes.router)
        app.exception_handler(EngineError)(_failed)
        gate.install(app, Settings())

    async def init_state(
        self, engine_client: EngineClient | None, state: State, args: Namespace
    ) -> None:
        settings = Settings()
        handler = chat_handler(state)
        engine = handler.engine_client
        config = engine.vllm_config
        parallel, model = config.parallel_config, config.model_config
        # Now, or files that are replaced later would be taken for the weights that were loaded.
        fingerprint(model.model, model.revision, model.quantization)
        shared = Shared(parallel._api_process_count, parallel._api_process_rank)
        rule_sets = await agreed_rule_sets(settings.rules, shared)
        policies = {name: each.as_policy(name) for name, each in rule_sets.items()}
        if settings.adapters:
            launch.config_of(config)
            if parallel.local_engines_only:
                _log.warning("each server behind your balancer has its own aliases: swap in each")
        aliases = await adapters.start(handler, args, settings, shared)
        service, ranks = Service(settings, Meter()), Ranks(handler, shared)
        capacity = Capacity(settings.max_audits, settings.time_budget)
        engine.shutdown = partial(capacity.drain, engine.shutdown)  # type: ignore[method-assign]
        log = TraceLog(settings.trace_log) if settings.trace_log else None
        state.logictrack = Auditing(
            handler, service, Cast(settings), rule_sets, policies, aliases, ranks, capacity, log
        )
        if parallel._api_process_rank <= 0:
            state.logictrack_calibration = calibration.start(state.logictrack)


async def agreed_rule_sets(path: Path | None, shared: Shared) -> dict[str, RuleSet]:
    """From the files as the first API process found them."""
    copy = shared.folder / "rules.json"
    async with shared.turn("rules"):
        if not copy.exists():
            copy.write_text(json.dumps(rule_files(path)), encoding="utf-8")
    return rule_sets_in(json.loads(copy.read_bytes()))


async def _failed(_: Request, error: EngineError) -> JSONResponse:
    return JSONResponse(error_body(error), error.status)
