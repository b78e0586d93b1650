"""The order of blocks, their rows, and the two loops."""

import asyncio
import time
from itertools import pairwise
from statistics import fmean, stdev

import pytest

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.harness.load import Asked, Schedule, repeated_premises
from logictrack_benchmarks.harness.records import Level, Workload
from logictrack_benchmarks.harness.runner import run_all, run_on_arrival


def rows(*stories):
    return [Row("b", str(n), "?", "True", {}, tuple(story)) for n, story in enumerate(stories)]


def heats(problems, level, seed=0):
    fixed = {"benchmark": "b", "split": "test", "warm_up": 1, "max_tokens": 1, "timeout": 1}
    workload = Workload(arms=("a", "b", "c"), levels=(level,), rounds=3, seed=seed, **fixed)
    return list(Schedule(workload, problems).heats())


def test_each_round_starts_with_another_arm_and_takes_the_next_new_premises():
    planned = heats(rows("p", "p", "q", "r"), Level.of("concurrency", 1, 2))
    assert ["".join(heat.arms) for heat in planned] == ["abc", "bca", "cab"]
    assert ["".join(row.id for row, _ in heat.requests) for heat in planned] == ["02", "30", "23"]


def test_arrivals_are_a_seeded_poisson_process():
    problems, level = rows(*([str(n)] for n in range(2000))), Level.of("rate", 4, 2000)
    first, second, _ = heats(problems, level)
    gaps = [later - earlier for earlier, later in pairwise(first.arrivals)]
    assert (fmean(gaps), stdev(gaps)) == pytest.approx((0.25, 0.25), rel=0.1)
    assert heats(problems, level)[0].arrivals == first.arrivals != second.arrivals
    assert heats(problems, level, seed=1)[0].arrivals != first.arrivals


def test_a_block_grows_with_its_load():
    loads = [("concurrency", 1), ("concurrency", 16), ("rate", 0.1), ("rate", 2)]
    assert [Level.of(*load, None).requests for load in loads] == [16, 64, 16, 60]


def test_repeated_premises_are_counted_by_sentence():
    assert repeated_premises([Asked(row, 0) for row in rows("pq", "pr")]) == 0.25


async def test_a_closed_loop_keeps_its_concurrency():
    flying = set()

    async def send(row):
        flying.add(row.id)
        await asyncio.sleep(0)
        others = len(flying)
        flying.remove(row.id)
        return others

    assert max(await run_all(send, rows(*"pqrstu"), 3)) == 3


async def test_an_open_loop_waits_for_no_reply_and_times_from_the_arrival():
    all_sent = asyncio.Barrier(3)

    async def send(row, due):
        assert time.perf_counter() >= due - 0.001
        time.sleep(0.03)  # noqa: ASYNC251 - a busy client, whose next request leaves late
        await all_sent.wait()
        return due

    dues = await asyncio.wait_for(run_on_arrival(send, rows(*"pqr"), [0, 0.01, 0.1]), 10)
    assert [due - dues[0] for due in dues] == pytest.approx([0, 0.01, 0.1], abs=1e-6)
