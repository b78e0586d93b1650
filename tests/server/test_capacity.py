import asyncio
import time

import pytest

from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server.capacity import Capacity


def refusal(capacity):
    with pytest.raises(EngineError) as refused, capacity.place():
        pass
    return refused.value.status


def test_a_place_is_free_again_once_its_request_has_ended():
    capacity = Capacity(1, 60)
    for _ in range(2):
        with capacity.place():
            assert refusal(capacity) == 429


def test_each_choice_takes_a_place():
    capacity = Capacity(3, 60)
    with capacity.place(choices=3):
        assert refusal(capacity) == 429


def test_a_client_that_stops_reading_loses_its_place():
    capacity = Capacity(1, 0.2)
    with capacity.place():
        time.sleep(0.2)
        with capacity.place():
            assert refusal(capacity) == 429


@pytest.mark.parametrize(("seconds", "stopped_early"), [(60, []), (0.01, [0.01])])
async def test_the_engine_stops_after_the_last_request_or_the_time_out(seconds, stopped_early):
    capacity, stopped = Capacity(1, 60), []
    with capacity.place():
        stop = asyncio.to_thread(capacity.drain, lambda timeout: stopped.append(timeout), seconds)
        draining = asyncio.create_task(stop)
        await asyncio.wait([draining], timeout=1)
        assert (refusal(capacity), stopped) == (503, stopped_early)
    await draining
    assert stopped == [seconds]
