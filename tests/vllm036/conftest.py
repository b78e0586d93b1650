"""These run on a GPU's own vLLM, and on a CPU under `make test-0.36`."""

from importlib.metadata import distributions

import pytest


@pytest.fixture(scope="package", autouse=True)
def _on_0_36():
    if not any(each.version.startswith("0.36.") for each in distributions(name="vllm")):
        pytest.skip("needs vLLM 0.36: run `make test-0.36`")
