"""The answer is the model's; its status is the solver's."""

from dataclasses import dataclass

from logictrack_vllm.audit.doubts import doubts_about, doubts_about_claim, summary
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Given, Label, Scenario, Status, StepStatus
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.pool import SolverError, SolverPool

_LABELS = {Result.TRUE: Label.TRUE, Result.FALSE: Label.FALSE, Result.UNKNOWN: Label.UNKNOWN}


@dataclass(frozen=True)
class Ruling:
    """`lacks_proof` marks an answer that the solver agrees with, but that no step states."""

    status: Status
    reason: str | None = None
    lacks_proof: bool = False
    example: Scenario = ()
    counterexample: Scenario = ()

    @property
    def fault(self) -> StepStatus | None:
        """What is wrong with the answer, if the reasoner could put it right."""
        if self.status is Status.REFUTED:
            return StepStatus.CONTRADICTED
        return StepStatus.LEAP if self.lacks_proof else None


async def check_answer(pool: SolverPool, ledger: Ledger, answer: str | None) -> Ruling:
    if ledger.obstacle:
        return Ruling(Status.INCONSISTENT if ledger.clash else Status.UNVERIFIED, ledger.obstacle)
    if not ledger.claim and not ledger.options:
        return Ruling(Status.UNVERIFIED, "the answer to an open question cannot be checked")
    if answer is None:
        return Ruling(Status.UNVERIFIED, "there is no answer")
    try:
        if ledger.claim:
            return await _check_claim(pool, ledger, ledger.claim, answer)
        return await _check_option(pool, ledger, answer)
    except SolverError as error:
        return Ruling(Status.UNVERIFIED, f"the solver failed: {error}")


def overall(ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
    """The status of the answer and its steps together, and the reason for it."""
    if ruling.status not in (Status.VERIFIED, Status.CONDITIONAL):
        return ruling.status, ruling.reason
    for step in ledger.steps:
        if not step.status.proved:
            return Status.UNVERIFIED, f"{step.id} is {step.status}"
    for step in ledger.steps:
        if ruling.status is Status.VERIFIED and step.status is StepStatus.CONDITIONAL:
            cause = "may only look open" if step.open else "rests on an assumption"
            return Status.CONDITIONAL, f"{step.id} {cause}"
    return ruling.status, ruling.reason


async def _check_claim(pool: SolverPool, ledger: Ledger, claim: Given, answer: str) -> Ruling:
    if claim.formula is None:
        return Ruling(Status.UNVERIFIED, "the claim could not be translated")
    decision = await decide(pool, ledger.given, claim.formula)
    if decision.result not in _LABELS:
        return Ruling(Status.UNVERIFIED, f"the solver could not decide: {decision.reason}")
    decided, proof = _LABELS[decision.result], ledger.proof_of(answer)
    if decided is not Label.UNKNOWN and answer != decided:
        return Ruling(Status.REFUTED, f"the solver proves {decided} from {_used(decision)}")
    if proof and proof.status is StepStatus.CONDITIONAL and not proof.open:
        return Ruling(Status.CONDITIONAL, f"{proof.id} rests on an assumption")

    doubts = summary(await doubts_about_claim(pool, ledger, claim, decision))
    scenarios = {"example": decision.holds, "counterexample": decision.fails}
    if answer != decided and doubts:
        # A mistranslation usually looks like "unknown", so a doubtful one refutes nothing.
        return Ruling(Status.UNVERIFIED, f"the solver found no proof, and {doubts}")
    if answer != decided:
        return Ruling(Status.REFUTED, "the premises leave the claim open", False, **scenarios)
    if decided is not Label.UNKNOWN and proof is None:
        return Ruling(Status.UNVERIFIED, "no verified step states the answer", lacks_proof=True)
    return Ruling(Status.CONDITIONAL if doubts else Status.VERIFIED, doubts, False, **scenarios)


async def _check_option(pool: SolverPool, ledger: Ledger, answer: str) -> Ruling:
    decisions = {
        option: await decide(pool, ledger.given, option.formula, scenarios=False)
        for option in ledger.options
        if option.formula
    }
    entailed = [str(each.id) for each in decisions if decisions[each].result is Result.TRUE]
    if entailed == [answer]:
        doubts = summary(await doubts_about(pool, ledger, decisions))
        return Ruling(Status.CONDITIONAL if doubts else Status.VERIFIED, doubts)
    if answer in entailed:
        return Ruling(Status.UNVERIFIED, f"several options follow: {', '.join(entailed)}")
    if entailed:
        return Ruling(Status.REFUTED, f"the solver proves option {', '.join(entailed)}")
    return Ruling(Status.UNVERIFIED, f"the solver found no proof of option {answer}")


def _used(decision: Decision) -> str:
    return ", ".join(decision.uses) or "logic alone"
