"""The vLLM flags that adapters need."""

import argparse
from collections.abc import Sequence
from typing import get_args

from vllm.config import VllmConfig
from vllm.config.lora import LoRAConfig, MaxLoRARanks
from vllm.platforms import current_platform

from logictrack_vllm.engines.adapter import Adapter

CPU_WORKER = "logictrack_vllm.engines.cpu_lora.Worker"
SWAPPING = {"enable_lora": True, "max_loras": 3, "max_lora_rank": 32}
"""Defaults with a slot each for the translator, the serving version and a candidate."""


def make_room(args: argparse.Namespace, adapters: Sequence[Adapter], *, swapping: bool) -> None:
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
    if current_platform.is_cpu() and config.parallel_config.worker_cls != CPU_WORKER:
        raise ValueError(f"on a CPU, adapters need --worker-cls {CPU_WORKER}")
    return config.lora_config
