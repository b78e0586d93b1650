"""Start vLLM's OpenAI-compatible server with auditing on. It listens on 127.0.0.1 unless --host
says otherwise. Every flag not listed here goes to `vllm serve`."""

import argparse

from logictrack_vllm.cli.flags import add_settings, given_settings
from logictrack_vllm.installed import require_vllm
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.settings import read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [MODEL] [auditing flags] [any vllm serve flag]"
    parser.add_argument("--vllm-help", action="store_true", help="list vLLM's flags and exit")
    parser.set_defaults(vllm_flags=[])
    add_settings(parser)


def run(args: argparse.Namespace) -> int:
    require_vllm()
    # Too slow to import for `--help`, and in need of what comes with vLLM.
    from logictrack_vllm.adapters.folder import Adapter
    from logictrack_vllm.runtime import startup
    from logictrack_vllm.server.trace_log import TraceLog

    settings = read_settings(given_settings(args))
    # To refuse a bad file now, and not after the model has loaded.
    load_policies(settings.rules)
    Adapter.named_in(settings)
    if settings.adapters and not settings.adapters.is_dir():
        raise ValueError(f"--adapters: there is no folder {settings.adapters}")
    if settings.trace_log:
        TraceLog(settings.trace_log)
    startup.begin()
    from logictrack_vllm.server.launcher import serve  # Importing vLLM takes seconds.

    serve(settings, ["--help=all"] if args.vllm_help else args.vllm_flags)
    return 0
