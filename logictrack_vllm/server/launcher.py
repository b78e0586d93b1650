"""vLLM's server with the plugin in it, or no server at all."""

import os
from collections.abc import Sequence
from importlib.metadata import entry_points

from vllm import envs
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.plugins import load_endpoint_plugins

from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Tuning
from logictrack_vllm.runtime import startup
from logictrack_vllm.runtime.launch import parse_flags
from logictrack_vllm.settings import Settings

_PLUGIN = "logictrack"


def serve(settings: Settings, vllm_flags: Sequence[str]) -> None:
    # Each API process builds its own settings, from the environment that it inherits.
    os.environ.update(settings.as_environment())
    os.environ["VLLM_PLUGINS"] = ",".join(_allowed_plugins())
    swapping = settings.adapters is not None
    args = parse_flags(
        vllm_flags, Adapter.named_in(settings), swapping=swapping, hooked=settings.hook
    )
    Tuning.of_model(args.model)  # To refuse an outdated export before it has loaded.
    # vLLM only logs a plugin that fails to load, and would then answer unaudited.
    if _PLUGIN not in (plugin.name for plugin in load_endpoint_plugins()):
        raise ValueError(
            "vLLM did not load the LogicTrack plugin, so answers would not be audited. "
            "Any cause is logged above; if there is none, install this package with pip"
        )
    if args.grpc or envs.VLLM_USE_RUST_FRONTEND:
        raise ValueError("vLLM's gRPC and Rust front ends load no plugins, so they cannot audit")
    with startup.starting(args):
        startup.announce_ready(args)
        ServeSubcommand.cmd(args)


def _allowed_plugins() -> list[str]:
    """Setting `VLLM_PLUGINS` turns off every plugin that it leaves out, so name those too."""
    names = envs.VLLM_PLUGINS
    if names is None:
        groups = [group for group in entry_points().groups if group.startswith("vllm.")]
        on_by_default = set(groups) - {"vllm.endpoint_plugins"}
        names = [entry.name for group in on_by_default for entry in entry_points(group=group)]
    return sorted({*names, _PLUGIN} - {""})
