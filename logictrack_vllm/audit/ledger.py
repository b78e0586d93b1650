"""The ledger: a translated problem and the steps taken on it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from logictrack_vllm.audit.trace import Given, Label, Sentence, Step, StepStatus
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.reading.problem import Problem, Statement, option_id, premise_id

Lines = dict[str, Formula]


@dataclass(frozen=True)
class Ledger:
    """`obstacle` says why nothing can be proved from the premises, such as their `clash`."""

    premises: tuple[Given, ...]
    claim: Given | None = None
    options: tuple[Given, ...] = ()
    doubts: tuple[str, ...] = ()
    similar_symbols: tuple[tuple[str, str], ...] = ()
    clash: tuple[str, ...] = ()
    obstacle: str | None = None
    steps: tuple[Step, ...] = ()

    @classmethod
    def untranslated(cls, problem: Problem, obstacle: str | None = None) -> "Ledger":
        def given(name: str | None, statement: Statement) -> Given:
            return Given(id=name, text=statement.text, typed=statement.typed, reason=obstacle)

        return cls(
            premises=tuple(given(premise_id(i), each) for i, each in enumerate(problem.premises)),
            claim=given(None, problem.claim) if problem.claim else None,
            options=tuple(given(option_id(i), each) for i, each in enumerate(problem.options)),
            doubts=problem.doubts,
            obstacle=obstacle,
        )

    async def checked(self, pool: SolverPool) -> "Ledger":
        """This ledger, with an obstacle unless its premises were shown to be consistent."""
        try:
            outcome = await pool.check(self.given, scenario=False)
        except SolverError as error:
            outcome = Undecided(str(error))
        match outcome:
            case Unsatisfiable(core=core):
                obstacle = f"the premises contradict each other ({', '.join(core)})"
                return replace(self, clash=core, obstacle=obstacle)
            case Undecided(reason=reason):
                return replace(self, obstacle=f"the premises may not be consistent: {reason}")
        return self

    def add(self, step: Step) -> "Ledger":
        return replace(self, steps=(*self.steps, step))

    @property
    def next_id(self) -> str:
        return f"S{len(self.steps) + 1}"

    @property
    def given(self) -> Lines:
        return lines_of(self.premises)

    @property
    def trusted(self) -> Lines:
        """The premises and what was verified from them."""
        return self.given | lines_of(self._conclusions(StepStatus.VERIFIED))

    @property
    def conditional(self) -> Lines:
        """Conclusions that rest on assumptions."""
        return lines_of(self._conclusions(StepStatus.CONDITIONAL))

    @property
    def assumed(self) -> Lines:
        steps = self._conclusions(StepStatus.CONDITIONAL)
        return lines_of(assumption for step in steps for assumption in step.assumptions)

    @property
    def gap(self) -> str | None:
        """Names the premises that have no formula. Any of them may be the exception."""
        return name_gap(self.premises)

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


def name_gap(sentences: Iterable[Sentence]) -> str | None:
    ids = [str(each.id) for each in sentences if each.formula is None]
    return f"{', '.join(ids)} could not be translated" if ids else None
