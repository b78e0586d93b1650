from contextlib import ExitStack

import pytest

from tests.rewards.chains import reading_model
from tests.scripted import FORMULAS
from tests.servers import mock_openai


@pytest.fixture
def remote():
    """The settings for a translator that knows a few sentences, and its requests."""

    def reply(body):
        return FORMULAS.get(body["messages"][-1]["content"].removeprefix("Step: "), "((")

    with mock_openai(reply) as (url, received):
        yield {"translator_url": url, "repairs": 0}, received


@pytest.fixture
def lenient(remote):
    """The same, with a judge that accepts anything."""
    with mock_openai(lambda _: "Yes") as (url, _):
        yield remote[0] | {"judge_url": url}


@pytest.fixture
def reader():
    """Gives the settings for a `reading_model`."""
    with ExitStack() as stack:
        yield lambda *said, **more: stack.enter_context(reading_model(*said, **more))
