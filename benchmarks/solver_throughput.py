"""How many two-premise problems one solver thread gets through in a second, parsing included."""

import argparse
import asyncio
import time
from collections.abc import Awaitable, Callable

from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import Formula, Not
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool, Unsatisfiable

Task = Callable[[SolverPool, int], Awaitable[bool]]


def problem(n: int) -> tuple[dict[str, Formula], Formula]:
    rule, fact = f"forall x. pilot{n}(x) -> worker{n}(x)", f"pilot{n}(mara)"
    return {"P1": parse(rule), "P2": parse(fact)}, parse(f"worker{n}(mara)")


async def entailment(pool: SolverPool, n: int) -> bool:
    """One check: the premises and the claim's negation clash, and the core is minimised."""
    premises, claim = problem(n)
    return await pool.check({**premises, "C": Not(claim)}) == Unsatisfiable(("P1", "P2", "C"))


async def decision(pool: SolverPool, n: int) -> bool:
    """That check, and the one that shows the premises to be consistent."""
    return (await decide(pool, *problem(n))).result is Result.TRUE


async def rate(task: Task, count: int) -> float:
    """Each problem waits for the one before, so parsing and solving never overlap."""
    with SolverPool(threads=1) as pool:
        start = time.perf_counter()
        for n in range(count):
            if not await task(pool, n):
                raise SystemExit(f"problem {n} got a wrong verdict")
        return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="problems in each run")
    count = parser.parse_args().count
    print(f"{asyncio.run(rate(entailment, count)):.0f} entailment checks a second")
    print(f"{asyncio.run(rate(decision, count)):.0f} whole decisions a second")


if __name__ == "__main__":
    main()
