"""The product's own reading and ledger, held to a sentence at a time."""

from dataclasses import dataclass, replace

from logictrack_benchmarks.data import Row
from logictrack_vllm.audit.given import GivenParts
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.formulas import Caches, Formulas
from logictrack_vllm.reading.model import Model
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.translator import Models
from logictrack_vllm.settings import Settings


class _Auditor(LedgerAuditor):
    """It asks for no second opinion, and for no whole reading, which would hide what fails."""

    async def open(self, problem: Problem) -> Ledger:
        tools = self.tools
        models = Models(tools.translator, tools.trained, tools.pool, tools.settings)
        formulas = Formulas(models, tools.caches)
        read = await formulas.by_sentence(await formulas.plainly(problem))
        self._translator = read.translator
        return await replace(Ledger.read(read.problem), literal=True).checked(tools.pool)


@dataclass(frozen=True)
class Product:
    tools: Tools

    @classmethod
    def of(cls, model: Model, trained: bool, pool: SolverPool, settings: Settings) -> "Product":
        literal = settings.reviewing(reading="literal")
        return cls(Tools(pool, model, model, literal, Caches(), trained=model if trained else None))

    async def open(self, problem: Problem) -> tuple[LedgerAuditor, Ledger]:
        auditor = _Auditor(self.tools)
        return auditor, await auditor.open(problem)


def read(row: Row) -> Problem:
    """Raises `ValueError` where the server would refuse the request."""
    return GivenParts(**row.given).problem(row.messages, {}, required=True)
