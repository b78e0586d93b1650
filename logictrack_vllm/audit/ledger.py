"""The ledger: a translated problem and the steps taken on it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace

from logictrack_vllm.audit.trace import Given, Label, Sentence, Step, StepStatus, Trace
from logictrack_vllm.english.phrasebook import Phrasebook
from logictrack_vllm.logic.decision import Decision, Outcomes, Prover, Remembering, decide
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import (
    Satisfiable,
    SolverError,
    SolverPool,
    Undecided,
    Unsatisfiable,
)
from logictrack_vllm.logic.relevance import are_separable
from logictrack_vllm.reading.calibration import Calibration
from logictrack_vllm.reading.problem import (
    NOT_NEEDED,
    Policy,
    Problem,
    ReadBy,
    SetAside,
    Statement,
    option_id,
    premise_id,
)

Lines = dict[str, Formula]


@dataclass(frozen=True)
class Ledger:
    """`obstacle` says why nothing can be proved from the premises, such as their `clash`.

    A `fault` says how a model failed, where that is why a sentence is unread. The `phrasebook`
    has what a step may say, if all was read. `missing` asks for the facts that would settle it.
    """

    premises: tuple[Given, ...]
    claim: Given | None = None
    options: tuple[Given, ...] = ()
    doubts: tuple[str, ...] = ()
    quantity: Given | None = None
    set_aside: tuple[SetAside, ...] = ()
    literal: bool = False
    fault: str | None = None
    second_opinion: str | None = None
    calibration: Calibration | None = None
    clash: tuple[str, ...] = ()
    obstacle: str | None = None
    missing: tuple[str, ...] = ()
    missing_for: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    policy: Policy | None = field(default=None, compare=False)
    phrasebook: Phrasebook | None = field(default=None, compare=False)
    outcomes: Outcomes = field(default_factory=Outcomes, compare=False, repr=False)
    """Shared by the ledgers that grow from this one, and so by no other request."""

    def __hash__(self) -> int:
        """Without the premises, which are many, and the same all through a search."""
        return hash((self.claim, self.steps))

    @classmethod
    def read(cls, problem: Problem) -> "Ledger":
        return cls(
            premises=tuple(_given(premise_id(i), each) for i, each in enumerate(problem.premises)),
            claim=_given(None, problem.claim) if problem.claim else None,
            options=tuple(_given(option_id(i), each) for i, each in enumerate(problem.options)),
            doubts=problem.doubts,
            quantity=_given(None, problem.quantity) if problem.quantity else None,
            set_aside=problem.set_aside,
            policy=problem.policy,
        )

    @classmethod
    def untranslated(cls, problem: Problem, obstacle: str | None = None) -> "Ledger":
        bare = (Statement(e.text, typed=e.typed, reason=obstacle) for e in problem.statements)
        return replace(cls.read(problem.restated(bare)), obstacle=obstacle)

    @classmethod
    def of(cls, trace: Trace) -> "Ledger":
        """As it stood before the first step. Version 1 took every formula at its word."""
        shared = {each.name for each in fields(cls)} - {"steps", "clash"}
        parts = {name: value for name, value in trace if name in shared}
        return cls(**parts, literal=trace.version == 1 or trace.reading == "literal")

    def as_problem(self, question: str | None) -> Problem:
        """As the reasoner is shown it."""

        def plain(given: Given) -> Statement:
            return Statement(given.text)

        return Problem(
            premises=tuple(map(plain, self.premises)),
            claim=plain(self.claim) if self.claim else None,
            options=tuple(map(plain, self.options)),
            question=question,
            quantity=plain(self.quantity) if self.quantity else None,
        )

    async def checked(self, pool: SolverPool) -> "Ledger":
        """This ledger, with an obstacle unless its premises were shown to be consistent."""
        try:
            outcome = await self.solver(pool).check(self.given, scenario=False)
        except SolverError as error:
            outcome = Undecided(str(error))
        match outcome:
            case Unsatisfiable(core=core):
                obstacle = f"the premises contradict each other ({', '.join(core)})"
                if not self.is_exact:
                    texts = (f'"{each.text}"' for each in self.premises if each.id in core)
                    obstacle += f", as they were read: {' '.join(texts)} Say which of them holds"
                return replace(self, clash=core, obstacle=obstacle)
            case Undecided(reason=reason):
                return replace(self, obstacle=f"the premises may not be consistent: {reason}")
        return self

    def solver(self, pool: SolverPool) -> Prover:
        return Remembering(pool, self.outcomes)

    async def is_consistent_beside(self, pool: SolverPool, formula: Formula) -> bool:
        """Whether the premises' one check speaks for any trusted lines beside the formula."""
        given = self.given
        steps = lines_of(self._conclusions(StepStatus.VERIFIED))
        if self.obstacle or not are_separable([*given.values(), *steps.values(), formula]):
            return False
        return isinstance(await self.solver(pool).check(given, scenario=False), Satisfiable)

    async def decide(
        self, pool: SolverPool, lines: Lines, formula: Formula, *, scenarios: bool = True
    ) -> Decision:
        """What `lines`, each a premise or a verified step, say about the formula."""
        known = await self.is_consistent_beside(pool, formula)
        return await decide(
            self.solver(pool), lines, formula, scenarios=scenarios, consistent=known
        )

    def add(self, step: Step) -> "Ledger":
        return replace(self, steps=(*self.steps, step))

    @property
    def next_id(self) -> str:
        return f"S{len(self.steps) + 1}"

    @property
    def given(self) -> Lines:
        return lines_of(self.premises)

    @property
    def stated(self) -> Lines:
        """The premises, without those that the reader assumed."""
        return lines_of(each for each in self.premises if not each.assumed)

    @property
    def trusted(self) -> Lines:
        """What is stated, and what was verified from it."""
        return self.stated | lines_of(self._conclusions(StepStatus.VERIFIED))

    @property
    def conditional(self) -> Lines:
        """The reader's assumptions, and the conclusions that rest on any assumption."""
        assumed = (each for each in self.premises if each.assumed)
        return lines_of((*assumed, *self._conclusions(StepStatus.CONDITIONAL)))

    @property
    def assumed(self) -> Lines:
        steps = self._conclusions(StepStatus.CONDITIONAL)
        return lines_of(assumption for step in steps for assumption in step.assumptions)

    @property
    def gap(self) -> str | None:
        """Names the premises that have no formula. Any of them may be the exception."""
        return name_gap(self.premises)

    @property
    def is_read_by_model(self) -> bool:
        """Setting a sentence aside is a reading of it too."""
        by_model = any(each.read_by is ReadBy.MODEL for each in self.statements)
        return by_model or any(each.reason == NOT_NEEDED for each in self.set_aside)

    @property
    def is_calibrated(self) -> bool:
        return self.calibration is not None and self.calibration.passed

    @property
    def doubt_about_steps(self) -> str | None:
        """Why the model's reading of a step cannot be trusted. The base model reads those."""
        record = self.calibration
        if record is None or not record.passed or record.adapter_only:
            return "is not calibrated. Run `logictrack calibrate` on it"
        if record.narrow:
            return "passed its calibration too narrowly for that. Serve a stronger one"
        return None

    @property
    def is_calibrated_for_steps(self) -> bool:
        return self.doubt_about_steps is None

    @property
    def is_exact(self) -> bool:
        """Whether the formulas are the problem, by the word of whoever gave or asked it."""
        given = all(each.reviewed or each.read_by is ReadBy.CLIENT for each in self.statements)
        return not self.is_read_by_model and (self.literal or given)

    @property
    def statements(self) -> list[Given]:
        return [*self.premises, *self.options, *filter(None, (self.claim, self.quantity))]

    def proof_of(self, answer: str) -> Step | None:
        """The step that amounts to this answer, a verified one if there is any."""
        proofs = [step for step in self.steps if step.settles == answer]
        return min(proofs, key=lambda step: step.status is not StepStatus.VERIFIED, default=None)

    @property
    def settled(self) -> bool:
        return any(self.proof_of(label) for label in Label)

    def _conclusions(self, status: StepStatus) -> list[Step]:
        return [step for step in self.steps if step.status is status and not step.open]


def lines_of(sentences: Iterable[Sentence]) -> Lines:
    return {each.id: each.formula for each in sentences if each.id and each.formula}


def unread(sentences: Iterable[Given]) -> list[Given]:
    """One that has `read_by` and no formula was read, and found to add nothing."""
    return [each for each in sentences if each.formula is None and each.read_by is None]


def name_gap(sentences: Iterable[Given]) -> str | None:
    ids = [str(each.id) for each in unread(sentences)]
    return f"{', '.join(ids)} could not be translated" if ids else None


def _given(name: str | None, statement: Statement) -> Given:
    return Given(
        id=name,
        text=statement.text,
        formula=statement.formula,
        reason=statement.reason,
        reviewed=statement.read_by is ReadBy.REVIEW,
        typed=statement.typed,
        read_by=statement.read_by,
        source=None if statement.assumed else statement.typed or statement.text,
        section=statement.section,
    )
