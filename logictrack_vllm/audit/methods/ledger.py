"""Method `ledger`: the problem is read and answered a second way, then each step is checked."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from logictrack_vllm.audit import hints, judge
from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.answers import Ruling, check_answer, overall
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger, lines_of, unread
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.missing import missing
from logictrack_vllm.audit.steps import Answer, Draft, numbered
from logictrack_vllm.audit.trace import Label, Sentence, Status, Step, StepStatus
from logictrack_vllm.audit.trust import dispute, need_of_opinion, solve
from logictrack_vllm.audit.verdicts import (
    Verdict,
    check_assuming,
    check_conclusion,
    check_open,
    reward,
)
from logictrack_vllm.logic.formula import Formula, SortError
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.calibration import Calibration
from logictrack_vllm.reading.case import are_known, own_part, read_back
from logictrack_vllm.reading.conversation import current
from logictrack_vllm.reading.formulas import Formulas, Read
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.opinion import own_words, second_opinion
from logictrack_vllm.reading.problem import Policy, Problem
from logictrack_vllm.reading.reader import Reading, Unusable
from logictrack_vllm.reading.translator import OUTAGE, Models, Translation, Translator

_NOT_THE_POLICYS = "it follows from your own words, and is not what a rule of the policy decides"


async def open_ledger(tools: Tools, problem: Problem) -> tuple[Ledger, Translator]:
    problem = await current(tools.translator, problem)
    record = await tools.calibration() if tools.calibration else None
    is_reliable = record is not None and record.passed
    # No record covers the shorthand, so a model that has one does its own reading.
    trained = None if is_reliable else tools.trained
    models = Models(tools.translator, trained, tools.pool, tools.settings, tools.reader)
    formulas = Formulas(models, tools.caches, tools.cache_salt)
    plain = read = await formulas.plainly(problem)
    async with asyncio.TaskGroup() as group:
        early = None
        if not formulas.will_do(plain):
            # A text that goes to a model nearly always needs the opinion, so that starts now.
            early = group.create_task(_opinion(tools, problem))
            read = await formulas.by_model(problem, plain)
        ledger = await _ledger(tools, read, record)
        is_open_to_doubt = not ledger.is_exact and bool(read.problem.goals or ledger.quantity)
        needed = is_open_to_doubt and await _needs_opinion(tools, ledger)
        # A reliable model's dissent counts even against a reading that could stand alone.
        if needed or (is_open_to_doubt and is_reliable):
            opinion = await (early or _opinion(tools, problem))
            ledger = _with_opinion(ledger, opinion, needed=needed)
            # The grammar cannot see that other words mean the same, or make an exception.
            if needed and is_reliable and not early and await _is_disputed(tools, ledger):
                read = await formulas.by_model(problem, plain)
                ledger = _with_opinion(await _ledger(tools, read, record), opinion, needed=True)
        if early:
            early.cancel()
    if read.translator.is_whole and not await _is_steady(tools, formulas, problem, ledger):
        doubt = "another reading of the text gives another answer. Reword it more plainly"
        ledger = replace(ledger, doubts=(*ledger.doubts, doubt))
    if problem.policy:
        try:
            ledger = await _under_policy(tools, ledger, read.problem, problem.policy)
        except SolverError as error:
            ledger = replace(ledger, doubts=(*ledger.doubts, f"the solver failed: {error}"))
    return ledger, read.translator


async def _under_policy(tools: Tools, ledger: Ledger, read: Problem, policy: Policy) -> Ledger:
    """An answer has to be the policy's own. Where that has none yet, it asks for facts."""
    solution, case = await solve(tools.pool, ledger), own_part(read)
    if solution.answer == Label.UNKNOWN:
        topics = await missing(ledger.solver(tools.pool), ledger, policy)
        questions = tuple(map(read_back(case, policy).question, topics))
        waiting = tuple(dict.fromkeys(filter(None, topics.values())))
        return replace(ledger, missing=questions, missing_for=waiting)
    rules = {each.id for each in ledger.premises[: len(policy.premises)]}
    if solution.is_proof and (rules.isdisjoint(solution.uses) or not are_known(case.goals, policy)):
        return replace(ledger, doubts=(*ledger.doubts, _NOT_THE_POLICYS))
    return ledger


async def _ledger(tools: Tools, read: Read, record: Calibration | None) -> Ledger:
    ledger = Ledger.read(read.problem)
    is_read = (read.problem.goals or ledger.quantity) and not unread(ledger.statements)
    return await replace(
        ledger,
        literal=tools.settings.reading == "literal",
        fault=read.fault,
        calibration=record,
        phrasebook=read.translator.phrasebook if is_read else None,
    ).checked(tools.pool)


def _with_opinion(ledger: Ledger, opinion: str | None, *, needed: bool) -> Ledger:
    found = AnswerReader.of(ledger).final(opinion or "")
    outage = (OUTAGE,) if needed and opinion is None else ()
    # "Yes, unless she left" confirms nothing.
    value = found.answer.value if found and found.is_bare else None
    return replace(ledger, second_opinion=value, doubts=(*ledger.doubts, *outage))


async def _is_disputed(tools: Tools, ledger: Ledger) -> bool:
    with suppress(SolverError):
        return bool(dispute(ledger, await solve(tools.pool, ledger)))
    return False


async def _opinion(tools: Tools, problem: Problem) -> str | None:
    """None if the model is down, which says nothing of what it would have answered."""
    text = own_words(problem)
    key = text, tools.translator.version, tools.cache_salt
    ask = partial(second_opinion, tools.translator, text)
    try:
        # A host may send "Sorry, overloaded" as if it were a reply.
        return await tools.caches.opinions.get(key, ask, keep=AnswerReader().final)
    except ModelError as error:
        return "" if isinstance(error, CutOff) else None


async def _needs_opinion(tools: Tools, ledger: Ledger) -> bool:
    with suppress(SolverError):
        solution = await solve(tools.pool, ledger) if not ledger.is_read_by_model else None
        return solution is None or bool(await need_of_opinion(tools.pool, ledger, solution))
    return True


async def _is_steady(tools: Tools, formulas: Formulas, problem: Problem, ledger: Ledger) -> bool:
    """Under `--strict K`, whether K readings agree. Their symbols differ, so it goes by answers."""
    if tools.settings.strict == 1:
        return True
    try:
        first = await solve(tools.pool, ledger)
        for seed in range(1, tools.settings.strict):
            other = Ledger.read((await formulas.whole(problem, seed)).problem)
            if (await solve(tools.pool, await other.checked(tools.pool))).answer != first.answer:
                return False
    except (Unusable, ModelError, SolverError):
        return False
    return True


class LedgerAuditor:
    """It keeps nothing of a path, so all the paths of a request share it."""

    runs_ahead = True

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._translator: Translator | None = None
        self._rulings: dict[tuple[Ledger, str | None], Ruling] = {}

    async def open(self, problem: Problem) -> Ledger:
        ledger, self._translator = await open_ledger(self._tools, problem)
        return ledger

    async def reopen(self, problem: Problem, ledger: Ledger) -> Ledger:
        """In the place of `open`, for a problem that has been read and has had its opinion."""
        tools, known = self._tools, [each for each in problem.statements if each.formula]
        models = Models(tools.translator, None, tools.pool, tools.settings)
        reading = Reading.of(known) if ledger.is_read_by_model else None
        self._translator = Translator(problem, models, reading=reading)
        return await replace(ledger, phrasebook=self._translator.phrasebook).checked(tools.pool)

    @property
    def tools(self) -> Tools:
        return self._tools

    @property
    def translator(self) -> Translator | None:
        """None if time ran out before the problem was read."""
        return self._translator

    async def step(self, ledger: Ledger, draft: Draft, known: Translation | None = None) -> Step:
        """With a `known` translation, the draft's text is not read."""
        step = draft.as_step(ledger, StepStatus.UNDECIDED)
        try:
            step, verdict = await self._check(ledger, step, known)
            verdict = self._fair(ledger, verdict)
        except SortError as error:
            verdict = Verdict(StepStatus.UNTRANSLATABLE, f"its formula does not fit: {error}")
        except SolverError as error:
            verdict = Verdict(StepStatus.ERROR, f"the solver failed: {error}")
        if not verdict.status.proved and _said_before(ledger, step):
            verdict = Verdict(StepStatus.REDUNDANT, "it was said before")
        return self._marked(step, verdict)

    async def translation(self, text: str) -> Translation:
        assert self._translator, "the ledger is not open"
        return await self._translator.translate(text)

    async def assuming(self, ledger: Ledger, step: Step, premises: Iterable[Sentence]) -> Step:
        """A translated step, checked again with translated premises. The caller asks the judge."""
        formula = step.formula
        assert formula is not None
        bare = (Sentence(text=each.text, formula=each.formula) for each in premises)
        step = step.model_copy(update={"assumptions": numbered(step.id, bare)})
        pool, assumed = self._tools.pool, lines_of(step.assumptions)
        try:
            verdict = await check_assuming(pool, ledger, formula, step.cited, assumed)
            verdict = self._fair(ledger, verdict)
        except SolverError as error:
            verdict = Verdict(StepStatus.ERROR, f"the solver failed: {error}")
        return self._marked(step, verdict)

    def excuses(self, ledger: Ledger, step: Step) -> bool:
        # A translator that fails on the premises is the likelier culprit of failing on a step.
        lost = step.status is StepStatus.UNTRANSLATABLE and ledger.gap is not None
        return lost or step.status.is_ours

    async def next_steps(self, ledger: Ledger) -> tuple[NextStep, ...]:
        settings = self._tools.settings
        if not settings.hints:
            return ()
        return await hints.next_steps(self._tools.pool, ledger, settings.solver_timeout)

    async def answer(self, ledger: Ledger, answer: Answer | None) -> Ruling:
        value = answer.value if answer else None
        if (ledger, value) not in self._rulings:
            self._rulings[ledger, value] = await check_answer(self._tools.pool, ledger, value)
        return self._rulings[ledger, value]

    def status(self, ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
        return overall(ledger, ruling)

    async def _check(
        self, ledger: Ledger, step: Step, known: Translation | None
    ) -> tuple[Step, Verdict]:
        """The step with its formulas, and the verdict on it."""
        if ledger.obstacle:
            return step, Verdict(StepStatus.UNDECIDED, ledger.obstacle)
        conclusion = known or await self.translation(step.text)
        if conclusion.formula is None:
            return step, _failure(conclusion)
        read = {"formula": conclusion.formula, "read_by": conclusion.read_by}
        step = step.model_copy(update=read | {"text": conclusion.text or step.text})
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
            translation = await self.translation(assumption.text)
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

    def _fair(self, ledger: Ledger, verdict: Verdict) -> Verdict:
        """A step may follow from a premise that we lost. A live one is rewound all the same,
        unless a model was down. A finished chain is never faulted for it."""
        unproved = verdict.status is StepStatus.UNSUPPORTED and verdict.faithful
        is_ours = unproved and ledger.gap and (ledger.fault or not self._tools.live)
        return Verdict(StepStatus.UNDECIDED, ledger.gap) if is_ours else verdict

    def _marked(self, step: Step, verdict: Verdict) -> Step:
        """A proved step keeps the assumptions that its proof uses, and no others."""
        settings = self._tools.settings
        own = {each.id for each in step.assumptions}
        uses = tuple(name for name in verdict.uses if name not in own)
        if verdict.status.proved and not (settings.citation_repair or set(uses) <= set(step.cited)):
            verdict = Verdict(StepStatus.LEAP, "it needs lines that it does not cite")
        kept = [a for a in step.assumptions if a.id in verdict.uses or not verdict.status.proved]
        step = step.model_copy(update={"assumptions": numbered(step.id, kept)})
        return replace(verdict, uses=uses).marking(step, reward(verdict, settings))


def _failure(translation: Translation) -> Verdict:
    status = StepStatus.ERROR if translation.fault else StepStatus.UNTRANSLATABLE
    return Verdict(status, translation.reason)


def _said_before(ledger: Ledger, step: Step) -> bool:
    """Catches the loops that the solver cannot: those over steps that it could not prove."""
    return any((each.text, each.open) == (step.text, step.open) for each in ledger.steps)
