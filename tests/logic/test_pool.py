import asyncio
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from logictrack_vllm.logic import solver
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    FormulaError,
    Number,
    Operator,
    Relation,
)
from logictrack_vllm.logic.pool import (
    Satisfiable,
    SolverError,
    SolverPool,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.solver import Solver
from logictrack_vllm.logic.sorts import SortError
from tests.logic.problems import chain, lines, pigeons

ENDLESS = pigeons(12, 11)
CLASH = lines("a", "b", "not a")
CORE = Unsatisfiable(("P1", "P3"))


async def until_idle(pool):
    deadline = time.monotonic() + 5
    while pool.busy:
        assert time.monotonic() < deadline
        await asyncio.sleep(0.01)


def test_one_pool_serves_one_event_loop_after_another(pool):
    assert [asyncio.run(pool.check(CLASH)) for _ in range(2)] == [CORE, CORE]


async def test_no_lines_are_satisfiable(pool):
    assert await pool.check({}) == Satisfiable()


async def test_a_sort_error_reaches_the_caller(pool):
    with pytest.raises(SortError):
        await pool.check(lines("age(a)", "age(a) > 1"))


async def test_a_tree_that_divides_by_zero_proves_nothing(pool):
    zero = Number(Fraction(0))
    with pytest.raises(FormulaError, match="division by zero"):
        await pool.check(
            {"P1": Comparison(Relation.LESS, Arithmetic(Operator.DIVIDE, zero, zero), zero)}
        )


async def test_a_script_that_z3_rejects_is_an_error_and_spoils_no_later_check(monkeypatch):
    with SolverPool(threads=1) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(solver, "to_smtlib", lambda *_: "(assert undeclared)")
            with pytest.raises(SolverError, match="undeclared"):
                await pool.check(CLASH)
        assert await pool.check(CLASH) == CORE


async def test_a_problem_too_large_for_memory_is_not_started(pool):
    rule = "forall a, b, c, d, e, f, g, h. r(a, b, c, d, e, f, g, h)"
    outcome = await pool.check(lines(rule, *(f"p(c{n})" for n in range(30))))
    assert "the limit is 500,000" in outcome.reason


async def test_verdicts_survive_a_change_of_context(monkeypatch):
    monkeypatch.setattr(solver, "_CHECKS_PER_CONTEXT", 2)
    with SolverPool(threads=1) as pool:
        assert [await pool.check(CLASH) for _ in range(5)] == [CORE] * 5


async def test_cancelling_stops_a_running_check_and_drops_a_queued_one():
    with SolverPool(threads=1, timeout=60) as pool:
        checks = [asyncio.create_task(pool.check(ENDLESS)) for _ in range(3)]
        await asyncio.sleep(0.2)
        assert pool.busy == 3
        for check in checks:
            check.cancel()
        await until_idle(pool)
        assert await pool.check(CLASH) == CORE


def test_an_interrupt_as_a_search_begins_does_not_make_it_deaf():
    solver = Solver(timeout=60)
    with ThreadPoolExecutor(1) as thread:
        for _ in range(20):
            check, deadline = thread.submit(solver.check, ENDLESS, False), time.monotonic() + 10
            while not check.done():
                solver.interrupt()
                assert time.monotonic() < deadline
            assert isinstance(check.result(), Undecided)


async def test_cancelling_at_random_gives_no_wrong_verdict(pool):
    rng = random.Random(0)
    proof = lines(*chain(15), "not p15(a)")
    cases = [
        (proof, Unsatisfiable(tuple(proof))),
        (lines(*chain(15), "not p15(b)"), Satisfiable()),
        (pigeons(5, 5), Satisfiable()),
        (pigeons(4, 3), Unsatisfiable(tuple(pigeons(4, 3)))),
        ({}, Satisfiable()),
    ]

    async def client():
        for _ in range(100):
            problem, expected = rng.choice(cases)
            check = asyncio.create_task(pool.check(problem, scenario=False))
            if rng.random() < 0.6:
                await asyncio.sleep(rng.uniform(0, 0.01))
                if check.cancel():
                    continue
            assert await check == expected

    await asyncio.gather(client(), client(), client())
    await until_idle(pool)


@pytest.mark.parametrize("seconds", [0.001, 0.003, 0.01, 0.03])
async def test_a_short_time_limit_gives_no_wrong_verdict_or_core(seconds):
    proof = lines(*chain(60), "not p60(a)")
    with SolverPool(timeout=seconds) as pool:
        for outcome in await asyncio.gather(*(pool.check(proof) for _ in range(10))):
            assert isinstance(outcome, Undecided) or outcome == Unsatisfiable(tuple(proof))


async def test_a_stuck_worker_is_replaced():
    released = threading.Event()

    class SlowName(str):
        def __hash__(self):
            released.wait()
            return super().__hash__()

    with SolverPool(threads=1, timeout=0.5) as pool:
        stuck, next_up = await asyncio.gather(
            pool.check({"P1": Atom(SlowName("p"))}), pool.check(CLASH)
        )
        released.set()
        assert isinstance(stuck, Undecided)
        assert next_up == CORE
        assert pool.busy == 0


async def test_closing_fails_the_checks_in_hand_and_later_ones():
    pool = SolverPool(threads=1, timeout=60)
    checks = asyncio.gather(*(pool.check(ENDLESS) for _ in range(4)), return_exceptions=True)
    await asyncio.sleep(0.1)
    pool.close()
    assert [type(error) for error in await checks] == [SolverError] * 4
    with pytest.raises(SolverError, match="closed"):
        await pool.check(CLASH)
    await until_idle(pool)


def test_the_process_exits_while_z3_is_still_searching(pytestconfig):
    program = """
import asyncio
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.solver import Solver
from tests.logic.problems import pigeons

loop = asyncio.new_event_loop()
check = loop.create_task(SolverPool(timeout=600).check(pigeons(12, 11)))
loop.run_until_complete(asyncio.sleep(0.5))
"""
    subprocess.run(
        [sys.executable, "-c", program], cwd=pytestconfig.rootpath, check=True, timeout=30
    )


@pytest.mark.parametrize("settings", [{"threads": 0}, {"timeout": 0}, {"timeout": float("nan")}])
def test_senseless_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"thread|time-out"):
        SolverPool(**settings)
