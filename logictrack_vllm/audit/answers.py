"""The answer is the model's; its status is the solver's."""

from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Label, Scenario, Status, StepStatus
from logictrack_vllm.audit.trust import Solution, dispute, doubt_about, need_of_opinion, solve
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.reading.problem import ReadBy


@dataclass(frozen=True)
class Ruling:
    """`lacks_proof` marks an answer that the solver agrees with, but that no step states."""

    status: Status
    reason: str | None = None
    lacks_proof: bool = False
    example: Scenario = ()
    counterexample: Scenario = ()
    solver_answer: str | None = None
    solver_uses: tuple[str, ...] = ()

    @property
    def fault(self) -> StepStatus | None:
        """What is wrong with the answer, if the reasoner could put it right."""
        if self.status is Status.REFUTED:
            return StepStatus.CONTRADICTED
        return StepStatus.LEAP if self.lacks_proof else None


async def check_answer(pool: SolverPool, ledger: Ledger, answer: str | None) -> Ruling:
    try:
        solution = await solve(pool, ledger)
        ruling = await _rule(pool, ledger, solution, answer)
    except SolverError as error:
        return Ruling(Status.UNVERIFIED, f"the solver failed: {error}")
    return replace(ruling, solver_answer=solution.answer, solver_uses=solution.uses)


def overall(ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
    """The status of the answer and its steps together, and the reason for it."""
    if ruling.status not in (Status.VERIFIED, Status.CONDITIONAL):
        return ruling.status, ruling.reason
    for step in ledger.steps:
        if not step.status.proved:
            return Status.UNVERIFIED, f"{step.id} is {step.status}, so the steps are no proof"
    for step in ledger.steps:
        if ruling.status is Status.VERIFIED and step.status is StepStatus.CONDITIONAL:
            cause = "may only look open" if step.open else "rests on an assumption"
            return Status.CONDITIONAL, f"{step.id} {cause}"
    guessed = [step.id for step in ledger.steps if step.read_by is ReadBy.MODEL]
    if ruling.status is Status.VERIFIED and guessed and (doubt := ledger.doubt_about_steps):
        cause = f"is not a plain sentence, and the model that read it {doubt}"
        return Status.CONDITIONAL, f"{guessed[0]} {cause}"
    return ruling.status, ruling.reason


async def _rule(pool: SolverPool, ledger: Ledger, solution: Solution, answer: str | None) -> Ruling:
    if solution.answer is None:
        return Ruling(Status.INCONSISTENT if ledger.clash else Status.UNVERIFIED, solution.caveat)
    if answer is None:
        return Ruling(Status.UNVERIFIED, "there is no answer")
    proof = ledger.proof_of(answer)
    assumes = proof is not None and proof.status is StepStatus.CONDITIONAL and not proof.open
    # The assumption may be just what the second opinion took for granted.
    is_explained = assumes and not solution.is_proof and answer == ledger.second_opinion
    if not is_explained and (disputed := dispute(ledger, solution)):
        return Ruling(Status.UNVERIFIED, disputed)
    if answer != solution.answer and (solution.is_proof or not assumes):
        return await _objection(pool, ledger, solution)
    if proof and answer != solution.answer:
        return Ruling(Status.CONDITIONAL, f"{proof.id} rests on an assumption")
    if ledger.claim and solution.is_proof and proof is None:
        return Ruling(Status.UNVERIFIED, "no verified step states the answer", lacks_proof=True)
    doubt = await doubt_about(pool, ledger, solution)
    if proof and assumes and not doubt:
        doubt = f"{proof.id} rests on an assumption"
    status = Status.CONDITIONAL if doubt else Status.VERIFIED
    return Ruling(status, doubt, False, solution.example, solution.counterexample)


async def _objection(pool: SolverPool, ledger: Ledger, solution: Solution) -> Ruling:
    """An answer is `refuted` only on a reading that is trusted, or that the model bears out."""
    if solution.answer == Label.UNKNOWN:
        found = f"the premises leave the {'claim' if ledger.claim else 'question'} open"
    else:
        proved = f"option {solution.answer}" if ledger.options else solution.answer
        found = f"the solver proves {proved} from {', '.join(solution.uses) or 'logic alone'}"
    is_firm = ledger.second_opinion == solution.answer or not (
        await need_of_opinion(pool, ledger, solution)
        or (not solution.is_proof and (ledger.gap or ledger.doubts))
    )
    if is_firm:
        return Ruling(Status.REFUTED, found, False, solution.example, solution.counterexample)
    return Ruling(Status.UNVERIFIED, f"{found}, but {await doubt_about(pool, ledger, solution)}")
