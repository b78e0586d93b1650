"""The `vllm.general_plugins` entry, which mends vLLM in each of its processes.

vLLM loads such an entry into every engine in the environment. This one changes only a server that
names our plugin, and an engine that we start.
"""

import logging
import os

_PLUGIN = "logictrack"
_OURS = "STARTED_BY_LOGICTRACK"


def adopt() -> None:
    """Has the engines that this process starts mended, with or without a server around them."""
    os.environ[_OURS] = "1"
    if "VLLM_PLUGINS" in os.environ and _PLUGIN not in _named():
        os.environ["VLLM_PLUGINS"] += f",{_PLUGIN}"
    apply()  # vLLM may have loaded its plugins into this process already.


def apply() -> None:
    if _PLUGIN not in _named() and _OURS not in os.environ:
        return
    # An engine that is not ours may be of a release in which these imports fail.
    from vllm.platforms import current_platform

    from logictrack_vllm.runtime.releases import mixes_up_adapters

    logging.getLogger("vllm.logging_utils.dump_input").addFilter(_holds_no_batch)
    if mixes_up_adapters():
        current_platform.get_punica_wrapper = _masked_lora  # type: ignore[method-assign]


def _named() -> list[str]:
    return os.environ.get("VLLM_PLUGINS", "").split(",")


def _holds_no_batch(record: logging.LogRecord) -> bool:
    """A crashing engine logs its batch's grammars, and ours are made of our users' words."""
    return "scheduler output" not in str(record.msg)


def _masked_lora() -> str:
    return "logictrack_vllm.runtime.cpu_lora.MaskedLora"
