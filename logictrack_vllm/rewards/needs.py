"""Which steps the answer needs, and whether a failure of ours may have hidden any."""

from collections.abc import Sequence
from dataclasses import dataclass

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.closure import closure
from logictrack_vllm.audit.trace import Label, Rejected, Status, Step, StepStatus, Trace
from logictrack_vllm.logic.formula import Compound, Formula, Quantified, predicates, walk
from logictrack_vllm.rewards.credit import untranslated
from logictrack_vllm.rewards.grounds import Grounded
from logictrack_vllm.rewards.scores import Credit, disproved


@dataclass(frozen=True)
class Line:
    """A step, and what it earns if the answer needs it."""

    span: Span
    step: Step | Rejected
    grounds: Grounded
    credit: Credit
    logic: float

    @property
    def id(self) -> str | None:
        return self.step.id if isinstance(self.step, Step) else None


class Needs:
    """`may_earn` is False where the text and the label rule out a proof."""

    def __init__(
        self, lines: Sequence[Line], trace: Trace, *, may_earn: bool, pays_assumptions: bool
    ) -> None:
        self._lines = {line.id: line for line in lines if line.id}
        self._trace = trace
        self._pays_assumptions = pays_assumptions
        self._goal = _goal(trace)
        refuted = disproved(trace) if pays_assumptions else trace.answer_status is Status.REFUTED
        possible = may_earn and not refuted
        self._ends = [step for step in trace.steps if possible and self._may_end(step)]

    def proof(self) -> frozenset[str]:
        """The closure, if it is a proof. A step that has none could cite any padding into it."""
        ids = self._trace.closure
        proved = all(self._lines[name].step.status.proved for name in ids if name in self._lines)
        return self._paid(ids) if proved else frozenset()

    def cited(self) -> frozenset[str]:
        """The last step and its grounds, where they stand in for a proof that we cannot see."""
        if not self._ends or self._ends[-1] is not self._trace.steps[-1]:
            return frozenset()
        ids = self._behind(self._ends[-1])
        guessed = any(line.credit is Credit.CONFIDENCE for line in self._among(ids))
        return self._paid(ids) if guessed or self._goal is None else frozenset()

    def fault(self, needed: frozenset[str]) -> str | None:
        """Our failure, if the score could have been another without it."""
        if not needed:
            return next(filter(None, map(self._hidden_proof, self._ends)), None)
        lines = self._among(sorted(needed))
        cited = self._among([name for line in lines for name in line.step.cited])
        return self._unjudged([*lines, *(line for line in cited if not line.step.open)])

    def _hidden_proof(self, end: Step) -> str | None:
        (line,) = self._among([str(end.id)])
        if line.credit is Credit.UNJUDGED:
            return self._unjudged([line])
        if line.credit is not Credit.WRONG:
            may_count = line.logic or line.credit is Credit.IDLE
            return untranslated(self._trace) if may_count and self._goal is None else None
        # An earlier step that we lost might have closed the gap.
        unsupported = end.status is StepStatus.UNSUPPORTED and self._pays_assumptions
        if end.status is StepStatus.LEAP or unsupported:
            return self._unjudged([x for x in self._among(self._behind(end)) if not x.step.open])
        return None

    def _may_end(self, step: Step) -> bool:
        """Whether it states the answer, or might if we could see it and the question whole."""
        if step.open != (self._trace.answer == Label.UNKNOWN):
            return False
        if step.formula is None or self._goal is None or self._trace.states_answer(step):
            return True
        # Only a proved step has been tested for saying the same in another form.
        compound = any(isinstance(node, Compound | Quantified) for node in walk(self._goal))
        alike = compound and predicates(step.formula) == predicates(self._goal)
        return alike and not step.status.proved

    def _unjudged(self, lines: Sequence[Line]) -> str | None:
        for line in lines:
            payable = self._pays_assumptions or not line.grounds.draft.assumptions
            if line.credit is Credit.UNJUDGED and payable:
                return line.step.reason or f"a step is {line.step.status}"
        return None

    def _paid(self, ids: Sequence[str]) -> frozenset[str]:
        """An answer that leans on an assumption which earns nothing has no proof to pay for."""
        leaning = (x for x in self._among(ids) if x.credit in (Credit.ASSUMED, Credit.PRESUMED))
        return frozenset(ids if all(line.logic for line in leaning) else ())

    def _behind(self, step: Step) -> tuple[str, ...]:
        return closure(step.id, {str(each.id): each.grounds for each in self._trace.steps})

    def _among(self, ids: Sequence[str]) -> list[Line]:
        return [self._lines[name] for name in ids if name in self._lines]


def _goal(trace: Trace) -> Formula | None:
    chosen = trace.claim or next((each for each in trace.options if each.id == trace.answer), None)
    return chosen.formula if chosen else None
