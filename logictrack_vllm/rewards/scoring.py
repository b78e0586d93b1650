"""From a chain's trace to its LogicScore."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.rewards.confidence import confidence
from logictrack_vllm.rewards.credit import as_written, credit_of
from logictrack_vllm.rewards.grounds import Grounded, likeness
from logictrack_vllm.rewards.needs import Line, Needs
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, StepScore
from logictrack_vllm.rewards.written import Written

_DISPUTED = "the problem may have been misread: the second opinion is not the solver's answer"


@dataclass(frozen=True)
class Scoring:
    """`assumed` is the logic validity of a step that rests on accepted premises."""

    assumed: float
    embedder: str

    def chain(
        self, rollout: Rollout, written: Written, grounds: Sequence[Grounded], trace: Trace
    ) -> ChainScore:
        """Raises `ModelError` if it needs the embedder, and that fails."""
        may_earn = written.may_earn(rollout.gold)
        outcome = None if rollout.gold is None else float(trace.answer == rollout.gold)
        if trace.is_disputed:
            unjudged = tuple(
                StepScore(span, Credit.UNJUDGED, None, None) for span in written.drafts
            )
            return ChainScore(
                unjudged,
                written.answer_span,
                outcome,
                trace,
                fault=_DISPUTED,
                hopeless=not may_earn,
            )
        parts = zip(written.drafts, as_written(trace), grounds, strict=True)
        lines = [self._line(rollout, trace, *each) for each in parts]
        needs = Needs(lines, trace, may_earn=may_earn, pays_assumptions=self.assumed > 0)
        proof = needs.proof()
        needed = proof or (needs.cited() if rollout.tokens else proof)
        fault = needs.fault(needed)
        steps = [self._score(rollout, trace, line, needed, fault) for line in lines]
        steps += [StepScore(span, Credit.UNREADABLE) for span in written.strays]
        return ChainScore(
            steps=tuple(sorted(steps, key=lambda step: step.span)),
            answer=written.answer_span,
            outcome=outcome,
            trace=trace,
            proof=proof,
            fault=fault,
        )

    def _line(
        self, rollout: Rollout, trace: Trace, span: Span, step: Step | Rejected, grounds: Grounded
    ) -> Line:
        credit = credit_of(step, grounds, trace, rollout.gold)
        logic = {Credit.PROVED: 1.0, Credit.ASSUMED: self.assumed}.get(credit, 0.0)
        unseen = credit in (Credit.UNREADABLE, Credit.UNJUDGED)
        guessable = unseen and step.status is not StepStatus.ERROR and not grounds.draft.assumptions
        if guessable and (sure := confidence(rollout, span, step.text)) is not None:
            credit, logic = Credit.CONFIDENCE, sure
        return Line(span, step, grounds, credit, logic)

    def _score(
        self, rollout: Rollout, trace: Trace, line: Line, needed: frozenset[str], fault: str | None
    ) -> StepScore:
        """A real id is free to cite, so premises earn only in a step whose logic earns."""
        unpaid = StepScore(line.span, line.credit, id=line.id, explained=line.grounds.explained)
        if line.credit is Credit.UNJUDGED and fault:
            return replace(unpaid, premise=None, logic=None)
        if not line.logic:
            return unpaid
        if not isinstance(line.step, Step) or line.id not in needed:
            return replace(unpaid, credit=Credit.IDLE)
        assumed = likeness((a.text for a in line.step.assumptions), rollout.problem, self.embedder)
        premise = line.grounds.validity(line.step, trace, assumed)
        return replace(unpaid, premise=premise, logic=line.logic)
