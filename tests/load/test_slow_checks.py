"""One client's hard formulas, and another's easy ones, in one pool."""

import asyncio
import time

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool, Undecided, Unsatisfiable, asker
from tests.logic.problems import lines, pigeons

ENDLESS = pigeons(12, 11)
CLASH = lines("a", "b", "not a")
CORE = Unsatisfiable(("P1", "P3"))


async def request(pool, problems):
    asker.set(object())
    return await asyncio.gather(*(pool.check(each, scenario=False) for each in problems))


def different(count):
    return [ENDLESS | {"own": parse(f"choice{n}")} for n in range(count)]


async def test_easy_checks_do_not_wait_for_64_that_time_out():
    with SolverPool(threads=2, timeout=600) as pool:
        hog = asyncio.create_task(request(pool, different(64)))
        await asyncio.sleep(0.3)
        async with asyncio.timeout(20):
            for _ in range(5):
                assert await asyncio.create_task(request(pool, [CLASH])) == [CORE]
        assert pool.busy == 64
        hog.cancel()


async def test_a_check_of_middling_length_does_not_wait_for_many_askers_time_outs():
    with SolverPool(threads=1, timeout=600) as pool:
        hogs = [asyncio.create_task(request(pool, [each])) for each in different(3)]
        await asyncio.sleep(0.3)
        async with asyncio.timeout(60):
            (outcome,) = await asyncio.create_task(request(pool, [pigeons(8, 7)]))
        assert (type(outcome), pool.busy) == (Unsatisfiable, 3)
        for hog in hogs:
            hog.cancel()


async def test_a_hard_check_takes_its_turn_among_another_requests_many():
    with SolverPool(threads=1, timeout=0.3) as pool:
        hog = asyncio.create_task(request(pool, different(64)))
        await asyncio.sleep(0.1)
        (outcome,) = await asyncio.create_task(request(pool, [ENDLESS]))
        assert isinstance(outcome, Undecided)
        assert pool.busy > 48
        hog.cancel()


async def test_the_choices_of_one_request_share_a_slow_check():
    with SolverPool(threads=2, timeout=0.5) as pool:
        started = time.monotonic()
        outcomes = await asyncio.create_task(request(pool, [ENDLESS] * 64))
        assert {type(each) for each in outcomes} == {Undecided}
        assert time.monotonic() - started < 64 * 0.5 / 2 / 3


async def test_checks_that_are_stopped_and_started_again_keep_their_verdicts_and_cores():
    hard = pigeons(8, 7)
    problems = [hard | {"spare": parse(f"choice{n}")} for n in range(3)] + [CLASH]
    with SolverPool(threads=1, timeout=60) as pool:
        assert await request(pool, problems) == [Unsatisfiable(tuple(hard))] * 3 + [CORE]
