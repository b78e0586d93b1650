"""The audit of a free-form chain: its trace, and what became of every sentence."""

from collections.abc import Sequence
from typing import Self

from pydantic import computed_field

from logictrack_vllm.audit.proposals import Proposal
from logictrack_vllm.audit.prose.claims import Claim, Prose
from logictrack_vllm.audit.trace import FormulaField, Status, StepStatus, Trace
from logictrack_vllm.reading.problem import ReadBy, SetAside

BAD = (StepStatus.UNSUPPORTED, StepStatus.CONTRADICTED, StepStatus.LEAP)
_UNCHECKED = (StepStatus.UNTRANSLATABLE, StepStatus.UNDECIDED, StepStatus.ERROR)


class Finding(Claim):
    """The verdict on a claim. `step` is its id in the trace, if it added a line to the ledger."""

    status: StepStatus
    reason: str | None = None
    formula: FormulaField | None = None
    read_by: ReadBy | None = None
    uses: tuple[str, ...] = ()
    step: str | None = None

    @property
    def is_bad(self) -> bool:
        return self.status in BAD

    @property
    def is_unchecked(self) -> bool:
        return self.status in _UNCHECKED


class Audit(Trace):
    """A trace whose `status` also covers the claims that are not steps.

    `reflection` is the audit of the chain that the model wrote after it was told the findings.
    """

    reasoning: str
    claims: tuple[Finding, ...]
    skipped: tuple[SetAside, ...]
    proposals: tuple[Proposal, ...]
    reflection: "Audit | None" = None
    reflection_error: str | None = None

    @classmethod
    def of(
        cls, trace: Trace, prose: Prose, claims: Sequence[Finding], proposals: Sequence[Proposal]
    ) -> Self:
        return cls(
            **dict(trace) | _capped(trace, claims),
            reasoning=prose.reasoning,
            claims=tuple(claims),
            skipped=prose.skipped,
            proposals=tuple(proposals),
        )

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_bad(self) -> Finding | None:
        return next((each for each in self.claims if each.is_bad), None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def first_unchecked(self) -> Finding | None:
        """It may be wrong as well, and may come before `first_bad`."""
        return next((each for each in self.claims if each.is_unchecked), None)

    @property
    def is_faulted(self) -> bool:
        """Whether something in it was found wrong, and not just left unchecked."""
        return self.first_bad is not None or self.status is Status.REFUTED


def _capped(trace: Trace, claims: Sequence[Finding]) -> dict[str, object]:
    failed = [each for each in claims if each.is_bad] + [c for c in claims if c.is_unchecked]
    # A claim that only restates a line is no step, so the trace has not weighed who read it.
    guessed = [each for each in claims if each.read_by is ReadBy.MODEL]
    is_reliable = trace.calibration is not None and trace.calibration.passed
    if failed and trace.status not in (Status.REFUTED, Status.INCONSISTENT):
        reason = f"claim {failed[0].number} is {failed[0].status}: {failed[0].reason}"
    elif guessed and trace.status is Status.VERIFIED and not is_reliable:
        reason = (
            f"claim {guessed[0].number} is not a plain sentence, and the model that read it is not "
            "calibrated. Run `logictrack calibrate` on it"
        )
    else:
        return {}
    return {"status": Status.UNVERIFIED, "reason": reason}
