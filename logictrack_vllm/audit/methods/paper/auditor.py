"""The paper's checks of a step. Nothing is carried from one step's formulas to the next."""

import asyncio
from dataclasses import replace

from logictrack_vllm.audit.answers import Ruling
from logictrack_vllm.audit.hints import NextStep
from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.paper.fidelity import is_faithful
from logictrack_vllm.audit.methods.paper.translator import translate
from logictrack_vllm.audit.methods.paper.verdicts import chain_status, check_step
from logictrack_vllm.audit.reward import reward
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.audit.steps import Answer, Draft
from logictrack_vllm.audit.trace import Sentence, Status, Step, StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.reading.problem import Problem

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
