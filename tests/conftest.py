import os
from pathlib import Path

import openai
import pytest

from tests.servers import LOGICTRACK, MODEL, vllm_server

os.environ["VLLM_NO_USAGE_STATS"] = "1"
for name in [name for name in os.environ if name.startswith("LOGICTRACK_")]:
    del os.environ[name]
# No test may reach a publisher, and nothing downloads from this. `tests.publishers` stands in.
os.environ["LOGICTRACK_DATA_MIRROR"] = "none://tests-never-download"


@pytest.fixture(scope="session", autouse=True)
def _no_records_of_the_users(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The root URL of `logictrack serve`, with one real model in every role."""
    command = [LOGICTRACK, "serve", MODEL, "--step-budget", "6", "--repairs", "1"]
    command += ["--rules", str(Path(__file__).parents[1] / "examples")]
    with vllm_server(command, tmp_path_factory.mktemp("server") / "log") as url:
        yield url


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"{server}/v1", api_key="none", max_retries=0) as client:
        yield client
