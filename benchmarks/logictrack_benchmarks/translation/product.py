"""The product's own reading, translation and ledger, with or without the phrasing guard."""

from dataclasses import dataclass, replace

from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translation.translator import PremiseCache
from logictrack_vllm.settings import Settings

_STORIES = 10_000


@dataclass(frozen=True)
class Product:
    tools: Tools
    guarded: bool = True

    @classmethod
    def of(cls, model: Model, trained: bool, pool: SolverPool, settings: Settings) -> "Product":
        cache = PremiseCache(_STORIES)
        tools = Tools(pool, model, model, settings, cache, trained=model if trained else None)
        return cls(tools)

    def unguarded(self) -> "Product":
        """It has a premise cache of its own, since that cache's key leaves the guard out."""
        return Product(replace(self.tools, cache=PremiseCache(_STORIES)), guarded=False)

    async def open(self, problem: Problem) -> tuple[LedgerAuditor, Ledger]:
        auditor = LedgerAuditor(self.tools, guarded=self.guarded)
        return auditor, await auditor.open(problem)


def read(row: Row) -> Problem:
    """Raises `ValueError` where the server would refuse the request."""
    return GivenParts(**row.given).problem(row.messages, {}, required=True)
