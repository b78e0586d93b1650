"""Opening a ledger: the problem is read and, where that is not enough, answered a second way."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.audit.solution import solve
from logictrack_vllm.audit.steps import read_answer
from logictrack_vllm.audit.trust import need_of_opinion
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.formulas import OUTAGE, Formulas, Vocabulary
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.opinion import own_words, second_opinion
from logictrack_vllm.reading.problem import Problem
from logictrack_vllm.reading.reader import Unusable


async def open_ledger(
    tools: Tools, formulas: Formulas, problem: Problem
) -> tuple[Ledger, Vocabulary]:
    async with asyncio.TaskGroup() as group:
        # A text that goes straight to the model reader nearly always needs it, so it starts now.
        early = None
        if not formulas.starts_plainly(problem):
            early = group.create_task(_opinion(tools, problem))
        read = await formulas.read(problem)
        literal = tools.settings.reading == "literal"
        ledger = replace(Ledger.read(read.problem), literal=literal, fault=read.fault)
        ledger = await ledger.checked(tools.pool)
        if not ledger.is_exact and (read.problem.goals or ledger.quantity):
            record = await tools.calibration() if tools.calibration else None
            # A reliable model's dissent counts even against a reading that could stand alone.
            if (needed := await _needs_opinion(tools, ledger)) or (record and record.passed):
                opinion = await (early or _opinion(tools, problem))
                answer = read_answer(opinion or "", ledger)
                value = answer.value if answer else None
                ledger = replace(ledger, second_opinion=value, calibration=record)
                if needed and opinion is None:
                    ledger = replace(ledger, doubts=(*ledger.doubts, OUTAGE))
        if early:
            early.cancel()
    if ledger.is_read_by_model and not await _is_steady(tools, formulas, problem, ledger):
        doubt = "another reading of the text gives another answer. Reword it more plainly"
        ledger = replace(ledger, doubts=(*ledger.doubts, doubt))
    return ledger, read.vocabulary


async def _opinion(tools: Tools, problem: Problem) -> str | None:
    """None if the model is down, which says nothing of what it would have answered."""
    text = own_words(problem)
    key = text, tools.translator.version, tools.cache_salt
    try:
        return await tools.caches.opinions.get(key, partial(second_opinion, tools.translator, text))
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
