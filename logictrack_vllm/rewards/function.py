"""The reward function, in TRL's signature, and the audits behind it: here, or by a server."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import fmean
from typing import Any

from openai import AsyncOpenAI
from pydantic import HttpUrl, ValidationError

from logictrack_vllm.audit.answer_reader import reply_text
from logictrack_vllm.audit.ledger import Ledger, unread
from logictrack_vllm.audit.methods.base import Chain, Tools
from logictrack_vllm.audit.methods.ledger import LedgerAuditor
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.proposals import Fate, Proposer
from logictrack_vllm.audit.steps import Draft
from logictrack_vllm.audit.trace import Step, StepStatus, Trace
from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.engines.remote import connect_to_server, failures
from logictrack_vllm.files import explain
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.calibration import Calibration, Records
from logictrack_vllm.reading.formulas import Caches
from logictrack_vllm.reading.model import EngineError, ModelError, NoModel
from logictrack_vllm.reading.problem import Problem, ProblemError, Statement
from logictrack_vllm.reading.translator import Translation
from logictrack_vllm.rewards.grounds import EMBEDDER, NoEmbedder, grounded
from logictrack_vllm.rewards.scores import ChainScore, Rollout
from logictrack_vllm.rewards.scoring import Scoring, is_guessed
from logictrack_vllm.rewards.written import (
    GOLD_COLUMN,
    PROBLEM_COLUMNS,
    Chat,
    Outline,
    as_line,
    gold_in,
    problem_in,
    read_written,
)
from logictrack_vllm.search.review import review
from logictrack_vllm.search.roles import Replies, Roles
from logictrack_vllm.search.streams import together
from logictrack_vllm.search.transcript import Transcript
from logictrack_vllm.settings import ReadingMode, Settings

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
        faults = (each.reason for each in found.proposals if each.outcome is Fate.ERROR)
        if not found.step.status.proved and (fault := found.fault or next(faults, None)):
            return step.model_copy(update={"status": StepStatus.ERROR, "reason": fault})
        return found.step


@dataclass(frozen=True)
class Served:
    """Its audits raise `ModelError` if the server fails."""

    client: AsyncOpenAI
    reading: ReadingMode

    async def open(self, problem: Problem) -> AuditChain:
        async def audit(chain: Chain) -> Trace:
            reasoning = _text(chain, Ledger.untranslated(problem))
            body = _given(problem) | {
                "reasoning": reasoning,
                "method": "ledger",
                "reading": self.reading,
            }
            with failures("server"):
                reply = await self.client.post("logictrack/audit", body=body, cast_to=object)
                trace = Trace.model_validate(reply)
            if len(trace.steps) + len(trace.rejected) != len(chain.drafts):
                raise ModelError("the server read other steps than were sent")
            return trace

        # Sent together, each chain would miss the server's cache and translate the premises.
        await audit(Chain((), None))
        return audit


def _given(problem: Problem) -> dict[str, object]:
    premises = [_statement(each) for each in problem.premises]
    if problem.claim:
        return {"premises": premises, "claim": _statement(problem.claim)}
    if problem.options:
        return {"premises": premises, "options": [_statement(each) for each in problem.options]}
    return {"premises": premises, "messages": [{"role": "user", "content": problem.question}]}


def _statement(given: Statement) -> dict[str, str | None]:
    return {"text": given.text, "formula": to_text(given.formula) if given.formula else None}


def _text(chain: Chain, ledger: Ledger) -> str:
    return "".join(as_line(each, ledger) for each in (*chain.drafts, chain.answer) if each)


PROBLEMS_AT_ONCE = 8
_NOT_CALIBRATED = (
    "%d steps earned nothing, since they are not plain and the model that read them is not "
    "calibrated. Run `logictrack calibrate` on it"
)

_log = logging.getLogger(__name__)


class LogicReward:
    """LogicScore from 0 to 1. A faulty row raises `ValueError`.

    Where we failed, the reward is taken from the others of its group, or is None if none earned.

    Sentences are translated by a LogicTrack `server`, or by the model at `translator_url`, which
    is one of the `settings`. Plain sentences need neither. `refine` has premises
    proposed for a step that lacks them, and `assumed` is what a step earns that rests on any.
    Rows are taken for logic puzzles, unless `reading` is `auto`.

    It keeps nothing between calls, so any thread may call it, and it can be pickled.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        label_free: bool = False,
        assumed: float = 0.0,
        refine: bool = False,
        reading: ReadingMode = "literal",
        embedder: str = EMBEDDER,
        **settings: Any,
    ) -> None:
        try:
            self._server = server and str(HttpUrl(server))
            self._settings = Settings(method="ledger", search="greedy", reading=reading, **settings)
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        if not 0 <= assumed <= 1:
            raise ValueError(f"assumed must be from 0 to 1, not {assumed}")
        if server and "translator_url" in settings:
            raise ValueError("give a server or a translator_url, not both")
        if server and refine:
            raise ValueError("refine needs a translator_url, whose model proposes the premises")
        if self._settings.translator_adapter and not server:
            raise ValueError("translator_adapter runs in vLLM: serve it, and name that server")
        if (assumed or refine) and not (server or self._settings.translator_url):
            raise ValueError("assumed and refine need a judge: name a server or a translator_url")
        self._label_free = label_free
        self._refine = refine
        self._scoring = Scoring(assumed, embedder)

    def __call__(
        self, prompts: Sequence[Chat] = (), completions: Sequence[Chat] = (), **columns: Any
    ) -> list[float | None]:
        rollouts = self._rollouts(prompts, completions, columns)
        scores = self._scored(rollouts)
        groups = defaultdict[Problem, list[float]](list)
        for rollout, chain in zip(rollouts, scores, strict=True):
            groups[rollout.problem] += [] if chain.score is None else [chain.score]
        return [_reward(c, groups[r.problem]) for r, c in zip(rollouts, scores, strict=True)]

    def scores(
        self, prompts: Sequence[Chat] = (), completions: Sequence[Chat] = (), **columns: Any
    ) -> list[ChainScore]:
        """Each step's score and span, and the trace. Where we failed, a score is None."""
        return self._scored(self._rollouts(prompts, completions, columns))

    def _scored(self, rollouts: Sequence[Rollout]) -> list[ChainScore]:
        # On a thread of its own, since the caller's may be running a loop, as a notebook's is.
        with ThreadPoolExecutor(1) as thread:
            scores = thread.submit(asyncio.run, self.score(rollouts)).result()
        faults = Counter(each.fault for each in scores if each.score is None)
        for fault, count in faults.most_common(3):
            _log.warning("%d of %d completions have no score: %s", count, len(scores), fault)
        traces = [each.trace for each in scores if each.trace]
        if guessed := sum(is_guessed(step, trace) for trace in traces for step in trace.steps):
            _log.warning(_NOT_CALIBRATED, guessed)
        return scores

    async def score(self, rollouts: Sequence[Rollout]) -> list[ChainScore]:
        """Rollouts on one problem share its translation, so their scores can be compared."""
        groups = defaultdict[Problem, list[Rollout]](list)
        for each in rollouts:
            groups[each.problem].append(each)
        turns = asyncio.Semaphore(PROBLEMS_AT_ONCE)
        async with self._auditing() as (local, served):
            # A server takes no formula for a question, and one that has it needs no model.
            scored = await together(
                self._group(local if problem.quantity else served or local, each, turns)
                for problem, each in groups.items()
            )
        waiting = dict(zip(groups, map(iter, scored), strict=True))
        return [next(waiting[each.problem]) for each in rollouts]

    def _rollouts(
        self, prompts: Sequence[Chat], completions: Sequence[Chat], columns: dict[str, Any]
    ) -> list[Rollout]:
        columns = columns | {"prompt": prompts or None}
        names = ("prompt", *PROBLEM_COLUMNS, GOLD_COLUMN)
        given = {name: columns[name] for name in names if columns.get(name) is not None}
        for name, column in given.items():
            if isinstance(column, str) or len(column) != len(completions):
                raise ValueError(f"{name} must have one entry for each completion")
        rows = (
            {name: column[i] for name, column in given.items()} for i in range(len(completions))
        )
        rollouts: list[Rollout] = []
        # TRL repeats a row for each of its completions.
        for row, repeats in groupby(rows):
            try:
                problem = problem_in(row)
                gold = None if self._label_free else gold_in(row, problem)
            except ValueError as error:
                raise ValueError(f"the row of completion {len(rollouts)}: {error}") from None
            for _ in repeats:
                rollouts.append(Rollout(problem, reply_text(completions[len(rollouts)]), gold))
        return rollouts

    @asynccontextmanager
    async def _auditing(self) -> AsyncIterator[tuple[Local, Served | None]]:
        settings, served, roles = self._settings, None, None
        async with AsyncExitStack() as stack:
            if self._server:
                connecting = connect_to_server(self._server, settings.time_budget)
                served = Served(await stack.enter_async_context(connecting), settings.reading)
            elif settings.translator_url:
                # The completions are written already, but a cast must have a reasoner.
                cast = Cast(settings.model_copy(update={"reasoner_url": settings.translator_url}))
                roles = (await stack.enter_async_context(aclosing(cast))).roles(None, {})
            pool = stack.enter_context(SolverPool(settings.solver_threads, settings.solver_timeout))
            yield Local(pool, settings, roles, self._refine), served

    async def _group(
        self, auditing: Local | Served, rollouts: list[Rollout], turns: asyncio.Semaphore
    ) -> list[ChainScore]:
        async with turns:
            try:
                audit = await auditing.open(rollouts[0].problem)
            except ModelError as error:
                return [_failed(each, self._read(each), error) for each in rollouts]
            return await together(self._chain(audit, each) for each in rollouts)

    async def _chain(self, audit: AuditChain, rollout: Rollout) -> ChainScore:
        written = self._read(rollout)
        drafts = grounded(rollout.problem, written.drafts.values(), self._scoring.embedder)
        try:
            # The embedder must not hold up the loop, on which time-outs are running.
            grounds = await asyncio.to_thread(list, drafts)
            trace = await audit(Chain(tuple(each.draft for each in grounds), written.answer))
            return await asyncio.to_thread(self._scoring.chain, rollout, written, grounds, trace)
        except ModelError as error:
            is_refused = isinstance(error, EngineError) and error.status == 400
            provoked = is_refused or isinstance(error, NoEmbedder)
            return replace(_failed(rollout, written, error), provoked=provoked)

    def _read(self, rollout: Rollout) -> Outline:
        return read_written(rollout.text, rollout.problem, self._settings.step_budget)


def _reward(chain: ChainScore, group: Sequence[float]) -> float | None:
    """TRL adds a None to its other rewards as 0, which would punish the completion.

    The group's mean leaves every advantage as it would be without it. A failure that a policy could
    bring on must never pay better than an honest attempt, so that gets the group's lowest.
    """
    if chain.score is not None or not any(group):
        return chain.score
    return min(group) if chain.provoked else fmean(group)


def _failed(rollout: Rollout, written: Outline, error: ModelError) -> ChainScore:
    return ChainScore(fault=str(error), hopeless=not written.may_earn(rollout.gold))
