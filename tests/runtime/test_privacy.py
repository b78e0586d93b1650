import logging

import pytest
from vllm.logging_utils import dump_input
from vllm.plugins import load_plugins_by_group


@pytest.mark.parametrize(("plugins", "logged"), [("logictrack", False), (None, True)])
def test_a_crash_logs_its_batch_only_in_a_server_that_is_not_ours(monkeypatch, plugins, logged):
    records = []
    monkeypatch.setattr(dump_input.logger, "filters", [])
    monkeypatch.setattr(dump_input.logger, "callHandlers", records.append)
    monkeypatch.delenv("VLLM_PLUGINS", raising=False)
    if plugins:
        monkeypatch.setenv("VLLM_PLUGINS", plugins)
    load_plugins_by_group("vllm.general_plugins")["logictrack"]()
    dump_input.dump_engine_exception("the config", {"regex": "zorblat"}, None)
    text = " ".join(map(logging.LogRecord.getMessage, records))
    assert ("the config" in text, "zorblat" in text) == (True, logged)
