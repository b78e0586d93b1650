"""The solver-based backtracking reward (SBR), and the thresholds that a step must reach."""

from statistics import fmean

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.settings import Settings


def reward(verdict: Verdict, settings: Settings) -> float | None:
    """Fidelity and the solver's score, weighted. None where the failure is ours."""
    match verdict.status:
        case StepStatus.ERROR:
            return None
        case StepStatus.VERIFIED | StepStatus.CONDITIONAL:
            score = 1.0
        case StepStatus.UNSUPPORTED | StepStatus.LEAP | StepStatus.UNDECIDED:
            score = settings.partial_credit
        case StepStatus.CONTRADICTED | StepStatus.REDUNDANT | StepStatus.UNTRANSLATABLE:
            score = 0.0
    return settings.fidelity_weight * verdict.faithful + (1 - settings.fidelity_weight) * score


def passes(step: Step, ledger: Ledger, settings: Settings) -> bool:
    """Whether the step goes forward. The reasoner is never rewound for our own failures."""
    if step.status.proved:
        return True  # Even where the mean is low: no retry could raise it further.
    if step.reward is None or step.status is StepStatus.UNDECIDED:
        return True
    if step.status is StepStatus.UNTRANSLATABLE and ledger.gap:
        return True  # A translator that fails on the premises is the likelier culprit.
    rewards = [each.reward for each in (*ledger.steps, step) if each.reward is not None]
    return step.reward >= settings.step_threshold and fmean(rewards) >= settings.mean_threshold
