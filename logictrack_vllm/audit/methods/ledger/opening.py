"""Opening a ledger: the problem is read and, where that is not enough, answered a second way."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger, unread
from logictrack_vllm.audit.missing import missing
from logictrack_vllm.audit.seam import Tools
from logictrack_vllm.audit.solution import solve
from logictrack_vllm.audit.trace import Label
from logictrack_vllm.audit.trust import dispute, need_of_opinion
from logictrack_vllm.logic.pool import SolverError
from logictrack_vllm.reading.calibration import Calibration
from logictrack_vllm.reading.case import are_known, own_part, read_back
from logictrack_vllm.reading.conversation import current
from logictrack_vllm.reading.formulas import Formulas, Read
from logictrack_vllm.reading.model import CutOff, ModelError
from logictrack_vllm.reading.opinion import own_words, second_opinion
from logictrack_vllm.reading.problem import Policy, Problem
from logictrack_vllm.reading.reader import Unusable
from logictrack_vllm.reading.translator import OUTAGE, Models, Translator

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
