"""Our own time and memory for one answer, as the premises grow in number.

No model runs: a table stands in for the trained translator. The guards, the glossary and Z3 are
real. The answer has a wrong step, a hint, a proof of three steps, and the answer's check.
"""

import argparse
import asyncio
import time
import tracemalloc
from collections.abc import Sequence
from itertools import pairwise

from logictrack_benchmarks.generated import invented
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Status
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.reading.translation import shorthand
from logictrack_vllm.reading.translation.words import split
from logictrack_vllm.settings import Settings

_STORY = 5
"""Premises about one person: a fact, and a chain of rules."""


class Table:
    version = "table"

    def __init__(self) -> None:
        self._replies: dict[str, str] = {}

    def learn(self, text: str, formula: str) -> Statement:
        self._replies[shorthand.prompt(split(text))[-1]["content"]] = shorthand.write(
            parse(formula)
        )
        return Statement(text)

    async def reply(self, messages: Sequence[Message], **_: object) -> str:
        return self._replies[messages[-1]["content"]]


class Case:
    """Each `turn` has words of its own, so that no cache knows them."""

    def __init__(self, size: int, turn: int, nouns: list[str]) -> None:
        self._table = Table()
        words, premises = iter(nouns[turn * (size + size // _STORY) :]), []
        for _ in range(size // _STORY):
            name, *kinds = (next(words) for _ in range(_STORY + 1))
            facts = [self._fact(name, kind) for kind in kinds]
            premises += [facts[0], *(self._rule(*pair) for pair in pairwise(kinds))]
        self._problem = Problem(tuple(premises), facts[3])
        self._steps = [self._fact(name, nouns[-1]), *facts[1:4]]

    def _fact(self, name: str, kind: str) -> Statement:
        return self._table.learn(f"{name.title()} is a {kind}.", f"{kind}({name})")

    def _rule(self, kind: str, wider: str) -> Statement:
        return self._table.learn(
            f"Every {kind} is a {wider}.", f"forall x. {kind}(x) -> {wider}(x)"
        )

    async def answer(self, pool: SolverPool) -> None:
        table = self._table
        tools = Tools(pool, table, table, Settings(reading="literal"), Caches(), trained=table)
        auditor = LedgerAuditor(tools)
        ledger = await auditor.open(self._problem)
        for statement in self._steps:
            step = await auditor.step(ledger, Draft(ledger.next_id, statement.text))
            if step.status.proved:
                ledger = ledger.add(step)
            elif not await auditor.next_lines(ledger):
                raise RuntimeError("there was no hint")
        ruling = await auditor.answer(ledger, Answer("True", "True"))
        if ruling.status is not Status.VERIFIED:
            raise RuntimeError(f"the answer is {ruling.status}: {ruling.reason}")


async def main(sizes: list[int], repeats: int) -> None:
    nouns, pool = str(invented.words()["nouns"]).split(", "), SolverPool(2, 2)
    await Case(_STORY, 0, nouns[::-1]).answer(pool)
    print("| Premises | CPU ms | For each premise | Python's peak KiB | For each premise |")
    print("| --- | --- | --- | --- | --- |")
    for size in sizes:
        *timed, traced = (Case(size, turn, nouns) for turn in range(repeats + 1))
        start = time.process_time()
        for case in timed:
            await case.answer(pool)
        ms = 1000 * (time.process_time() - start) / repeats
        tracemalloc.start()
        await traced.answer(pool)
        kib = tracemalloc.get_traced_memory()[1] / 1024
        tracemalloc.stop()
        print(f"| {size} | {ms:.0f} | {ms / size:.1f} | {kib:.0f} | {kib / size:.1f} |")
    pool.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[20, 200])
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    asyncio.run(main(args.sizes, args.repeats))
