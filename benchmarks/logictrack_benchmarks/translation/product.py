"""The product's own reading, translation and ledger, with a choice of guards."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from logictrack_benchmarks.row import Row
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.model import Model
from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.audit.translation.guards import GUARDS, Guard
from logictrack_vllm.audit.translation.translator import PremiseCache
from logictrack_vllm.audit.translation.words import Words
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.server.options import Given
from logictrack_vllm.settings import Settings

_STORIES = 10_000


@dataclass(frozen=True)
class Product:
    tools: Tools
    guards: dict[str, Guard]

    @classmethod
    def of(cls, model: Model, trained: bool, pool: SolverPool, settings: Settings) -> "Product":
        cache = PremiseCache(_STORIES)
        tools = Tools(pool, model, model, settings, cache, trained=model if trained else None)
        return cls(tools, {name: _remembering(guard) for name, guard in GUARDS.items()})

    def without(self, off: Collection[str]) -> "Product":
        """It has a premise cache of its own, since that cache's key leaves the guards out."""
        guards = {name: guard for name, guard in self.guards.items() if name not in off}
        return Product(replace(self.tools, cache=PremiseCache(_STORIES)), guards)

    async def open(self, problem: Problem) -> tuple[LedgerAuditor, Ledger]:
        auditor = LedgerAuditor(self.tools, self.guards.values())
        return auditor, await auditor.open(problem)


def read(row: Row) -> Problem:
    """Raises `ValueError` where the server would refuse the request."""
    return Given(**row.given).problem(row.messages, {}, required=True)


def _remembering(guard: Guard) -> Guard:
    """Templated rows repeat their sentences, and an ablation repeats them all."""
    objections: dict[tuple[str, Formula], str | None] = {}

    def remembered(words: Words, formula: Formula) -> str | None:
        key = repr(words), formula  # Words themselves compare by identity.
        if key not in objections:
            objections[key] = guard(words, formula)
        return objections[key]

    return remembered
