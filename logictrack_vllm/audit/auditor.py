"""Method `ledger`: translate the premises once, then each conclusion, and ask the solver."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from logictrack_vllm.audit import judge
from logictrack_vllm.audit.answers import Ruling, check_answer
from logictrack_vllm.audit.ledger import Ledger, lines_of
from logictrack_vllm.audit.model import Model, ModelError
from logictrack_vllm.audit.problem import Problem, Statement, option_id, premise_id
from logictrack_vllm.audit.reward import reward
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Given, Sentence, Step, StepStatus
from logictrack_vllm.audit.translation.translator import Glossary, Translation, Translator
from logictrack_vllm.audit.verdicts import Verdict, check_assuming, check_conclusion, check_open
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.settings import Settings


@dataclass(frozen=True)
class Tools:
    pool: SolverPool
    translator: Translator
    judge: Model
    settings: Settings


async def open_ledger(problem: Problem, tools: Tools) -> tuple[Ledger, Glossary]:
    """Translates the premises, blind to the question, and then the claim or the options."""
    premises, glossary = await tools.translator.premises(problem.premises)
    goals = []
    for statement in problem.goals:
        goal, glossary = await tools.translator.sentence(statement, glossary)
        goals.append(goal)
    ledger = _ledger(problem, premises, goals)
    ledger = replace(ledger, similar_symbols=tuple(glossary.near_duplicates()))
    return await ledger.checked(tools.pool), glossary


def untranslated_ledger(problem: Problem, reason: str) -> Ledger:
    def failed(statements: Sequence[Statement]) -> list[Translation]:
        return [Translation(each.text, None, reason=reason) for each in statements]

    ledger = _ledger(problem, failed(problem.premises), failed(problem.goals))
    return replace(ledger, obstacle=reason)


class Auditor:
    """Checks the steps of one answer. A sentence is translated once, however often it returns."""

    def __init__(self, tools: Tools, glossary: Glossary) -> None:
        self._tools = tools
        self._glossary = glossary
        self._rulings: dict[tuple[Ledger, str | None], Ruling] = {}

    async def step(self, ledger: Ledger, draft: Draft) -> Step:
        step = Step(
            id=ledger.next_id,
            text=draft.text,
            status=StepStatus.UNDECIDED,
            open=draft.open,
            cited=draft.cited,
            assumptions=_numbered(ledger.next_id, (Sentence(text=t) for t in draft.assumptions)),
        )
        try:
            step, verdict = await self._check(ledger, step)
        except SolverError as error:
            verdict = Verdict(StepStatus.ERROR, f"the solver failed: {error}")
        if not verdict.status.proved and _said_before(ledger, step):
            verdict = Verdict(StepStatus.REDUNDANT, "it was said before")
        return self._marked(step, verdict)

    async def answer(self, ledger: Ledger, answer: str | None) -> Ruling:
        if (ledger, answer) not in self._rulings:
            self._rulings[ledger, answer] = await check_answer(self._tools.pool, ledger, answer)
        return self._rulings[ledger, answer]

    async def _check(self, ledger: Ledger, step: Step) -> tuple[Step, Verdict]:
        """The step with its formulas, and the verdict on it."""
        if ledger.obstacle:
            return step, Verdict(StepStatus.UNDECIDED, ledger.obstacle)
        conclusion = await self._translate(step.text)
        if conclusion.formula is None:
            return step, _failure(conclusion)
        step = step.model_copy(update={"formula": conclusion.formula})
        if step.open:
            return step, await check_open(self._tools.pool, ledger, conclusion.formula)
        verdict = await check_conclusion(self._tools.pool, ledger, conclusion.formula, step.cited)
        if step.assumptions and verdict.status in (StepStatus.UNSUPPORTED, StepStatus.UNDECIDED):
            step, assuming = await self._check_assuming(ledger, step, conclusion.formula)
            # An undecided step may not need its assumptions, so bad ones do not make it wrong.
            if assuming.status.proved or verdict.status is StepStatus.UNSUPPORTED:
                return step, assuming
        return step, verdict

    async def _check_assuming(
        self, ledger: Ledger, step: Step, formula: Formula
    ) -> tuple[Step, Verdict]:
        assumptions = []
        for assumption in step.assumptions:
            translation = await self._translate(assumption.text)
            if translation.formula is None:
                return step, _failure(translation)
            assumptions.append(assumption.model_copy(update={"formula": translation.formula}))
        step = step.model_copy(update={"assumptions": tuple(assumptions)})
        assumed = lines_of(assumptions)
        verdict = await check_assuming(self._tools.pool, ledger, formula, step.cited, assumed)
        if verdict.status.proved:
            needed = [each.text for each in assumptions if each.id in verdict.uses]
            verdict = await self._objection(needed) or verdict
        return step, verdict

    async def _objection(self, assumptions: list[str]) -> Verdict | None:
        try:
            for text in assumptions:
                if not await judge.is_acceptable(self._tools.judge, text):
                    reason = f'the judge refused the assumption "{text}"'
                    return Verdict(StepStatus.UNSUPPORTED, reason, faithful=False)
        except ModelError as error:
            return Verdict(StepStatus.ERROR, f"the judge failed: {error}")
        return None

    async def _translate(self, text: str) -> Translation:
        translator = self._tools.translator
        translation, self._glossary = await translator.sentence(Statement(text), self._glossary)
        return translation

    def _marked(self, step: Step, verdict: Verdict) -> Step:
        """A proved step keeps the assumptions that its proof uses, and no others."""
        own = {each.id for each in step.assumptions}
        kept = [a for a in step.assumptions if a.id in verdict.uses or not verdict.status.proved]
        return step.model_copy(
            update={
                "status": verdict.status,
                "reason": verdict.reason,
                "uses": tuple(name for name in verdict.uses if name not in own),
                "assumptions": _numbered(step.id, kept),
                "reward": reward(verdict, self._tools.settings),
                "settles": verdict.settles,
                "example": verdict.example,
                "counterexample": verdict.counterexample,
            }
        )


def _numbered(step_id: str | None, assumptions: Iterable[Sentence]) -> tuple[Sentence, ...]:
    numbered = enumerate(assumptions, 1)
    return tuple(each.model_copy(update={"id": f"{step_id}.{n}"}) for n, each in numbered)


def _failure(translation: Translation) -> Verdict:
    status = StepStatus.ERROR if translation.fault else StepStatus.UNTRANSLATABLE
    return Verdict(status, translation.reason)


def _said_before(ledger: Ledger, step: Step) -> bool:
    """Catches the loops that the solver cannot: those over steps that it could not prove."""
    return any((each.text, each.open) == (step.text, step.open) for each in ledger.steps)


def _ledger(
    problem: Problem, premises: Sequence[Translation], goals: Sequence[Translation]
) -> Ledger:
    def given(name: str | None, statement: Statement, translation: Translation) -> Given:
        return Given(
            id=name,
            text=statement.text,
            typed=statement.typed,
            formula=translation.formula,
            reviewed=translation.reviewed,
            reason=translation.reason,
        )

    numbered = enumerate(zip(problem.premises, premises, strict=True))
    lettered = enumerate(zip(problem.options, goals, strict=False))
    return Ledger(
        premises=tuple(given(premise_id(i), *pair) for i, pair in numbered),
        claim=given(None, problem.claim, goals[0]) if problem.claim else None,
        options=tuple(given(option_id(i), *pair) for i, pair in lettered),
        doubts=problem.doubts,
    )
