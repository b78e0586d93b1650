"""The product's verdict on steps that are known to be correct or damaged."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from logictrack_benchmarks.translation.damage import Trial
from logictrack_benchmarks.translation.product import Product, read
from logictrack_benchmarks.translation.records import Checked
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.logic.pool import SolverPool


async def check_steps(product: Product, trials: Iterable[Trial]) -> list[Checked]:
    """Each as a first step."""
    checked = []
    for row, own in groupby(trials, lambda trial: trial.row):
        auditor, ledger = await product.open(read(row))
        checked += [await _check(product.tools.pool, auditor, ledger, t) for t in own]
    return checked


async def _check(pool: SolverPool, auditor: LedgerAuditor, ledger: Ledger, trial: Trial) -> Checked:
    if trial.dropped:
        # The others keep their formulas, which a general model would have to write anew.
        kept = tuple(each for each in ledger.premises if (each.typed or each.text) != trial.dropped)
        ledger = await replace(ledger, premises=kept, clash=(), obstacle=None).checked(pool)
    cited = (str(each.id) for each in ledger.premises if (each.typed or each.text) in trial.cited)
    step = await auditor.step(ledger, Draft(ledger.next_id, trial.text, tuple(cited)))
    return Checked(
        benchmark=trial.row.benchmark,
        row=trial.row.id,
        damage=trial.damage,
        text=trial.text,
        cited=trial.cited,
        dropped=trial.dropped,
        formula=step.formula,
        status=step.status,
        reason=step.reason,
    )
