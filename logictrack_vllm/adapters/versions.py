"""Adapters in vLLM. Each version is a private copy, which stays while an alias or an answer has it.

vLLM pads a matrix that is too small, skips a layer that it does not have, and loads NaNs.

A process whose answers hold a version locks a file of its own in that version's folder. Every
other process can see that, and the lock goes with a process that dies.
"""

import asyncio
import json
import logging
import shutil
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import ExitStack, aclosing, asynccontextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import torch
from filelock import FileLock, Timeout
from safetensors.torch import load
from transformers import AutoConfig, AutoModelForCausalLM
from vllm.config import ModelConfig
from vllm.config.lora import LoRAConfig
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.exceptions import VLLMNotFoundError
from vllm.lora.peft_helper import PEFTHelper
from vllm.lora.request import LoRARequest
from vllm.outputs import RequestOutput

from logictrack_vllm.adapters.folder import REASONER, Adapter
from logictrack_vllm.adapters.register import FIRST_ID, Register, Version
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.runtime import backtrack, internals, launch, releases
from logictrack_vllm.runtime.processes import Shared


def check(adapter: Adapter, model: ModelConfig, lora: LoRAConfig) -> None:
    """Raises `ValueError`. It blocks, for seconds the first time."""
    layers = _layers(model.hf_config_path or model.model, model.revision, model.trust_remote_code)
    matrices = load(adapter.weights)
    try:
        peft = PEFTHelper.from_dict(json.loads(adapter.config))
        peft.validate_legal(lora)
        modules = sorted({name.rpartition(".lora_")[0] for name in matrices})
        releases.check_layers(modules, lora)
        for module in modules:
            _check_shapes(module, matrices, layers, peft)
        for name, matrix in matrices.items():
            if not matrix.to(model.dtype).isfinite().all():
                raise ValueError(f"{name} holds a NaN or an infinity")
    except ValueError as error:
        raise ValueError(f"{adapter.path}: {error}") from None


def _check_shapes(
    module: str,
    matrices: Mapping[str, torch.Tensor],
    layers: Mapping[str, tuple[int, int]],
    peft: PEFTHelper,
) -> None:
    layer = module.removeprefix("base_model.model.")
    if layer not in layers:
        raise ValueError(f"the model has no linear layer {layer}")
    inputs, outputs = layers[layer]
    rank, _ = peft.get_rank_and_scaling(layer)
    for part, shape in ("lora_A", (rank, inputs)), ("lora_B", (outputs, rank)):
        matrix = matrices.get(f"{module}.{part}.weight")
        if matrix is None:
            raise ValueError(f"{layer} has no {part}")
        if matrix.shape != shape:
            raise ValueError(f"{part} of {layer} has shape {tuple(matrix.shape)}, not {shape}")


@cache
def _layers(model: str, revision: str | None, trust: bool) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer, named as in PEFT. vLLM fuses and shards them."""
    config = AutoConfig.from_pretrained(model, revision=revision, trust_remote_code=trust)
    with torch.device("meta"):
        skeleton = AutoModelForCausalLM.from_config(config, trust_remote_code=trust)
    return {
        name: (layer.in_features, layer.out_features)
        for name, layer in skeleton.named_modules()
        if isinstance(layer, torch.nn.Linear)
    }


Outputs = AsyncGenerator[RequestOutput]

# Another process's abort reaches the engines by another socket than our removal does.
_ABORT_SECONDS = 2

_log = logging.getLogger(__name__)


class Versions:
    """`model` is the served model as it was given, which an adapter must have been made for."""

    def __init__(self, chat: OpenAIServingChat, model: str, shared: Shared) -> None:
        self.register = Register(shared.folder)
        self._chat = chat
        self._model = model
        self._shared = shared
        self._removals: set[asyncio.Task[None]] = set()
        internals.list_loras(chat, _Reasoners(self.register))
        internals.wrap_generate(chat, self._generate)

    @property
    def config(self) -> LoRAConfig:
        return launch.config_of(self._chat.engine_client.vllm_config)

    @asynccontextmanager
    async def loading(self, alias: str, adapter: Adapter) -> AsyncIterator[Version]:
        """The version is held for the block. Raises `ValueError` if the adapter is refused."""
        adapter.check_base(self._model)
        name = await asyncio.to_thread(adapter.version, alias)
        with ExitStack() as holds:
            async with self._shared.turn("loading"):
                with self.register.locked() as entries:
                    if version := entries.versions.get(name):
                        self.hold(version, holds)
                if version is None:
                    await self._check(adapter)
                    version = await self._add(name, adapter, holds)
            yield version

    def hold(self, version: Version, holds: ExitStack) -> None:
        """Until `holds` closes. The register must have been locked since the version was read."""
        holds.callback(self.sweep)
        # This process has one such lock, which counts its holders.
        path = version.folder / f"{self._shared.index}.lock"
        holds.enter_context(FileLock(path, thread_local=False, is_singleton=True))

    def sweep(self) -> None:
        """Unloads each version that no alias keeps and no answer holds, in any process."""
        if not self.register.read().draining:
            return
        try:
            with self.register.changing() as entries:
                idle = [each for each in entries.draining if not _is_held(each)]
                for version in idle:
                    del entries.versions[version.name]
        except EngineError as error:  # The answer that let go of it is sound, so it must not fail.
            _log.warning("a version stays loaded for now: %s", error)
            return
        for version in idle:
            delay = _ABORT_SECONDS if self._shared.processes > 1 else 0
            removal = asyncio.create_task(self._remove(version, delay))
            self._removals.add(removal)
            removal.add_done_callback(self._removals.discard)

    async def _generate(self, generate: Callable[..., Outputs], *args: Any, **kw: Any) -> Outputs:
        """vLLM reads an adapter that it lacks from disk, and dies if the folder has gone.

        So each submission holds its version, be it from one of vLLM's own routes, or from a
        request whose client has just left.
        """
        with ExitStack() as holds:
            if (request := kw.get("lora_request")) and request.lora_int_id >= FIRST_ID:
                self._hold_requested(request, holds)
            async with aclosing(generate(*args, **kw)) as outputs:
                async for output in outputs:
                    yield output

    def _hold_requested(self, request: LoRARequest, holds: ExitStack) -> None:
        with self.register.locked() as entries:
            version = entries.versions.get(request.lora_name)
            if version is None or version.id != request.lora_int_id:
                raise VLLMNotFoundError(f"The model `{request.lora_name}` was unloaded.")
            self.hold(version, holds)

    async def _check(self, adapter: Adapter) -> None:
        config = self.config
        if adapter.rank > config.max_lora_rank:
            raise ValueError(
                f"{adapter.path} has rank {adapter.rank}, and the server was started with "
                f"--max-lora-rank {config.max_lora_rank}"
            )
        await asyncio.to_thread(backtrack.check, self._chat, adapter.tuning.backtrack)
        await asyncio.to_thread(check, adapter, self._chat.model_config, config)

    async def _add(self, name: str, adapter: Adapter, holds: ExitStack) -> Version:
        with self.register.changing() as entries:
            number = entries.next_id
            entries.next_id += 1
        try:
            folder = await asyncio.to_thread(self._copy, adapter)
        except OSError as error:
            raise EngineError(f"the adapter could not be copied: {error.strerror}", 507) from None
        version = Version(name, number, folder, adapter.role, adapter.tuning)
        try:
            await self._give_to_vllm(version, adapter.path)
            with self.register.changing() as entries:
                entries.versions[name] = version
                self.hold(version, holds)
        except (ValueError, EngineError):
            await self._remove(version)
            raise
        return version

    def _copy(self, adapter: Adapter) -> Path:
        folder = Path(mkdtemp(prefix="adapter-", dir=self._shared.folder))
        try:
            adapter.save(folder)
        except OSError:
            shutil.rmtree(folder)
            raise
        return folder

    async def _give_to_vllm(self, version: Version, source: Path) -> None:
        """This reaches every rank, whichever process sends it."""
        try:
            await self._chat.engine_client.add_lora(version.lora)
        except Exception as error:  # What a worker raises arrives as a bare `Exception`.
            raise ValueError(f"vLLM could not load {source}: {error}") from None

    async def _remove(self, version: Version, delay: float = 0) -> None:
        await asyncio.sleep(delay)
        try:
            await internals.remove_lora(self._chat, version.id)
        except Exception as error:
            _log.warning("vLLM could not unload %s: %s", version.name, error)
        await asyncio.to_thread(shutil.rmtree, version.folder, ignore_errors=True)


class _Reasoners(Mapping[str, LoRARequest]):
    """Our part of vLLM's table of models. It has no translator, so no client can ask for one."""

    def __init__(self, register: Register) -> None:
        self._register = register

    def __getitem__(self, name: str) -> LoRARequest:
        return self._now()[name].lora

    def __iter__(self) -> Iterator[str]:
        return iter(self._now())

    def __len__(self) -> int:
        return len(self._now())

    def _now(self) -> dict[str, Version]:
        versions = self._register.read().versions
        return {name: each for name, each in versions.items() if each.role == REASONER}


def _is_held(version: Version) -> bool:
    try:
        for path in version.folder.glob("*.lock"):
            with FileLock(path, blocking=False):
                pass
    except Timeout:
        return True
    return False
