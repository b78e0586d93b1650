"""From a chain's trace to its LogicScore."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.trace import Rejected, Step, StepStatus, Trace
from logictrack_vllm.rewards.confidence import confidence
from logictrack_vllm.rewards.credit import as_written, credit_of, distrust
from logictrack_vllm.rewards.grounds import Grounded, likeness, overlap
from logictrack_vllm.rewards.needs import Line, Needs
from logictrack_vllm.rewards.scores import ChainScore, Credit, Rollout, StepScore
from logictrack_vllm.rewards.written import Written

_UNSOUND = (Credit.WRONG, Credit.UNREADABLE)
"""The solver may have used such a step, since it saw neither its sums nor its own words."""


@dataclass(frozen=True)
class _Paid:
    """The `ids` of the lines that the answer needs, and the steps in figures that it needs."""

    ids: frozenset[str]
    worked: Mapping[Span, Line]
    fault: str | None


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
        parts = zip(written.drafts, as_written(trace), grounds, strict=True)
        lines = [self._line(rollout, trace, *each) for each in parts]
        chain = ChainScore(answer=written.answer_span, outcome=outcome, trace=trace)
        if doubt := distrust(trace, rollout.gold):
            unjudged = (StepScore(e.span, Credit.UNJUDGED, None, None, e.id) for e in lines)
            return replace(chain, steps=tuple(unjudged), fault=doubt, hopeless=not may_earn)
        needs = Needs(lines, trace, may_earn=may_earn, pays_assumptions=self.assumed > 0)
        proof = needs.proof()
        worked = needs.worked(proof)
        if worked:
            proof = (proof or needs.around(worked)).union(e.id for e in worked if e.id)
        needed = proof or (needs.cited() if rollout.tokens else proof)
        fault = None if worked else needs.fault(needed)
        paid = _Paid(needed, {each.span: each for each in worked}, fault)
        steps = [self._score(rollout, trace, line, paid) for line in lines]
        steps += [StepScore(span, Credit.UNREADABLE) for span in written.strays]
        return replace(
            chain,
            steps=tuple(sorted(steps, key=lambda step: step.span)),
            proof=proof - {each.id for each in steps if each.credit in _UNSOUND},
            fault=fault,
            provoked=bool(fault) and _is_hard(lines, trace),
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

    def _score(self, rollout: Rollout, trace: Trace, line: Line, paid: _Paid) -> StepScore:
        """A real id is free to cite, so premises earn only in a step whose logic earns."""
        unpaid = StepScore(line.span, line.credit, id=line.id, explained=line.grounds.explained)
        if line.span in paid.worked:
            is_checked = line.step.status.proved or line.step.status is StepStatus.REDUNDANT
            labels = {each.grounds.draft.label for each in paid.worked.values()}
            cited = line.step.cited
            share = fmean([name in paid.ids or name in labels for name in cited] or [0])
            premise, explained = line.grounds.validity(share), unpaid.explained or not is_checked
            return StepScore(line.span, Credit.PROVED, premise, 1.0, line.id, explained)
        if line.credit is Credit.UNJUDGED and paid.fault:
            return replace(unpaid, premise=None, logic=None)
        if not line.logic:
            return unpaid
        if not isinstance(line.step, Step) or line.id not in paid.ids:
            return replace(unpaid, credit=Credit.IDLE)
        assumed = likeness((a.text for a in line.step.assumptions), rollout.problem, self.embedder)
        sums = {each.id: each.step.cited for each in paid.worked.values()}
        premise = line.grounds.validity(overlap(line.step, trace, sums), assumed)
        return replace(unpaid, premise=premise, logic=line.logic)


def _is_hard(lines: Sequence[Line], trace: Trace) -> bool:
    """Whether a step of its own could not be read or decided, though the problem could."""
    ours = (each.step for each in lines if each.credit is Credit.UNJUDGED)
    failed = (StepStatus.UNDECIDED, StepStatus.UNTRANSLATABLE)
    return bool(trace.solver_answer or trace.budget) and any(
        step.status in failed or "cut off" in str(step.reason) for step in ours
    )
