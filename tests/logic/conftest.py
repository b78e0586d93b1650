import pytest

from logictrack_vllm.logic.pool import SolverPool


@pytest.fixture
def pool():
    with SolverPool(threads=2, timeout=20) as pool:
        yield pool
