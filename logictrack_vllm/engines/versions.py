"""Adapters in vLLM. Each version is a private copy, which stays for as long as it is held."""

import asyncio
import logging
import shutil
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, cast

from vllm.config.lora import LoRAConfig
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.entrypoints.openai.models.serving import OpenAIServingModels
from vllm.exceptions import VLLMNotFoundError
from vllm.lora.request import LoRARequest
from vllm.outputs import RequestOutput

from logictrack_vllm.engines import backtrack, fit, lora
from logictrack_vllm.engines.adapter import REASONER, Adapter
from logictrack_vllm.engines.errors import EngineError
from logictrack_vllm.engines.tuning import Tuning

Outputs = AsyncGenerator[RequestOutput]

_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Version:
    lora: LoRARequest
    role: str
    tuning: Tuning
    holds: int = 1

    @property
    def name(self) -> str:
        return self.lora.lora_name


class Versions:
    """`model` is the served model as it was given, which an adapter must have been made for."""

    def __init__(self, chat: OpenAIServingChat, model: str) -> None:
        self.loaded: dict[str, Version] = {}
        self._chat = chat
        self._model = model
        self._models = cast(OpenAIServingModels, chat.models)
        self._ids: set[int] = set()
        self._loading = asyncio.Lock()
        self._removals: set[asyncio.Task[None]] = set()
        # Every route decodes through this one method.
        engine = chat.engine_client
        engine.generate = partial(self._generate, engine.generate)  # type: ignore[method-assign]

    @property
    def config(self) -> LoRAConfig:
        return lora.config_of(self._chat.engine_client.vllm_config)

    async def load(self, alias: str, adapter: Adapter) -> Version:
        """The caller holds the result. Raises `ValueError` if the adapter is refused."""
        adapter.check_base(self._model)
        name = f"{alias}@{await asyncio.to_thread(adapter.digest)}"
        async with self._loading:
            if version := self.loaded.get(name):
                version.holds += 1
                return version
            await self._check(adapter)
            request = await self._add(name, adapter)
            version = self.loaded[name] = Version(request, adapter.role, adapter.tuning)
            # A translator stays out of vLLM's table of models, so no client can ask for it.
            if version.role == REASONER:
                self._models.lora_requests[name] = request
            return version

    @contextmanager
    def holding(self, version: Version | None) -> Iterator[None]:
        if version:
            version.holds += 1
        try:
            yield
        finally:
            self.release(version)

    def release(self, version: Version | None) -> None:
        if version is None:
            return
        version.holds -= 1
        if not version.holds:
            del self.loaded[version.name]
            self._models.lora_requests.pop(version.name, None)
            removal = asyncio.create_task(self._remove(version.lora))
            self._removals.add(removal)
            removal.add_done_callback(self._removals.discard)

    async def _generate(self, generate: Callable[..., Outputs], *args: Any, **kw: Any) -> Outputs:
        """vLLM reads an adapter that it lacks from disk, and dies if the folder has gone.

        So each submission holds its version, be it from one of vLLM's own routes, or from a
        request whose client has just left.
        """
        version = self._version_of(kw.get("lora_request"))
        with self.holding(version):
            async with aclosing(generate(*args, **kw)) as outputs:
                async for output in outputs:
                    yield output

    def _version_of(self, request: LoRARequest | None) -> Version | None:
        if request is None or request.lora_int_id not in self._ids:
            return None
        version = self.loaded.get(request.lora_name)
        if version is None or version.lora.lora_int_id != request.lora_int_id:
            raise VLLMNotFoundError(f"The model `{request.lora_name}` was unloaded.")
        return version

    async def _check(self, adapter: Adapter) -> None:
        config = self.config
        if adapter.rank > config.max_lora_rank:
            raise ValueError(
                f"{adapter.path} has rank {adapter.rank}, and the server was started with "
                f"--max-lora-rank {config.max_lora_rank}"
            )
        backtrack.check(self._chat, adapter.tuning)
        await asyncio.to_thread(fit.check, adapter, self._chat.model_config, config)

    async def _add(self, name: str, adapter: Adapter) -> LoRARequest:
        try:
            folder = await asyncio.to_thread(self._copy, adapter)
        except OSError as error:
            raise EngineError(f"the adapter could not be copied: {error.strerror}", 507) from None
        request = LoRARequest(name, self._models.lora_id_counter.inc(1), str(folder))
        self._ids.add(request.lora_int_id)
        try:
            await self._chat.engine_client.add_lora(request)
        except Exception as error:  # What a worker raises arrives as a bare `Exception`.
            await self._remove(request)
            raise ValueError(f"vLLM could not load {adapter.path}: {error}") from None
        return request

    def _copy(self, adapter: Adapter) -> Path:
        folder = Path(mkdtemp(dir=self._store.name))
        try:
            adapter.save(folder)
        except OSError:
            shutil.rmtree(folder)
            raise
        return folder

    @cached_property
    def _store(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="logictrack-adapters-")

    async def _remove(self, request: LoRARequest) -> None:
        try:
            await self._chat.engine_client.remove_lora(  # type: ignore[attr-defined]
                request.lora_int_id
            )
        except Exception as error:
            _log.warning("vLLM could not unload %s: %s", request.lora_name, error)
        await asyncio.to_thread(shutil.rmtree, request.lora_path, ignore_errors=True)
