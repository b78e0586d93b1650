"""A scripted run as a client gets it."""

from contextlib import aclosing

from logictrack_vllm.server.disclosure import Withholding
from logictrack_vllm.service import Usage


class Rerun:
    """Implements `Run` from an outcome. Then it raises `failure`, if there is one."""

    def __init__(self, outcome, failure=None):
        self._outcome, self._failure = outcome, failure
        self.usage = Usage(7, 0, 0, 0, 0)

    def events(self):
        return aclosing(self._events())

    async def _events(self):
        self.usage = self._outcome.usage
        for each in self._outcome.events:
            yield each
        if self._failure:
            raise self._failure


async def unchanged(trace):
    return trace


async def released(outcome, choice=0, stop=()):
    """What a withholding server sends of one choice."""
    events = Withholding(Rerun(outcome), unchanged, stop).events()
    return [each async for index, each in events if index == choice]
