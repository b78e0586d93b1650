import asyncio

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading import shorthand


class Learned:
    """A trained translator that knows some sentences by heart, and otherwise talks nonsense."""

    version = "learned"

    def __init__(self, formulas, failure=None):
        self.asked = []
        self.failure = failure
        self._replies = {
            shorthand.prompt(text)[-1]["content"]: shorthand.write(parse(formula))
            for text, formula in formulas.items()
        }

    async def reply(self, messages, *, grammar, max_tokens, seed=None):
        self.asked.append(messages[-1]["content"])
        await asyncio.sleep(0)
        if self.failure:
            raise self.failure
        return self._replies.get(messages[-1]["content"], "((")


@pytest.fixture
def learned():
    return Learned


@pytest.fixture(scope="module")
def pool():
    with SolverPool(threads=1) as pool:
        yield pool
