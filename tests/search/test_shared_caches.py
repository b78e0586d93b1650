"""What one request leaves in the caches must not show in another's reply, or spoil it."""

from contextlib import closing

import pytest

from logictrack_vllm.search.events import Finished
from logictrack_vllm.service import Job, Service, Watcher
from logictrack_vllm.settings import Settings
from tests.scripted import LOOSE_PREMISES, Reader, Scripted, calibrated, roles, typed

PROBLEM = typed(" ".join([*LOOSE_PREMISES, "Is Mara insured?"]))
PROOF = "S1. From P1, P3: Mara is a worker.\nS2. From P2, S1: Mara is insured.\nAnswer: True"


class Spending(Watcher):
    def __init__(self):
        self.translation = []

    def spent(self, usage):
        self.translation.append(usage.translation)


@pytest.fixture
def service(tmp_path):
    with closing(Service(Settings(**calibrated(tmp_path)), Spending())) as service:
        yield service


async def answered(service, translator):
    run = await service.prepare(Job(PROBLEM, service.settings), roles(Scripted(PROOF), translator))
    async with run.events() as events:
        (trace,) = [event.trace async for _, event in events if isinstance(event, Finished)]
    return trace, run.usage


async def test_usage_does_not_show_that_another_client_sent_the_same_problem(service):
    first, second = await answered(service, Reader()), await answered(service, Reader())
    assert first == second
    assert first[1].translation > 0
    assert service.watcher.translation == [first[1].translation, 0]


@pytest.mark.parametrize(
    "overloaded",
    [
        lambda: Reader("Sorry, overloaded"),
        lambda: Reader(says=["Sorry, overloaded"]),
        lambda: Reader("1 | Hm | ((\nASK 4 | Is she? | insured(mara)", "Sorry, overloaded"),
    ],
    ids=["reading", "second opinion", "repair"],
)
async def test_an_apology_in_the_place_of_a_reply_is_not_kept(service, overloaded):
    assert (await answered(service, overloaded()))[0].status != "verified"
    assert (await answered(service, Reader()))[0].status == "verified"
