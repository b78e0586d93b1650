"""The method that the settings name. Method `none` leaves another method's steps unchecked."""

from dataclasses import dataclass

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Auditor, Format, Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat, TrainedFormat
from logictrack_vllm.audit.methods.paper import PaperAuditor
from logictrack_vllm.audit.methods.paper_format import PaperFormat
from logictrack_vllm.audit.steps import Answer, Draft, Training
from logictrack_vllm.audit.trace import Status, Step, StepStatus
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.settings import Settings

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


def format_for(settings: Settings, training: Training = Training.NONE) -> Format:
    """Training is in the ledger's steps, so the paper's are always prompted for."""
    if settings.steps_format == "paper":
        return PaperFormat()
    return (LedgerFormat if training is Training.NONE else TrainedFormat)(settings.hints, training)


def auditor_for(tools: Tools) -> Auditor:
    match tools.settings.method:
        case "ledger":
            return LedgerAuditor(tools)
        case "paper":
            return PaperAuditor(tools)
        case "none":
            return NoAuditor(runs_ahead=tools.settings.format == "ledger")
