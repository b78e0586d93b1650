import asyncio

import pytest

from logictrack_vllm.reading.model import Memo


class Maker:
    def __init__(self):
        self.calls = 0
        self.go = asyncio.Event()

    async def __call__(self):
        self.calls += 1
        await self.go.wait()
        return "made"


async def three_callers(memo, make, **options):
    callers = [asyncio.create_task(memo.get("key", make, **options)) for _ in range(3)]
    await asyncio.sleep(0)
    return callers


async def test_callers_at_the_same_time_share_one_value():
    hits = []
    memo, make = Memo(1, hits.append), Maker()
    callers = await three_callers(memo, make)
    make.go.set()
    assert await asyncio.gather(*callers) == ["made"] * 3
    assert (make.calls, hits) == (1, [False, True, True])


async def test_when_the_first_caller_leaves_the_others_go_on_without_a_queue():
    memo, make = Memo(1), Maker()
    first, *others = await three_callers(memo, make)
    first.cancel()
    with pytest.raises(asyncio.CancelledError):
        await first
    await asyncio.sleep(0)
    assert make.calls == 3
    make.go.set()
    assert await asyncio.gather(*others) == ["made"] * 2


async def test_a_value_that_is_not_kept_is_not_shared():
    memo, make = Memo(1), Maker()
    callers = await three_callers(memo, make, keep=lambda _: False)
    make.go.set()
    await asyncio.gather(*callers)
    assert make.calls == 3
