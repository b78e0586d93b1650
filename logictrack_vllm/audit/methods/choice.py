"""The method that the settings name."""

from logictrack_vllm.audit.methods.ledger.auditor import LedgerAuditor
from logictrack_vllm.audit.methods.ledger.format import LedgerFormat
from logictrack_vllm.audit.methods.ledger.trained import TrainedFormat
from logictrack_vllm.audit.methods.none import NoAuditor
from logictrack_vllm.audit.methods.paper.auditor import PaperAuditor
from logictrack_vllm.audit.methods.paper.format import PaperFormat
from logictrack_vllm.audit.seam import Auditor, Format, Tools
from logictrack_vllm.audit.steps import Training
from logictrack_vllm.settings import Settings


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
