"""From a chain's trace to its LogicScore, as the LogicReward paper defines it.

It departs from the paper where a policy could otherwise earn without reasoning: a valid step earns
only if the answer's proof needs it, premises earn only in a step whose logic does, and the outcome
only beside such a step.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.audit.ledger import Ledger, lines_of, name_gap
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
from logictrack_vllm.reading.problem import ReadBy
from logictrack_vllm.rewards.grounds import Grounded, likeness, overlap, same_words
from logictrack_vllm.rewards.scores import (
    ChainScore,
    Credit,
    Rollout,
    StepScore,
    confidence,
    disproved,
)
from logictrack_vllm.rewards.working import Working, leading_to
from logictrack_vllm.rewards.written import Outline

_UNSOUND = (Credit.WRONG, Credit.UNREADABLE)
"""The solver may have used such a step, since it saw neither its sums nor its own words."""


def as_written(trace: Trace) -> list[Step | Rejected]:
    """The steps of a finished chain's trace, with the dropped ones back in their places."""
    placed: list[tuple[int, Step | Rejected]] = [(each.position, each) for each in trace.rejected]
    return [step for _, step in sorted([*placed, *enumerate(trace.steps, 1)], key=lambda p: p[0])]


def untranslated(trace: Trace) -> str | None:
    """What of the problem itself the solver cannot see."""
    goals = [*filter(None, (trace.claim, trace.quantity)), *trace.options]
    if not goals:
        return "an open question has no proof that a step could serve"
    unseen = any(goal.formula is None for goal in goals)
    return name_gap(trace.premises) or ("the question could not be translated" if unseen else None)


def credit_of(step: Step | Rejected, grounds: Grounded, trace: Trace, gold: str | None) -> Credit:
    """For the step alone, before it is known whether the proof needs it."""
    if step.status is StepStatus.ERROR:
        return Credit.UNJUDGED
    if grounds.working and not grounds.working.is_right:
        return Credit.WRONG
    if isinstance(step, Rejected) or _restates(step, trace):
        return Credit.RESTATED
    if grounds.presumes:
        return Credit.PRESUMED
    if step.status.proved and is_guessed(step, trace):
        return Credit.UNREADABLE
    if step.status is StepStatus.CONDITIONAL and not step.open and _needs_all(step, grounds):
        return Credit.ASSUMED
    if grounds.draft.assumptions and step.status is not StepStatus.UNDECIDED:
        return Credit.PRESUMED
    match step.status:
        case StepStatus.VERIFIED:
            return Credit.PROVED
        case StepStatus.UNTRANSLATABLE if not untranslated(trace):
            return Credit.UNREADABLE
        case StepStatus.UNSUPPORTED | StepStatus.CONTRADICTED | StepStatus.LEAP:
            return Credit.WRONG
    return _doubtful_open(step, trace, gold) if step.open else Credit.UNJUDGED


def is_guessed(step: Step | Rejected, trace: Trace) -> bool:
    """Read by a model that is not known to be reliable. A policy could learn what that mends."""
    if isinstance(step, Rejected) or step.read_by is not ReadBy.MODEL:
        return False
    ledger = Ledger.of(trace)
    return not (
        ledger.is_calibrated_for_steps
        or any(same_words(step.text, e.text) for e in ledger.statements)
    )


def distrust(trace: Trace, gold: str | None) -> str | None:
    """Why nothing may be paid on this reading of the problem."""
    # Steps can use up the time in which the solver would have answered.
    found = trace.solver_answer or (trace.answer if trace.closure else None)
    if found and trace.second_opinion not in (None, found):
        return "the problem may have been misread: the second opinion is not the solver's answer"
    ledger = Ledger.of(trace)
    # Rows are read as puzzles by default, so a label outranks the grammar's literal reading.
    is_literal = any(e.read_by is ReadBy.GRAMMAR for e in ledger.statements)
    if found is None or (ledger.is_exact and (not is_literal or untranslated(trace))):
        return None
    if gold not in (None, found):
        return "the problem may have been misread: the gold answer is not the solver's"
    if ledger.is_read_by_model and not (gold or trace.second_opinion):
        return "a model read the problem, and neither a second opinion nor a label bears it out"
    return None


def _doubtful_open(step: Step, trace: Trace, gold: str | None) -> Credit:
    """A mistranslation may be all that leaves it open. The label may settle that doubt."""
    if step.formula and not step.settles and not trace.states_answer(step):
        return Credit.IDLE
    if step.status.proved and step.settles == gold:
        return Credit.PROVED
    return Credit.UNJUDGED if gold in (None, Label.UNKNOWN) else Credit.WRONG


def _needs_all(step: Step, grounds: Grounded) -> bool:
    return set(grounds.draft.assumptions) <= {each.text for each in step.assumptions}


def _restates(step: Step, trace: Trace) -> bool:
    """What the audit lets by: known lines joined by "and", and a premise that has no formula."""
    if step.settles or step.open:
        return False
    if step.formula is None:
        return any(same_words(step.text, each.text) for each in trace.premises)
    lines = lines_of((*trace.premises, *trace.steps))
    used = {part for name in step.uses if name in lines for part in members(lines[name], AND)}
    is_option = any(option.formula == step.formula for option in trace.options)
    return step.status.proved and not is_option and set(members(step.formula, AND)) == used


@dataclass(frozen=True)
class Judged:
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
        self, lines: Sequence[Judged], trace: Trace, *, may_earn: bool, pays_assumptions: bool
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

    def worked(self, proof: frozenset[str]) -> list[Judged]:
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

    def around(self, worked: Sequence[Judged]) -> frozenset[str]:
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

    def _working(self, line: Judged) -> Working | None:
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

    def _unjudged(self, lines: Sequence[Judged]) -> str | None:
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

    def _among(self, ids: Sequence[str]) -> list[Judged]:
        return [self._lines[name] for name in ids if name in self._lines]


def _goal(trace: Trace) -> Formula | None:
    chosen = next((each for each in trace.options if each.id == trace.answer), None)
    chosen = trace.claim or trace.quantity or chosen
    return chosen.formula if chosen else None


@dataclass(frozen=True)
class _Paid:
    """The `ids` of the lines that the answer needs, and the steps in figures that it needs."""

    ids: frozenset[str]
    worked: Mapping[Span, Judged]
    fault: str | None


@dataclass(frozen=True)
class Scoring:
    """`assumed` is the logic validity of a step that rests on accepted premises."""

    assumed: float
    embedder: str

    def chain(
        self, rollout: Rollout, written: Outline, grounds: Sequence[Grounded], trace: Trace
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
    ) -> Judged:
        credit = credit_of(step, grounds, trace, rollout.gold)
        logic = {Credit.PROVED: 1.0, Credit.ASSUMED: self.assumed}.get(credit, 0.0)
        unseen = credit in (Credit.UNREADABLE, Credit.UNJUDGED)
        guessable = unseen and step.status is not StepStatus.ERROR and not grounds.draft.assumptions
        if guessable and (sure := confidence(rollout, span, step.text)) is not None:
            credit, logic = Credit.CONFIDENCE, sure
        return Judged(span, step, grounds, credit, logic)

    def _score(self, rollout: Rollout, trace: Trace, line: Judged, paid: _Paid) -> StepScore:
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


def _is_hard(lines: Sequence[Judged], trace: Trace) -> bool:
    """Whether a step of its own could not be read or decided, though the problem could."""
    ours = (each.step for each in lines if each.credit is Credit.UNJUDGED)
    failed = (StepStatus.UNDECIDED, StepStatus.UNTRANSLATABLE)
    return bool(trace.solver_answer or trace.budget) and any(
        step.status in failed or "cut off" in str(step.reason) for step in ours
    )
