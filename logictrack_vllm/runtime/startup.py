"""What a user sees while vLLM starts, and the processes that it starts.

It imports nothing until it must: vLLM reads its log level as it is imported, and each of its
processes imports this module.
"""

import argparse
import logging
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.context import SpawnProcess
from typing import Any, Self

_LEVEL = "VLLM_LOGGING_LEVEL"
_QUIET = "ERROR"
_OTHERS_QUIET = {
    "PYTHONWARNINGS": "ignore",
    "TRANSFORMERS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
}
_POLL_SECONDS = 0.2


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def begin() -> None:
    """Comes before vLLM is imported. From then on it shows only errors, unless a level is set."""
    if os.environ.setdefault(_LEVEL, _QUIET) == _QUIET:
        os.environ.update(_OTHERS_QUIET | dict(os.environ))
    _quieten_imports()
    say("Starting vLLM")


def is_quiet() -> bool:
    return os.environ.get(_LEVEL) == _QUIET


def _quieten_imports() -> None:
    """vLLM applies its level only once it has read its flags, and warns long before that."""
    if is_quiet():
        logging.getLogger("vllm").setLevel(_QUIET)


def show_our_logs() -> None:
    """They go with vLLM's, unless those are hidden. Its imports leave the root logger deaf."""
    ours = logging.getLogger("logictrack_vllm")
    ours.parent = logging.getLogger("vllm")
    if is_quiet() and "VLLM_LOGGING_CONFIG_PATH" not in os.environ:
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(levelname)s: %(message)s"))
        ours.handlers, ours.propagate = [handler], False
        ours.setLevel(logging.INFO)


@contextmanager
def starting(args: argparse.Namespace) -> Iterator[None]:
    """Each process that vLLM starts in this block ends with the one that started it."""
    if args.load_format == "auto" and not args.download_dir and not args.hf_token:
        download(args)
    if is_quiet():
        _hide_progress_bars()
    say(f"Loading {args.model}")
    spawning: Any = multiprocessing.get_context("spawn")
    usual, spawning.Process = spawning.Process, _Dependant
    try:
        yield
    except RuntimeError as error:
        # vLLM's own process has logged the cause by now, and a second traceback would bury it.
        raise ValueError(f"vLLM failed: {error}") from None
    finally:
        spawning.Process = usual


def download(args: argparse.Namespace) -> None:
    """A worker would do this too, but in silence, and 15 GB can take a long time."""
    from logictrack_vllm.runtime.weights import is_downloaded

    if is_downloaded(args.model, args.revision):
        return
    from huggingface_hub.utils.tqdm import tqdm
    from vllm.engine.arg_utils import AsyncEngineArgs
    from vllm.model_executor.model_loader import get_model_loader, weight_utils

    engine = AsyncEngineArgs.from_cli_args(args)
    model = engine.create_model_config()
    say(f"Downloading {args.model}")
    vars(weight_utils)["DisabledTqdm"] = tqdm
    get_model_loader(engine.create_load_config()).download_model(model)


def _hide_progress_bars() -> None:
    """The Hub shows one even for files that it has, here and in each process that is to start."""
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


class _Dependant(SpawnProcess):
    """Left alone, vLLM's engines keep their memory for ever once their parent is killed."""

    def __new__(cls, *_: object, **__: object) -> Self:
        _quieten_imports()  # The child runs this before it unpickles its target, and so vLLM.
        return super().__new__(cls)

    def run(self) -> None:
        threading.Thread(target=_end_with_parent, daemon=True).start()
        spawning: Any = multiprocessing.get_context("spawn")
        spawning.Process = _Dependant
        if self.name in ("EngineCore", "EngineCore_DP0"):
            _announce_warm_up()
        super().run()


def _end_with_parent() -> None:
    """The wait is on a pipe, which the kernel closes however the parent ends."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _announce_warm_up() -> None:
    from vllm.v1.engine.core import EngineCore

    core: Any = EngineCore
    warm_up = core._initialize_kv_caches

    def announced(*args: Any) -> Any:
        say("Warming up")
        return warm_up(*args)

    core._initialize_kv_caches = announced


def announce_ready(args: argparse.Namespace) -> None:
    """Says so once this process's server takes connections."""
    if args.uds:
        where = f"Ready on {args.uds}"
    else:
        host = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(args.host, args.host)
        host = f"[{host}]" if ":" in host else host
        root = f"http{'s' * bool(args.ssl_certfile)}://{host}:{args.port}"
        where = f"Ready. The page is at {root}/logictrack/ and the API at {root}/v1"

    def wait() -> None:
        while not _is_listening(args.uds or args.port):
            time.sleep(_POLL_SECONDS)
        say(where)

    threading.Thread(target=wait, daemon=True).start()


def _is_listening(address: str | int) -> bool:
    """Asks our own sockets: a connection to the port might reach another program."""
    import psutil

    for each in psutil.Process().net_connections("all"):
        if address in (each.laddr, getattr(each.laddr, "port", None)):
            with socket.fromfd(each.fd, each.family, each.type) as copy:
                return bool(copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
    return False
