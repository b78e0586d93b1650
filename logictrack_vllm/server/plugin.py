"""The `vllm.endpoint_plugins` entry. vLLM loads it when `VLLM_PLUGINS` names it."""

from argparse import Namespace

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import State
from vllm.engine.protocol import EngineClient

from logictrack_vllm.audit.rules.rule_set import load_policies
from logictrack_vllm.engines import lora
from logictrack_vllm.engines.adapter import Adapter
from logictrack_vllm.engines.aliases import Aliases
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.engines.local import chat_handler
from logictrack_vllm.search.service import Service
from logictrack_vllm.server import adapters, chat, review, status
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.server.completion import error_body
from logictrack_vllm.server.trace_log import TraceLog
from logictrack_vllm.settings import Settings


class Plugin:
    name = "logictrack"
    # Given a task, vLLM would skip us for a model without it. Failing in `init_state` is louder.
    required_tasks = None

    def attach_router(self, app: FastAPI) -> None:
        for routes in (adapters, chat, review, status):
            app.include_router(routes.router)
        app.exception_handler(EngineError)(_failed)

    async def init_state(
        self, engine_client: EngineClient | None, state: State, args: Namespace
    ) -> None:
        settings = Settings()
        policies = load_policies(settings.rules)
        handler = chat_handler(state)
        if settings.adapters:
            config = handler.engine_client.vllm_config
            lora.config_of(config)
            adapters.check_swapping(args, config.parallel_config._api_process_count)
        aliases = await Aliases.start(handler, args.model, Adapter.named_in(settings))
        log = TraceLog(settings.trace_log) if settings.trace_log else None
        state.logictrack = Auditing(
            handler, Service(settings), Cast(settings), policies, aliases, log
        )


async def _failed(_: Request, error: EngineError) -> JSONResponse:
    return JSONResponse(error_body(error), error.status)
