"""Method `none`: the steps of another method, unchecked. It is the BASE of comparisons."""

from dataclasses import dataclass

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Status, Step, StepStatus
from logictrack_vllm.reading.problem import Problem

_UNCHECKED = Ruling(Status.NOT_AUDITED, "method none checks nothing")


@dataclass
class NoAuditor:
    """It pauses where the other method does, so that with one seed they write the same steps."""

    runs_ahead: bool

    async def open(self, problem: Problem) -> Ledger:
        return Ledger.untranslated(problem)

    async def step(self, ledger: Ledger, draft: Draft) -> Step:
        return draft.as_step(ledger, StepStatus.NOT_AUDITED)

    def excuses(self, ledger: Ledger, step: Step) -> bool:
        return True

    async def next_steps(self, ledger: Ledger) -> tuple[NextStep, ...]:
        return ()

    async def answer(self, ledger: Ledger, answer: Answer | None) -> Ruling:
        return _UNCHECKED

    def status(self, ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
        return _UNCHECKED.status, _UNCHECKED.reason
