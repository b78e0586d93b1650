"""The audit of a free-form chain, and handing its findings back to a model for a better one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import computed_field

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import task
from logictrack_vllm.audit.proposals import Fate, Proposal
from logictrack_vllm.audit.trace import Label, Status, StepStatus, Trace
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.chains.claims import Argument, Claim
from logictrack_vllm.reading.model import Model, Prompt
from logictrack_vllm.reading.problem import Problem, SetAside, option_id

BAD = (StepStatus.UNSUPPORTED, StepStatus.CONTRADICTED, StepStatus.LEAP)
_UNCHECKED = (StepStatus.UNTRANSLATABLE, StepStatus.UNDECIDED, StepStatus.ERROR)
_CAUSES = _CONDITIONAL, _FAULTED, _PARTLY = "Conditional", "Faulted", "Not fully checked"


class Finding(Claim):
    """The verdict on a claim. `step` is its id in the trace, if it added a line to the ledger."""

    status: StepStatus
    reason: str | None = None
    uses: tuple[str, ...] = ()
    step: str | None = None

    def ruled(self, verdict: Verdict) -> Self:
        return self.model_copy(update={"status": verdict.status, "reason": verdict.reason})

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
        cls,
        trace: Trace,
        reasoning: str,
        argument: Argument,
        claims: Sequence[Finding],
        proposals: Sequence[Proposal],
    ) -> Self:
        return cls(
            **dict(trace) | _capped(trace, argument, claims),
            reasoning=reasoning,
            claims=tuple(claims),
            skipped=argument.skipped,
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


def _capped(trace: Trace, argument: Argument, claims: Sequence[Finding]) -> dict[str, object]:
    """The trace has weighed only the claims that are steps."""

    def capped(status: Status, claim: Finding) -> dict[str, object]:
        return {
            "status": status,
            "reason": f"claim {claim.number} is {claim.status}: {claim.reason}",
        }

    failed = [each for each in claims if each.is_bad] + [c for c in claims if c.is_unchecked]
    if failed and trace.status not in (Status.REFUTED, Status.INCONSISTENT):
        return capped(Status.UNVERIFIED, failed[0])
    if trace.status is not Status.VERIFIED:
        return {}
    if argument.is_read_by_model and (doubt := Ledger.of(trace).doubt_about_steps):
        return {"status": Status.CONDITIONAL, "reason": f"the model that read the chain {doubt}"}
    conditional = [each for each in claims if each.status is StepStatus.CONDITIONAL]
    return capped(Status.CONDITIONAL, conditional[0]) if conditional else {}


@dataclass(frozen=True)
class Rates:
    """The chains are counted by whether they `passed`, were `right`, or `both`."""

    chains: int
    passed: int
    right: int
    both: int

    @classmethod
    def of(cls, passed: Sequence[bool], right: Sequence[bool]) -> "Rates":
        both = sum(map(all, zip(passed, right, strict=True)))
        return cls(len(passed), sum(passed), sum(right), both)

    def shown(self) -> dict[str, str]:
        return {
            "Accuracy": share(self.right, self.chains),
            "Pass rate": share(self.passed, self.chains),
            "Precision": share(self.both, self.passed),
            "VCAR": share(self.both, self.chains),
        }


def shortfalls(audits: Sequence[Audit]) -> dict[str, str]:
    """The chains that did not pass, by cause, as shares of all."""
    causes = Counter(_cause(each) for each in audits if each.status is not Status.VERIFIED)
    return {cause: share(causes[cause], len(audits)) for cause in _CAUSES}


def _cause(audit: Audit) -> str:
    if audit.status is Status.CONDITIONAL:
        return _CONDITIONAL
    return _FAULTED if audit.is_faulted else _PARTLY


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "n/a"


_MAX_FINDINGS = 8
_MAX_LINES = 24
_MAX_TOKENS = 1024
_PROMPT = Prompt.beside(__file__, "reflection")


async def rewritten(model: Model, problem: Problem, audit: Audit) -> str:
    """Raises `ModelError`."""
    findings = "\n".join(f"- {each}" for each in _findings(audit))
    asked = f"{task(problem)}\n\nArgument:\n{audit.reasoning.strip()}\n\nFindings:\n{findings}"
    values = Label if problem.claim else map(option_id, range(len(problem.options)))
    answer = "|".join(values) or r"[^\n<]+"
    grammar = rf"([^\n<.:]+\.\n){{1,{_MAX_LINES}}}Answer: ({answer})"
    return await model.reply(_PROMPT.messages(asked), grammar=grammar, max_tokens=_MAX_TOKENS)


def _findings(audit: Audit) -> Iterator[str]:
    faults = [each for each in audit.claims if each.is_bad or each.is_unchecked]
    for each in faults[:_MAX_FINDINGS]:
        cause = f"is {each.status}: {each.reason}" if each.is_bad else "could not be checked"
        yield f'"{each.text}" {cause.removesuffix(".")}.'
    for proposal in audit.proposals:
        if proposal.outcome is Fate.USED:
            yield f'It takes "{proposal.text}" for granted.'
    if audit.answer_status is Status.REFUTED:
        yield "The answer is wrong."
    elif not faults:
        yield f"It is {audit.status}: {audit.reason}."
