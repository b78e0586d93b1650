"""Which steps the answer needs, and whether a failure of ours may have hidden any."""

from collections.abc import Sequence
from dataclasses import dataclass

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.ledger import Ledger, lines_of
from logictrack_vllm.audit.trace import Label, Rejected, Status, Step, StepStatus, Trace, closure
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Formula,
    Not,
    Number,
    Quantified,
    Relation,
    fixed_value,
    predicates,
    walk,
)
from logictrack_vllm.logic.parser import parse_term
from logictrack_vllm.logic.shape import AND, members
from logictrack_vllm.logic.text import term_text
from logictrack_vllm.rewards.credit import is_guessed, untranslated
from logictrack_vllm.rewards.grounds import Grounded
from logictrack_vllm.rewards.scores import Credit, disproved
from logictrack_vllm.rewards.working import Working, leading_to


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
        self._all = lines
        self._trace = trace
        asked = trace.quantity and trace.quantity.formula
        self._sought = asked.left if isinstance(asked, Comparison) else None
        self._pays_assumptions = pays_assumptions
        self._goal = _goal(trace)
        refuted = disproved(trace) if pays_assumptions else trace.answer_status is Status.REFUTED
        possible = may_earn and not refuted
        self._is_unsolved = may_earn and self._sought is not None and not trace.solver_answer
        self._ends = [step for step in trace.steps if possible and self._may_end(step)]

    def proof(self) -> frozenset[str]:
        """The closure, if it is a proof. A step that has none could cite any padding into it."""
        ids = self._trace.closure or self._within_last()
        lines = self._among(ids)
        ends = bool(lines) and not is_guessed(lines[-1].step, self._trace)
        ends = ends and lines[-1].credit is not Credit.WRONG
        proved = ends and all(line.step.status.proved for line in lines)
        return self._paid(ids) if proved else frozenset()

    def worked(self, proof: frozenset[str]) -> list[Line]:
        """The steps in figures that the `proof` cites, or that reach an amount which is right."""
        trace = self._trace
        steps = {n: each for n, line in enumerate(self._all) if (each := self._working(line))}
        is_solved = bool(trace.quantity) and trace.answer == trace.solver_answer
        is_solved &= trace.answer not in (None, Label.UNKNOWN)
        if not (steps and (proof or is_solved)):
            return []
        used = proof or set(trace.solver_uses)
        behind = {name for line in self._among(sorted(proof)) for name in line.step.cited}
        premises = [
            (f"{each.text} {each.source}", each.formula)
            for each in Ledger.of(trace).statements
            if each.formula and (each.id in used or each.id in (None, trace.answer))
        ]
        answer = fixed_value(parse_term(str(trace.answer))) if is_solved and not proof else None
        # A step of the proof that writes a sum takes its numbers from earlier ones.
        cited = [n for n in steps if self._all[n].id in behind | proof]
        found = leading_to(steps, premises, answer, cited)
        return [self._all[n] for n in sorted(found) if self._all[n].id not in proof]

    def around(self, worked: Sequence[Line]) -> frozenset[str]:
        """What an amount rests on that no verified step states: premises, and cited facts."""
        uses = self._trace.solver_uses
        lines = lines_of(self._trace.premises)
        ruled = {name for use in uses if use in lines for name in predicates(lines[use])}
        facts = (
            line
            for line in self._among([name for each in worked for name in each.step.cited])
            if (formula := line.step.formula)
            and isinstance(formula.body if isinstance(formula, Not) else formula, Atom)
            and predicates(formula) <= ruled
        )
        proved = (e.step for e in (*worked, *facts) if e.credit is Credit.PROVED)
        behind = (name for step in proved if isinstance(step, Step) for name in self._behind(step))
        return frozenset((*uses, *behind))

    def cited(self) -> frozenset[str]:
        """The last step and its grounds, where they stand in for a proof that we cannot see."""
        if not self._ends or self._ends[-1] is not self._trace.steps[-1]:
            return frozenset()
        ids = self._behind(self._ends[-1])
        guessed = any(line.credit is Credit.CONFIDENCE for line in self._among(ids))
        return self._paid(ids) if guessed or self._goal is None else frozenset()

    def fault(self, needed: frozenset[str]) -> str | None:
        """Our failure, if the score could have been another without it."""
        if not needed and self._is_unsolved:
            return self._trace.reason
        if not needed:
            return next(filter(None, map(self._hidden_proof, self._ends)), None)
        lines = self._among(sorted(needed))
        cited = self._among([name for line in lines for name in line.step.cited])
        return self._unjudged([*lines, *(line for line in cited if not line.step.open)])

    def _within_last(self) -> tuple[str, ...]:
        """The closure of a step that has the answer as one side of an "and"."""
        trace = self._trace
        for step in reversed(trace.steps):
            parts = members(step.formula, AND) if step.formula and not step.open else []
            alone = (step.model_copy(update={"formula": part}) for part in parts)
            if step.status.proved and any(map(trace.states_answer, alone)):
                return self._behind(step)
        return ()

    def _working(self, line: Line) -> Working | None:
        """A right sum that the solver has nothing against, or an amount that the solver proved."""
        step, work = line.step, line.grounds.working
        if line.grounds.presumes or line.grounds.draft.assumptions or step.open:
            return None
        if work:
            # Read word for word, a label such as "muffins left" is a symbol that no premise has.
            stands = work.is_right and step.status is not StepStatus.CONTRADICTED
            return work if stands and (work.is_plain or line.credit is Credit.PROVED) else None
        match step.formula:
            case Comparison(Relation.EQUAL, term, Number(value) as number):
                is_answer = term_text(number) == self._trace.answer
                # To the solver, `total = 75` only repeats `total = 40 + 35`.
                repeats = is_answer and step.status is StepStatus.REDUNDANT
                if (term == self._sought) == is_answer and (
                    line.credit is Credit.PROVED or repeats
                ):
                    return Working((), value)
        return None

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
    chosen = next((each for each in trace.options if each.id == trace.answer), None)
    chosen = trace.claim or trace.quantity or chosen
    return chosen.formula if chosen else None
