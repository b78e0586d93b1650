import logging
import os

import pytest
from vllm.logging_utils import dump_input
from vllm.platforms import current_platform
from vllm.plugins import load_plugins_by_group

from logictrack_vllm.runtime import patches
from logictrack_vllm.runtime.releases import mixes_up_adapters

PLUGINS = [("logictrack", True), ("theirs,logictrack", True), (None, False)]


@pytest.fixture(autouse=True)
def _vllm_as_installed(monkeypatch):
    monkeypatch.setattr(dump_input.logger, "filters", [])
    own = type(current_platform).get_punica_wrapper
    monkeypatch.setattr(current_platform, "get_punica_wrapper", own)
    monkeypatch.setattr(os, "environ", {})


def start_a_process(plugins=None):
    os.environ.update({"VLLM_PLUGINS": plugins} if plugins else {})
    load_plugins_by_group("vllm.general_plugins")["logictrack"]()


def masks_adapters():
    return current_platform.get_punica_wrapper().endswith("MaskedLora")


@pytest.mark.parametrize(("plugins", "ours"), PLUGINS)
def test_a_crash_logs_its_batch_only_in_a_server_that_is_not_ours(monkeypatch, plugins, ours):
    records = []
    monkeypatch.setattr(dump_input.logger, "callHandlers", records.append)
    start_a_process(plugins)
    dump_input.dump_engine_exception("the config", {"regex": "zorblat"}, None)
    text = " ".join(map(logging.LogRecord.getMessage, records))
    assert ("the config" in text, "zorblat" in text) == (True, not ours)


@pytest.mark.parametrize(("plugins", "ours"), PLUGINS)
def test_adapters_are_kept_apart_in_our_servers_with_no_flag(plugins, ours):
    start_a_process(plugins)
    assert masks_adapters() == (ours and mixes_up_adapters())


@pytest.mark.parametrize("environment", [{}, {"VLLM_PLUGINS": "theirs"}, {"VLLM_PLUGINS": ""}])
def test_an_engine_with_no_server_is_mended_whichever_plugins_were_named(environment):
    os.environ.update(environment)
    patches.adopt()
    current_platform.get_punica_wrapper = type(current_platform).get_punica_wrapper
    start_a_process()
    assert masks_adapters() == mixes_up_adapters()
