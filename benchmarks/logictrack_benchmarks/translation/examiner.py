"""Puts a row, or one sentence, through the product and marks what comes out."""

from logictrack_benchmarks.generated import Pair
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.row import Row
from logictrack_benchmarks.translation.decisions import Decided, decide_gold, decide_ledger
from logictrack_benchmarks.translation.equivalence import Comparer
from logictrack_benchmarks.translation.plan import GENERATED
from logictrack_benchmarks.translation.product import Product, read
from logictrack_benchmarks.translation.records import Outcome, Sentences, Translated
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.problem import Problem, Statement


class Examiner:
    """It keeps each ledger's decision, since most are the same with the guard off."""

    def __init__(self, pool: SolverPool, comparer: Comparer) -> None:
        self._pool = pool
        self._comparer = comparer
        self._decided: dict[Ledger, Decided] = {}
        self._by_gold: dict[tuple[str, str], str | None] = {}

    async def examine(self, product: Product, item: Row | Pair) -> Sentences:
        if isinstance(item, Pair):
            return await self._pair(product, item)
        return await self._row(product, item)

    async def _pair(self, product: Product, pair: Pair) -> Sentences:
        _, ledger = await product.open(Problem((Statement(pair.text),)))
        return Sentences(
            benchmark=GENERATED,
            tier="held out" if pair.construction.startswith("held_out.") else "seen",
            row=pair.construction,
            sentences=(await self._marked(ledger.premises[0], pair.formula),),
        )

    async def _row(self, product: Product, row: Row) -> Outcome:
        ledger = await _opened(product, row)
        if ledger not in self._decided:
            self._decided[ledger] = await decide_ledger(self._pool, ledger)
        if (key := (row.benchmark, row.id)) not in self._by_gold:
            self._by_gold[key] = await decide_gold(self._pool, templates.logic_of(row))
        decided = self._decided[ledger]
        stated = filter(None, (*ledger.premises, ledger.claim, *ledger.options))
        return Outcome(
            benchmark=row.benchmark,
            tier=row.tier,
            row=row.id,
            sentences=tuple([await self._marked(each, _gold(row, each)) for each in stated]),
            decided=decided,
            by_gold=self._by_gold[key],
            label=row.gold,
            right=row.labels.get(decided.answer or "") == row.gold,
        )

    async def _marked(self, given: Given, gold: Formula | None) -> Translated:
        formula = given.formula
        return Translated(
            id=given.id,
            text=given.text,
            formula=formula,
            reason=given.reason,
            gold=gold,
            match=await self._comparer.match(formula, gold) if formula and gold else None,
        )


async def _opened(product: Product, row: Row) -> Ledger:
    try:
        problem = read(row)
    except ValueError as error:
        return Ledger((), obstacle=f"the row could not be read: {error}")
    return (await product.open(problem))[1]


def _gold(row: Row, given: Given) -> Formula | None:
    """Publishers abbreviate, so only the templates give formulas in a sentence's own words."""
    is_templated = row.benchmark in templates.BENCHMARKS
    return templates.read(given.typed or given.text) if is_templated else None
