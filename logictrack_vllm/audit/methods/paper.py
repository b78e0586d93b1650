"""Method `paper`: each step is translated, judged and checked on its own grounds alone."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.judge import agrees
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.base import Tools
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Sentence, Status, Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict, reward
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import Formula, FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.sorts import infer_sorts
from logictrack_vllm.reading.model import CutOff, Model, ModelError, Prompt
from logictrack_vllm.reading.problem import Problem

_TRANSLATOR = Prompt.beside(__file__, "paper_translator")
_FORMULA = r"[a-z(][a-z0-9_(),. <>=!+*/-]*"
_NUMBERED = re.compile(r"^\W*(\d+)[.)][ `]*([^`\n]*)", re.MULTILINE)


async def translate(model: Model, sentences: Sequence[str], repairs: int) -> list[Formula]:
    """Raises `FormulaError` if no reply was well formed, and `ModelError` if none was whole."""
    numbers = range(1, len(sentences) + 1)
    task = "\n".join(f"{n}. {text}" for n, text in zip(numbers, sentences, strict=True))
    grammar = r"\n".join(rf"{n}\. {_FORMULA}" for n in numbers)
    max_tokens = 16 * len(sentences) + len(task) // 2
    objections: list[str] = []
    failure: Exception = CutOff("the translation was cut off")
    for _ in range(repairs + 1):
        notes = [f"(A reply was refused: {objection}.)" for objection in objections]
        messages = _TRANSLATOR.messages("\n".join([*notes, task]))
        try:
            return _read(
                await model.reply(messages, grammar=grammar, max_tokens=max_tokens), numbers
            )
        except CutOff:
            objection = "it was too long"
        except FormulaError as error:
            objection, failure = str(error), error
        if objection in objections:
            break  # The next prompt would be this one again, and so would the reply.
        objections.append(objection)
    raise failure


def _read(reply: str, numbers: range) -> list[Formula]:
    lines = _NUMBERED.findall(reply)
    if [number for number, _ in lines] != list(map(str, numbers)):
        raise FormulaError(f"expected {len(numbers)} numbered formulas")
    formulas = [parse(text.strip().removesuffix(".")) for _, text in lines]
    infer_sorts(formulas)
    return formulas


_FIDELITY = Prompt.beside(__file__, "paper_fidelity")


async def is_faithful(model: Model, known: Sequence[Sentence], step: Step) -> bool:
    """The judge never sees the claim, so a step that takes it for a premise has no support."""
    lines = [
        "Known:",
        *(f"- {each.text}" for each in known),
        "Used:",
        *(f"- {each.text}" for each in (*step.quoted, *step.assumptions)),
    ]
    return await agrees(model, _FIDELITY.messages("\n".join(lines)))


CAVEAT = "by method paper, each step follows from what it quotes; the answer is not checked"


async def check_step(pool: SolverPool, step: Step) -> Verdict:
    if step.formula is None:
        return Verdict(StepStatus.UNTRANSLATABLE, "it has no formula")
    grounds = enumerate((*step.quoted, *step.assumptions))
    lines = {str(index): each.formula for index, each in grounds if each.formula}
    decision = await decide(pool, lines, step.formula)
    match decision.result:
        case Result.TRUE:
            return Verdict(StepStatus.VERIFIED)
        case Result.FALSE:
            return Verdict(StepStatus.CONTRADICTED, "the opposite follows from its premises")
        case Result.UNKNOWN:
            reason = "it does not follow from its premises"
            return Verdict(StepStatus.UNSUPPORTED, reason, counterexample=decision.fails)
        case Result.INCONSISTENT:
            reason = "its premises contradict each other"
            return Verdict(StepStatus.CONTRADICTED, reason, faithful=False)
        case Result.UNDECIDED:
            return Verdict(StepStatus.UNDECIDED, decision.reason)


def chain_status(ledger: Ledger, *, answered: bool) -> tuple[Status, str]:
    for step in ledger.steps:
        if not step.status.proved:
            return Status.UNVERIFIED, f"{step.id} is {step.status}"
    if not (ledger.steps and answered):
        return Status.UNVERIFIED, "there are no steps" if answered else "there is no answer"
    return Status.VERIFIED, CAVEAT


_UNCHECKED = Ruling(Status.NOT_AUDITED, "method paper does not check the answer")
_UNFAITHFUL = Verdict(StepStatus.UNSUPPORTED, "it relies on something that was not given")


class PaperAuditor:
    runs_ahead = False

    def __init__(self, tools: Tools) -> None:
        self._tools = tools

    async def open(self, problem: Problem) -> Ledger:
        return Ledger.untranslated(problem)

    async def step(self, ledger: Ledger, draft: Draft) -> Step:
        step = draft.as_step(ledger, StepStatus.UNDECIDED)
        (step, verdict), faithful = await asyncio.gather(
            self._solve(step), self._judge(ledger, step)
        )
        if isinstance(faithful, ModelError):
            verdict = Verdict(StepStatus.ERROR, f"the judge failed: {faithful}")
        elif not faithful:
            verdict = replace(verdict, faithful=False)
        # The solver's score stands whatever the judge says. Only the status needs them both.
        paid = reward(verdict, self._tools.settings)
        if not verdict.faithful and verdict.status in (StepStatus.VERIFIED, StepStatus.UNDECIDED):
            verdict = _UNFAITHFUL
        elif not verdict.faithful and self._tools.settings.reward == "fidelity":
            verdict = replace(verdict, reason=_UNFAITHFUL.reason)  # It becomes the feedback.
        return verdict.marking(step, paid)

    def excuses(self, ledger: Ledger, step: Step) -> bool:
        return step.status.is_ours

    async def next_steps(self, ledger: Ledger) -> tuple[NextStep, ...]:
        return ()

    async def answer(self, ledger: Ledger, answer: Answer | None) -> Ruling:
        return _UNCHECKED if answer else Ruling(Status.UNVERIFIED, "there is no answer")

    def status(self, ledger: Ledger, ruling: Ruling) -> tuple[Status, str | None]:
        return chain_status(ledger, answered=ruling is _UNCHECKED)

    async def _solve(self, step: Step) -> tuple[Step, Verdict]:
        """The step with its formulas, and the solver's verdict on it."""
        tools = self._tools
        texts = [each.text for each in (*step.quoted, *step.assumptions, step)]
        try:
            formulas = iter(await translate(tools.translator, texts, tools.settings.repairs))

            def translated(sentences: tuple[Sentence, ...]) -> tuple[Sentence, ...]:
                return tuple(s.model_copy(update={"formula": next(formulas)}) for s in sentences)

            parts = {"quoted": translated(step.quoted), "assumptions": translated(step.assumptions)}
            step = step.model_copy(update={**parts, "formula": next(formulas)})
            return step, await check_step(tools.pool, step)
        except FormulaError as error:
            return step, Verdict(StepStatus.UNTRANSLATABLE, f"it could not be translated: {error}")
        except ModelError as error:
            return step, Verdict(StepStatus.ERROR, f"the translator failed: {error}")
        except SolverError as error:
            return step, Verdict(StepStatus.ERROR, f"the solver failed: {error}")

    async def _judge(self, ledger: Ledger, step: Step) -> bool | ModelError:
        # Under the fidelity reward, a step that the solver did not prove goes forward too.
        threshold = self._tools.settings.step_threshold
        derived = (s for s in ledger.steps if s.status.proved or (s.reward or 0) >= threshold)
        try:
            return await is_faithful(self._tools.judge, (*ledger.premises, *derived), step)
        except ModelError as error:
            return error
