"""The answer is the model's; its status is the solver's."""

from dataclasses import dataclass

from logictrack_vllm.audit.ledger import Ledger, name_gap
from logictrack_vllm.audit.loose_ends import loose_end
from logictrack_vllm.audit.readings import other_readings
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
    if ruling.status is Status.VERIFIED and ledger.conditional:
        return Status.CONDITIONAL, f"{next(iter(ledger.conditional))} rests on an assumption"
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
    if proof and proof.status is StepStatus.CONDITIONAL:
        return Ruling(Status.CONDITIONAL, f"{proof.id} rests on an assumption")

    loose = loose_end(ledger.premises, claim) if decided is Label.UNKNOWN else None
    doubts = await _doubts(pool, ledger, {claim: decision}) or loose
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
        doubts = await _doubts(pool, ledger, decisions)
        return Ruling(Status.CONDITIONAL if doubts else Status.VERIFIED, doubts)
    if answer in entailed:
        return Ruling(Status.UNVERIFIED, f"several options follow: {', '.join(entailed)}")
    if entailed:
        return Ruling(Status.REFUTED, f"the solver proves option {', '.join(entailed)}")
    return Ruling(Status.UNVERIFIED, f"the solver found no proof of option {answer}")


async def _doubts(pool: SolverPool, ledger: Ledger, decisions: dict[Given, Decision]) -> str | None:
    """Why the solver's decisions might not be those of the problem that the user meant."""
    doubts = [*ledger.doubts, ledger.gap, name_gap(ledger.options)]
    for goal, decision in decisions.items():
        if decision.result is Result.UNDECIDED:
            doubts.append(f"the solver could not decide option {goal.id}")
        if decision.result is Result.UNKNOWN and ledger.similar_symbols:
            doubts.append("{} and {} may mean the same".format(*ledger.similar_symbols[0]))
        for reading in other_readings(ledger, goal):
            if (other := await reading.result(pool, ledger.given)) is not decision.result:
                doubts.append(f"the decision is {other} if {reading.condition}")
    return "; ".join(dict.fromkeys(filter(None, doubts))) or None


def _used(decision: Decision) -> str:
    return ", ".join(decision.uses) or "logic alone"
