"""Puts a row, or one sentence, through the product and marks what comes out."""

from logictrack_benchmarks.data import Row
from logictrack_benchmarks.generated import Pair
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.translation.decisions import decide_gold, decide_ledger
from logictrack_benchmarks.translation.equivalence import Comparer
from logictrack_benchmarks.translation.plan import GENERATED
from logictrack_benchmarks.translation.product import Product, read
from logictrack_benchmarks.translation.records import Outcome, Sentences, Translated
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.reading.problem import Problem, Statement


class Examiner:
    def __init__(self, product: Product) -> None:
        self._product = product
        self._pool = product.tools.pool
        self._comparer = Comparer(self._pool)

    async def examine(self, item: Row | Pair) -> Sentences:
        if isinstance(item, Pair):
            return await self._pair(item)
        return await self._row(item)

    async def _pair(self, pair: Pair) -> Sentences:
        _, ledger = await self._product.open(Problem((Statement(pair.text),)))
        return Sentences(
            benchmark=GENERATED,
            tier="held out" if pair.construction.startswith("held_out.") else "seen",
            row=pair.construction,
            sentences=(await self._marked(ledger.premises[0], pair.formula),),
        )

    async def _row(self, row: Row) -> Outcome:
        ledger = await _opened(self._product, row)
        decided = await decide_ledger(self._pool, ledger)
        stated = filter(None, (*ledger.premises, ledger.claim, *ledger.options))
        return Outcome(
            benchmark=row.benchmark,
            tier=row.tier,
            row=row.id,
            sentences=tuple([await self._marked(each, _gold(row, each)) for each in stated]),
            decided=decided,
            by_gold=await decide_gold(self._pool, templates.logic_of(row)),
            label=row.gold,
            right=row.labels.get(decided.answer or "") == row.gold,
        )

    async def _marked(self, given: Given, gold: Formula | None) -> Translated:
        formula = given.formula
        return Translated(
            id=given.id,
            text=given.text,
            formula=formula,
            read_by=given.read_by,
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
