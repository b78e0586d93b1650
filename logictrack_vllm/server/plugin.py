"""The `vllm.endpoint_plugins` entry. vLLM loads it when `VLLM_PLUGINS` names it."""

from argparse import Namespace

from fastapi import FastAPI
from starlette.datastructures import State
from vllm.engine.protocol import EngineClient

from logictrack_vllm.audit.rules.rule_set import load_policies
from logictrack_vllm.engines import lora
from logictrack_vllm.engines.adapter import Adapter
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.local import chat_handler
from logictrack_vllm.search.service import Service
from logictrack_vllm.server import chat, review, status
from logictrack_vllm.server.auditing import Auditing
from logictrack_vllm.settings import Settings


class Plugin:
    name = "logictrack"
    # Given a task, vLLM would skip us for a model without it. Failing in `init_state` is louder.
    required_tasks = None

    def attach_router(self, app: FastAPI) -> None:
        for routes in (chat, review, status):
            app.include_router(routes.router)

    async def init_state(
        self, engine_client: EngineClient | None, state: State, args: Namespace
    ) -> None:
        settings = Settings()
        policies = load_policies(settings.rules)
        handler = chat_handler(state)
        translator = None
        if adapter := Adapter.translator(settings):
            adapter.check_base(args.model)
            translator = await lora.load(handler, adapter)
        state.logictrack = Auditing(
            handler, Service(settings), Cast(settings), policies, translator
        )
