"""The solver's verdict on a step by its own grounds alone. No model is involved."""

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Status, Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.pool import SolverPool

CAVEAT = "by method paper, each step follows from what it quotes; the answer is not checked"


async def check_step(pool: SolverPool, step: Step) -> Verdict:
    if step.formula is None:
        return Verdict(StepStatus.UNTRANSLATABLE, "it has no formula")
    grounds = enumerate((*step.quoted, *step.assumptions))
    lines = {str(index): each.formula for index, each in grounds if each.formula}
    decision = await decide(pool, lines, step.formula)
    match decision.result:
        case Result.TRUE:
            return Verdict(StepStatus.VERIFIED)
        case Result.FALSE:
            return Verdict(StepStatus.CONTRADICTED, "the opposite follows from its premises")
        case Result.UNKNOWN:
            reason = "it does not follow from its premises"
            return Verdict(StepStatus.UNSUPPORTED, reason, counterexample=decision.fails)
        case Result.INCONSISTENT:
            reason = "its premises contradict each other"
            return Verdict(StepStatus.CONTRADICTED, reason, faithful=False)
        case Result.UNDECIDED:
            return Verdict(StepStatus.UNDECIDED, decision.reason)


def chain_status(ledger: Ledger, *, answered: bool) -> tuple[Status, str]:
    for step in ledger.steps:
        if not step.status.proved:
            return Status.UNVERIFIED, f"{step.id} is {step.status}"
    if not (ledger.steps and answered):
        return Status.UNVERIFIED, "there are no steps" if answered else "there is no answer"
    return Status.VERIFIED, CAVEAT
