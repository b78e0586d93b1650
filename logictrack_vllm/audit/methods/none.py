"""Method `none`: the steps of another method, unchecked. It is the BASE of comparisons."""

from typing import Self

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.problem import Problem
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Status, Step, StepStatus

_UNCHECKED = Ruling(Status.NOT_AUDITED, "method none checks nothing")


class NoAuditor:
    runs_ahead = True

    async def open(self, problem: Problem) -> Ledger:
        return Ledger.untranslated(problem)

    def fork(self) -> Self:
        return self

    async def step(self, ledger: Ledger, draft: Draft) -> Step:
        return draft.as_step(ledger, StepStatus.NOT_AUDITED)

    def excuses(self, ledger: Ledger, step: Step) -> bool:
        return True

    async def answer(self, ledger: Ledger, answer: Answer | None) -> Ruling:
        return _UNCHECKED

    def status(self, ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
        return _UNCHECKED.status, _UNCHECKED.reason
