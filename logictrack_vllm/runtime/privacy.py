"""The `vllm.general_plugins` entry, which runs in each of vLLM's processes."""

import logging
import os


def quiet_crash_dump() -> None:
    """A crashing engine logs its batch's grammars, and ours are made of our users' words.

    vLLM loads such an entry into every server in the environment, so this checks that it is ours.
    """
    if "logictrack" in os.environ.get("VLLM_PLUGINS", "").split(","):
        logging.getLogger("vllm.logging_utils.dump_input").addFilter(_holds_no_batch)


def _holds_no_batch(record: logging.LogRecord) -> bool:
    return "scheduler output" not in str(record.msg)
