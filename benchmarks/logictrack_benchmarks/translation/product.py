"""The product's own sentence translator and ledger, with or without the phrasing guard."""

from dataclasses import dataclass, replace

from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.memo import Memo
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.settings import Settings

_STORIES = 10_000


class _PlainAuditor(LedgerAuditor):
    """It never turns to the model reader, which would hide what the translator fails at."""

    async def open(self, problem: Problem) -> Ledger:
        read = await self._formulas.plainly(problem)
        self._vocabulary = read.vocabulary
        return await replace(Ledger.read(read.problem), literal=True).checked(self.tools.pool)


@dataclass(frozen=True)
class Product:
    tools: Tools
    guarded: bool = True

    @classmethod
    def of(cls, model: Model, trained: bool, pool: SolverPool, settings: Settings) -> "Product":
        literal, caches = settings.reviewing(reading="literal"), Caches(Memo(_STORIES))
        return cls(Tools(pool, model, model, literal, caches, trained=model if trained else None))

    def unguarded(self) -> "Product":
        """It has a premise cache of its own, since that cache's key leaves the guard out."""
        return Product(replace(self.tools, caches=Caches(Memo(_STORIES))), guarded=False)

    async def open(self, problem: Problem) -> tuple[LedgerAuditor, Ledger]:
        auditor = _PlainAuditor(self.tools, guarded=self.guarded)
        return auditor, await auditor.open(problem)


def read(row: Row) -> Problem:
    """Raises `ValueError` where the server would refuse the request."""
    return GivenParts(**row.given).problem(row.messages, {}, required=True)
