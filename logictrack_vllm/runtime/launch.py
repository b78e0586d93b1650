"""Starting vLLM: its flags, our defaults for them, and an engine with no server around it."""

import argparse
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import Protocol, get_args

import torch
from starlette.datastructures import State
from vllm.config import VllmConfig
from vllm.config.lora import LoRAConfig, MaxLoRARanks
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.entrypoints.launchers.api_server.app_state import init_app_state
from vllm.entrypoints.launchers.api_server.entry import build_async_engine_client
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.logger import configure_logging_from_args
from vllm.platforms import current_platform
from vllm.utils.argparse_utils import FlexibleArgumentParser

from logictrack_vllm.runtime import hook, patches, startup
from logictrack_vllm.runtime.releases import cli_env_setup, heed_interrupts

SWAPPING = {"enable_lora": True, "max_loras": 3, "max_lora_rank": 32}
"""Defaults with a slot each for the translator, the serving version and a candidate."""


class Lora(Protocol):
    """An adapter, as far as vLLM's flags depend on it."""

    @property
    def base_model(self) -> str: ...

    @property
    def rank(self) -> int: ...

    def check_base(self, model: str) -> None: ...


def make_room(args: argparse.Namespace, adapters: Sequence[Lora], *, swapping: bool) -> None:
    """Raises the rank if need be. Without swapping, each adapter adds a slot to the flags'."""
    for adapter in adapters:
        adapter.check_base(args.model)
    if args.lora_target_modules:
        raise ValueError("--lora-target-modules would leave out part of an adapter")
    if swapping:
        # Versions kept for a rollback wait in memory. Reading one from disk stalls every request.
        args.max_cpu_loras = args.max_cpu_loras or 2 * args.max_loras
    else:
        args.max_loras = len(adapters) + (args.max_loras if args.enable_lora else 0)
        args.max_cpu_loras = args.max_cpu_loras and args.max_cpu_loras + len(adapters)
    needed = max([args.max_lora_rank, *(adapter.rank for adapter in adapters)])
    args.max_lora_rank = min(rank for rank in get_args(MaxLoRARanks) if rank >= needed)
    args.enable_lora = True


def config_of(config: VllmConfig) -> LoRAConfig:
    """Raises `ValueError` if vLLM was not started for adapters, as plain `vllm serve` may be."""
    if config.lora_config is None:
        raise ValueError("adapters need --enable-lora")
    if config.lora_config.target_modules:
        raise ValueError("--lora-target-modules would leave out part of an adapter")
    return config.lora_config


GPU_MODEL = "Qwen/Qwen2.5-7B-Instruct"
CPU_MODEL = "HuggingFaceTB/SmolLM3-3B"

_DEFAULTS = {
    "model": GPU_MODEL,
    "host": "127.0.0.1",
    # An empty list would let a request send the server to any URL. No host has this name.
    "allowed_media_domains": ["none.invalid"],
    # With none, vLLM aborts its requests and kills its worker. Kubernetes waits for 30 seconds.
    "shutdown_timeout": 25,
}
_CPU_MODEL_DEFAULTS = {
    # Its own context of 65,536 tokens would take another 10 GB in float32.
    "max_model_len": 8192,
    "kv_cache_memory_bytes": 2 * 2**30,
    # It thinks unless told not to, which on a CPU takes many minutes.
    "default_chat_template_kwargs": {"enable_thinking": False},
}


def parse_flags(
    flags: Sequence[str],
    adapters: Sequence[Lora] = (),
    *,
    swapping: bool = False,
    hooked: bool = False,
) -> argparse.Namespace:
    """Reads `vllm serve` flags. Any flag, config file or variable overrides our defaults."""
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    # vLLM compiles that sampler as it warms up, and dies on a machine with no CUDA compiler.
    os.environ.setdefault("VLLM_USE_FLASHINFER_SAMPLER", "0")
    patches.adopt()
    cli_env_setup()
    heed_interrupts()
    command = ServeSubcommand()
    parser = FlexibleArgumentParser(prog="logictrack")
    serve = command.subparser_init(parser.add_subparsers(dest="subparser"))
    serve.set_defaults(**_DEFAULTS, use_tqdm_on_load=not startup.is_quiet())
    if current_platform.is_cpu():
        serve.set_defaults(**_cpu_defaults())
        # vLLM takes a step of five minutes for a hang, and a batch of prompts can need that here.
        os.environ.setdefault("VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS", "3600")
    if adapters:
        serve.set_defaults(model=adapters[0].base_model)
    if swapping:
        serve.set_defaults(**SWAPPING)
    args: argparse.Namespace = parser.parse_args(["serve", *flags])
    if current_platform.is_cpu() and (args.model_tag or args.model) == CPU_MODEL:
        serve.set_defaults(**_CPU_MODEL_DEFAULTS)
        args = parser.parse_args(["serve", *flags])
    args.model = args.model_tag or args.model
    if args.model.startswith(("/", "./", "../")) and not Path(args.model).exists():
        raise ValueError(f"there is no model at {args.model}")
    if adapters or swapping:
        make_room(args, adapters, swapping=swapping)
    if hooked:
        hook.load(args)
    configure_logging_from_args(args)
    command.validate(args)
    return args


def _cpu_defaults() -> dict[str, object]:
    return {
        "model": CPU_MODEL,
        "enforce_eager": True,
        # A rewind recomputes up to one block, and the CPU's default block is 128 tokens.
        "block_size": 32,
        # The engine dies if it splits a seeded prompt: it rewinds a generator as only CUDA can.
        "enable_chunked_prefill": False,
        # Left alone, vLLM takes most of the machine's memory.
        "kv_cache_memory_bytes": 4 * 2**30,
        # Emulated bfloat16 reads a prompt several times slower than float32.
        "dtype": "float32" if torch.backends.cpu.get_cpu_capability() == "AVX2" else "auto",
    }


@asynccontextmanager
async def started(args: argparse.Namespace) -> AsyncIterator[OpenAIServingChat]:
    """vLLM in this process, with no server around it."""
    async with AsyncExitStack() as stack:
        # Its `__del__` shuts down again as the interpreter exits, which prints a traceback.
        shut_down = stack.enter_context(ExitStack())
        with startup.starting(args):
            client = await stack.enter_async_context(build_async_engine_client(args))
        shut_down.callback(setattr, client, "shutdown", lambda: None)
        state = State()
        await init_app_state(client, state, args, await client.get_supported_tasks())
        startup.say("Ready")
        yield chat_handler(state)


def chat_handler(state: State) -> OpenAIServingChat:
    chat: OpenAIServingChat | None = getattr(state, "openai_serving_chat", None)
    if chat is None:
        raise ValueError("LogicTrack needs a model that can chat, and this one cannot")
    return chat
