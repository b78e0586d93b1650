"""All that differs between the two releases of vLLM that we run on.

A GPU gets 0.36. A CPU gets 0.32, the newest with a CPU wheel on PyPI.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from vllm import __version__, envs
from vllm.config.lora import LoRAConfig
from vllm.platforms import current_platform
from vllm.triton_utils import HAS_TRITON

IS_0_32 = __version__.startswith("0.32.")


def cli_env_setup() -> None:
    """What the `vllm` command does before it reads its flags."""
    home = "serve.utils.api_utils" if IS_0_32 else "common.startup"
    import_module(f"vllm.entrypoints.{home}").cli_env_setup()


def heed_interrupts() -> None:
    """While 0.32 waits for its engines it swallows SIGTERM and Ctrl-C, and may then hang."""
    if not IS_0_32:
        return
    from vllm.utils.network_utils import zmq_socket_ctx
    from vllm.v1.engine import utils

    @contextmanager
    def handshake(*args: Any, **kwargs: Any) -> Iterator[Any]:
        with zmq_socket_ctx(*args, **kwargs) as socket:
            try:
                yield socket
            except KeyboardInterrupt:
                raise SystemExit(130) from None

    vars(utils)["zmq_socket_ctx"] = handshake


def chat_template(chat: Any) -> str | None:
    """The text of `--chat-template`, from vLLM's chat handler."""
    holder = chat if IS_0_32 else chat.online_renderer.chat_template_config
    source: str | None = holder.chat_template
    return source


def has_v2_runner() -> bool:
    """Which model runner will run, of the two that 0.32 has. Only V2 is left in 0.36."""
    if not IS_0_32:
        return True
    chosen = envs.VLLM_USE_V2_MODEL_RUNNER
    return HAS_TRITON if chosen is None else chosen


def mixes_up_adapters() -> bool:
    """Whether a request with no adapter would get one from another request in its batch."""
    return IS_0_32 and current_platform.is_cpu()


def check_layers(modules: Iterable[str], config: LoRAConfig) -> None:
    """Raises `ValueError` if vLLM would load an adapter of these modules, and ignore one of them.

    The flag is no default of ours: with it vLLM refuses `prompt_logprobs` to every client, and no
    adapter that we train needs it.
    """
    has_head = any(module.endswith("lm_head") for module in modules)
    if has_head and not getattr(config, "enable_embedding_modules", IS_0_32):
        raise ValueError(
            "its weights for lm_head need a server started with --enable-lora-embedding-modules"
        )
