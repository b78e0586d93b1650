"""The steps that lead on from a ledger toward its answer. No model is involved."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.audit.verdicts import MAX_CITED, check_conclusion, is_rule, needed_of
from logictrack_vllm.logic.chaining import Chaining, Literal
from logictrack_vllm.logic.decision import Result, denying, only_value
from logictrack_vllm.logic.formula import Comparison, Formula, FormulaError, Quantified, predicates
from logictrack_vllm.logic.pool import SolverError, SolverPool
from logictrack_vllm.logic.relevance import relevant
from logictrack_vllm.logic.shape import opposite

MAX_STEPS = 4
_MAX_CANDIDATES = 2 * MAX_STEPS


@dataclass(frozen=True)
class NextStep:
    """A step that is `verified` when it cites `lines`. With no `formula`, only they are known.

    An `open` one says that the formula is neither provable nor refutable.
    """

    lines: tuple[str, ...]
    formula: Formula | None
    open: bool = False


async def next_steps(pool: SolverPool, ledger: Ledger, seconds: float) -> tuple[NextStep, ...]:
    """Steps toward whichever answer follows, the best first.

    There are none if the solver fails or needs more than `seconds` in all.
    """
    if ledger.obstacle or ledger.settled:
        return ()
    with suppress(SolverError, FormulaError, TimeoutError):
        async with asyncio.timeout(seconds):
            for goal in await _goals(pool, ledger):
                decision = await ledger.decide(pool, ledger.stated, goal, scenarios=False)
                if ledger.claim and decision.result is Result.UNKNOWN:
                    return (NextStep((), goal, open=True),)
                if ledger.claim and decision.result is Result.FALSE:
                    return await _Route(pool, ledger, opposite(goal), decision.uses).next_steps()
                if decision.result is Result.TRUE:
                    return await _Route(pool, ledger, goal, decision.uses).next_steps()
    return ()


async def _goals(pool: SolverPool, ledger: Ledger) -> list[Formula]:
    if ledger.claim:
        return [ledger.claim.formula] if ledger.claim.formula else []
    stated = [step.formula for step in ledger.steps if step.status.proved]
    goals = [each.formula for each in ledger.options]
    if ledger.quantity and isinstance(sought := ledger.quantity.formula, Comparison):
        _, value = await only_value(ledger.solver(pool), ledger.stated, sought.left)
        goals = [replace(sought, right=value)] if value else []
    return [each for each in goals if each and each not in stated]


class _Route:
    """`core` has premises that entail the goal. Steps may have replaced some of them."""

    def __init__(
        self, pool: SolverPool, ledger: Ledger, goal: Formula, core: tuple[str, ...]
    ) -> None:
        self._pool = pool
        self._ledger = ledger
        self._goal = goal
        self._lines = ledger.trusted
        self._steps = self._lines.keys() - ledger.given.keys()
        self._facts = {name for name, line in self._lines.items() if not is_rule(line)}
        self._core = core

    async def next_steps(self) -> tuple[NextStep, ...]:
        plain = self._chain(relevant(denying(self._lines, self._goal)), bold=False)
        if plain.goal_grounds is not None and (steps := await self._follow(plain, ())):
            return steps
        bold = self._chain({*self._core, *self._steps}, bold=True)
        # Among the facts of the proof are the amounts that the chain could not read.
        return await self._follow(bold, self._facts & {*self._core}) or await self._by_solver()

    def _chain(self, names: Collection[str], bold: bool) -> Chaining:
        picked = {name: line for name, line in self._lines.items() if name in names}
        rules = {name: line for name, line in picked.items() if name not in self._facts}
        return Chaining({n: picked[n] for n in picked if n not in rules}, rules, self._goal, bold)

    async def _follow(self, chain: Chaining, extra: Iterable[str]) -> tuple[NextStep, ...]:
        def citing(grounds: Iterable[Literal], *rule: str) -> set[str]:
            return {*(chain.known[each].line for each in grounds), *rule, *extra}

        ends = chain.goal_grounds
        candidates = [
            (each.formula, citing(chain.known[each].grounds, chain.known[each].line))
            for each in chain.first_steps(chain.known if ends is None else ends)
        ]
        if ends is not None and not candidates:
            candidates = [(self._goal, citing(ends))]
        steps: list[NextStep] = []
        for formula, names in candidates[:_MAX_CANDIDATES]:
            if len(steps) < MAX_STEPS and (step := await self._verified(formula, names)):
                steps.append(step)
        return tuple(steps)

    async def _by_solver(self) -> tuple[NextStep, ...]:
        """Where no fact comes next: the goal if it is near, or else two rules to join."""
        kept = self._facts | self._steps | {*self._core}
        for rule in self._rules(kept) if self._steps else ():
            if await self._needed(kept - {rule}, self._goal) is not None:
                kept.remove(rule)
        rules = self._rules(kept)
        at_once = 2 if isinstance(self._goal, Quantified) else MAX_CITED
        if len(rules) <= at_once:
            step = await self._verified(self._goal, kept)
            return (step,) if step else ()
        for first, second in combinations(rules, 2):
            shared = predicates(self._lines[first]) & predicates(self._lines[second])
            if shared - predicates(self._goal):
                return (NextStep((first, second), None),)
        return (NextStep(tuple(rules[:2]), None),)

    async def _verified(self, formula: Formula, names: Collection[str]) -> NextStep | None:
        if (uses := await self._needed(names, formula)) is None:
            return None
        # Facts need not be cited, so they make way for rules.
        cited = sorted(uses, key=self._facts.__contains__)[:MAX_CITED]
        lines = tuple(name for name in uses if name in cited)
        verdict = await check_conclusion(self._pool, self._ledger, formula, lines)
        return NextStep(lines, formula) if verdict.status is StepStatus.VERIFIED else None

    async def _needed(self, names: Collection[str], formula: Formula) -> tuple[str, ...] | None:
        return await needed_of(self._ledger.solver(self._pool), self._lines, names, formula)

    def _rules(self, names: Collection[str]) -> list[str]:
        return [name for name in self._lines if name in names and name not in self._facts]
