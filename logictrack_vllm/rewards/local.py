"""Audits in this process, with a remote translator or with none."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger, unread
from logictrack_vllm.audit.methods.base import Chain, Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.proposals import Outcome, Proposer
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, StepStatus, Trace
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.calibration import Calibration, Records
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import ModelError, NoModel
from logictrack_vllm.reading.problem import Problem, ProblemError
from logictrack_vllm.reading.translator import Translation
from logictrack_vllm.search.review import review
from logictrack_vllm.search.roles import Replies, Roles
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import Settings

AuditChain = Callable[[Chain], Awaitable[Trace]]
"""For the chains on one problem, whose premises are translated by then."""


@dataclass(frozen=True)
class Local:
    """With no `roles` there is no model, and each sentence must be plain or bring its formula."""

    pool: SolverPool
    settings: Settings
    roles: Roles | None
    refine: bool

    async def open(self, problem: Problem) -> AuditChain:
        problem = _outright(problem)
        tools = self._tools(problem)
        auditor = _Refining(tools, problem) if self.refine else LedgerAuditor(tools)
        ledger = await auditor.open(problem)
        if (not self.roles or problem.quantity) and (lost := unread(ledger.statements)):
            other = "" if problem.quantity else ", or name a server or a translator_url"
            raise ProblemError(
                f'"{lost[0].text}" has no formula, and {lost[0].reason}. Give it as '
                f'{{"text": ..., "formula": ...}}{other}'
            )

        if not self.roles and not (problem.goals or problem.quantity):
            raise ProblemError(
                f'the question "{problem.question}" has no formula. Give it as {{"text": ..., '
                '"formula": the amount that it asks for}, or name a server or a translator_url'
            )

        async def audit(chain: Chain) -> Trace:
            settings = self.settings
            transcript = Transcript(problem, ledger, settings, LedgerFormat(), (), lambda _: None)
            deadline = asyncio.get_running_loop().time() + settings.time_budget
            return await review(chain, problem, auditor, transcript, deadline)

        return audit

    def _tools(self, problem: Problem) -> Tools:
        tools = Tools(self.pool, NoModel(), NoModel(), self.settings, Caches())
        # The model reader would put its own formula in the place of the question's.
        if self.roles is None or problem.quantity:
            return tools
        translator, judge = Replies(self.roles.translator), Replies(self.roles.judge)
        return replace(tools, translator=translator, judge=judge, calibration=self._calibration)

    async def _calibration(self) -> Calibration | None:
        assert self.roles
        try:
            return Records(self.settings.records).find(await self.roles.translator.identity())
        except ModelError:
            return None


def _outright(problem: Problem) -> Problem:
    """A completion cites premises by their places, so the model reader must not move them."""
    if problem.typed is None:
        return problem
    typed = replace(problem.typed, system="", user="", given=len(problem.premises), asked=False)
    return replace(problem, typed=typed)


class _Refining(LedgerAuditor):
    """LogicReward's refinement: a step that does not follow is tried with proposed premises."""

    def __init__(self, tools: Tools, problem: Problem) -> None:
        super().__init__(tools)
        self._problem = problem

    async def step(self, ledger: Ledger, draft: Draft, known: Translation | None = None) -> Step:
        step = await super().step(ledger, draft, known)
        if draft.assumptions:
            return step
        found = await Proposer(self.tools, self, self._problem).support(ledger, step)
        faults = (each.reason for each in found.proposals if each.outcome is Outcome.ERROR)
        if not found.step.status.proved and (fault := found.fault or next(faults, None)):
            return step.model_copy(update={"status": StepStatus.ERROR, "reason": fault})
        return found.step
