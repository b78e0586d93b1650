"""Getting the translator's adapter into vLLM."""

import argparse
from typing import cast, get_args

from vllm.config.lora import MaxLoRARanks
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.entrypoints.openai.models.serving import OpenAIServingModels
from vllm.lora.request import LoRARequest
from vllm.platforms import current_platform

from logictrack_vllm.engines.adapter import Adapter

CPU_WORKER = "logictrack_vllm.engines.cpu_lora.Worker"


def make_room(args: argparse.Namespace, adapter: Adapter) -> None:
    """Adds one slot to those that the flags ask for, and raises the rank if need be."""
    adapter.check_base(args.model)
    if args.lora_target_modules:
        raise ValueError("--lora-target-modules would leave out part of the translator's adapter")
    args.max_loras = args.max_loras + 1 if args.enable_lora else 1
    args.max_cpu_loras = args.max_cpu_loras and args.max_cpu_loras + 1
    needed = max(args.max_lora_rank, adapter.rank)
    args.max_lora_rank = min(rank for rank in get_args(MaxLoRARanks) if rank >= needed)
    args.enable_lora = True


async def load(chat: OpenAIServingChat, adapter: Adapter) -> LoRARequest:
    """It stays out of vLLM's table of models, so no client can ask for it or unload it."""
    engine = chat.engine_client
    config = engine.vllm_config.lora_config
    if config is None or config.max_lora_rank < adapter.rank:
        raise ValueError(f"the translator needs --enable-lora --max-lora-rank {adapter.rank}")
    if current_platform.is_cpu() and engine.vllm_config.parallel_config.worker_cls != CPU_WORKER:
        raise ValueError(f"on a CPU, the translator needs --worker-cls {CPU_WORKER}")
    models = cast(OpenAIServingModels, chat.models)
    request = LoRARequest(adapter.name, models.lora_id_counter.inc(1), str(adapter.path))
    try:
        await engine.add_lora(request)
        # Once evicted, it would be read again from files that may have changed.
        await engine.pin_lora(request.lora_int_id)  # type: ignore[attr-defined]
    except Exception as error:  # What a worker raises arrives as a bare `Exception`.
        raise ValueError(f"vLLM could not load {adapter.path}: {error}") from None
    return request
