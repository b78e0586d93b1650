"""A pytest plugin that shares the tests out between workers, so that no server starts twice.

A module stays on one worker, and so do all the tests that need the session's `server`. What starts
vLLM goes first, which leaves the quick modules to even out the end.
"""

import pytest

SERVER = "server"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # A test beside them may share a module's fixture that starts another vLLM.
    served = {item.path for item in items if SERVER in item.fixturenames}
    slow = {item.path for item in items if item.get_closest_marker("vllm")}

    def group(item):
        needs_vllm = SERVER in item.fixturenames or item.get_closest_marker("vllm")
        return SERVER if needs_vllm and item.path in served else item.nodeid.partition("::")[0]

    items.sort(key=lambda item: (group(item) != SERVER, item.path not in slow))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
