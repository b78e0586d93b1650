"""From a chain's trace to its LogicScore."""

from collections.abc import Sequence
from dataclasses import dataclass

from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.rewards.confidence import confidence
from logictrack_vllm.rewards.credit import (
    as_written,
    cited_by_the_last,
    credit_of,
    proof,
    untranslated,
)
from logictrack_vllm.rewards.grounds import Grounded, likeness
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, Span, StepScore
from logictrack_vllm.rewards.written import Written


@dataclass(frozen=True)
class _Line:
    span: Span
    step: Step | Rejected
    grounds: Grounded
    credit: Credit
    logic: float

    @property
    def id(self) -> str | None:
        return self.step.id if isinstance(self.step, Step) else None


@dataclass(frozen=True)
class Scoring:
    """`assumed` is the logic validity of a step that rests on accepted premises."""

    assumed: float
    embedder: str

    def chain(
        self, rollout: Rollout, written: Written, grounds: Sequence[Grounded], trace: Trace
    ) -> ChainScore:
        """Raises `ModelError` if it needs the embedder, and that fails."""
        parts = zip(written.drafts, as_written(trace), grounds, strict=True)
        lines = [self._line(rollout, trace, *each) for each in parts]
        needed = _needed(lines, trace, by_citation=bool(rollout.tokens))
        steps = [self._score(rollout, line, needed or set()) for line in lines]
        steps += [StepScore(span, Credit.UNREADABLE) for span in written.strays]
        unjudged = (line.step for line in lines if line.credit is Credit.UNJUDGED)
        fault = next((step.reason or f"a step is {step.status}" for step in unjudged), None)
        return ChainScore(
            steps=tuple(sorted(steps, key=lambda step: step.span)),
            answer=written.answer_span,
            outcome=None if rollout.gold is None else float(trace.answer == rollout.gold),
            trace=trace,
            fault=fault or (_blindness(trace) if needed is None else None),
        )

    def _line(
        self, rollout: Rollout, trace: Trace, span: Span, step: Step | Rejected, grounds: Grounded
    ) -> _Line:
        credit = credit_of(step, grounds, trace, rollout.gold)
        logic = {Credit.PROVED: 1.0, Credit.ASSUMED: self.assumed}.get(credit, 0.0)
        unseen = credit in (Credit.UNREADABLE, Credit.UNJUDGED)
        guessable = unseen and step.status is not StepStatus.ERROR and not grounds.draft.assumptions
        if guessable and (sure := confidence(rollout, span, step.text)) is not None:
            credit, logic = Credit.CONFIDENCE, sure
        return _Line(span, step, grounds, credit, logic)

    def _score(self, rollout: Rollout, line: _Line, needed: set[str]) -> StepScore:
        """A real id is free to cite, so premises earn only in a step whose logic earns."""
        if line.credit is Credit.UNJUDGED:
            return StepScore(line.span, line.credit, None, None, line.id)
        if not line.logic:
            return StepScore(line.span, line.credit, id=line.id)
        if line.id not in needed:
            return StepScore(line.span, Credit.IDLE, id=line.id)
        assumed = (each.text for each in line.step.assumptions)
        premise = line.grounds.validity(likeness(assumed, rollout.problem, self.embedder))
        return StepScore(line.span, line.credit, premise, line.logic, line.id)


def _needed(lines: Sequence[_Line], trace: Trace, *, by_citation: bool) -> set[str] | None:
    """The ids of the steps that the answer rests on; None if we cannot tell."""
    needed = proof(trace)
    if not needed and lines:
        cited = cited_by_the_last(trace)
        guessed = any(line.id in cited and line.credit is Credit.CONFIDENCE for line in lines)
        if by_citation and (guessed or _blindness(trace)):
            needed = cited
        elif trace.answer_text and _blindness(trace):
            return None
    # An answer that leans on an assumption which earns nothing has no proof to pay for.
    leaning = (line for line in lines if line.credit in (Credit.ASSUMED, Credit.PRESUMED))
    return set() if any(line.id in needed and not line.logic for line in leaning) else needed


def _blindness(trace: Trace) -> str | None:
    """Why the lack of a proof may be our doing."""
    return untranslated(trace) or (trace.reason if trace.budget else None)
