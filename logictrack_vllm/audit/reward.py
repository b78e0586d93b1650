"""The solver-based backtracking reward (SBR), and the thresholds that a step must reach."""

from statistics import fmean

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.settings import Settings


def reward(verdict: Verdict, settings: Settings) -> float | None:
    """Fidelity and the solver's score, weighted. None where there is no verdict."""
    match verdict.status:
        case StepStatus.ERROR | StepStatus.RETRACTED | StepStatus.NOT_AUDITED:
            return None
        case StepStatus.VERIFIED | StepStatus.CONDITIONAL:
            score = 1.0
        case StepStatus.UNSUPPORTED | StepStatus.LEAP | StepStatus.UNDECIDED:
            score = settings.partial_credit
        case StepStatus.CONTRADICTED | StepStatus.REDUNDANT | StepStatus.UNTRANSLATABLE:
            score = 0.0
    weight = {"both": settings.fidelity_weight, "fidelity": 1, "solver": 0}[settings.reward]
    return weight * verdict.faithful + (1 - weight) * score


def passes(step: Step, ledger: Ledger, settings: Settings) -> bool:
    """Whether a step that is not excused goes forward."""
    if step.status.proved or step.reward is None:
        return True  # Even where the mean is low: no retry could raise it further.
    rewards = [each.reward for each in (*ledger.steps, step) if each.reward is not None]
    return step.reward >= settings.step_threshold and fmean(rewards) >= settings.mean_threshold
