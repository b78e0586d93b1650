"""Checking a saved trace again, from its formulas alone."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase

from logictrack_vllm.audit.answers import Ruling, check_answer, overall
from logictrack_vllm.audit.ledger import Ledger, lines_of
from logictrack_vllm.audit.methods.paper import chain_status, check_step
from logictrack_vllm.audit.trace import Sentence, Status, Step, StepStatus, Trace
from logictrack_vllm.audit.trust import SEVERAL
from logictrack_vllm.audit.verdicts import (
    MAX_CITED,
    Verdict,
    check_assuming,
    check_conclusion,
    check_open,
    is_leap,
)
from logictrack_vllm.logic.pool import SolverPool

_SOLVERS_WORD = {Status.VERIFIED, Status.CONDITIONAL, Status.REFUTED, Status.INCONSISTENT}


async def replay(pool: SolverPool, trace: Trace) -> list[str]:
    """Each status that does not hold. Those that claim nothing, such as `undecided`, always do."""
    if not _well_numbered(trace):
        return ["its ids are not P1…, A…, S1… and S1.1… in order"]
    if trace.withheld:
        return ["its steps were withheld. The server's trace log has the whole trace"]
    match trace.method:
        case "ledger":
            return await _replay_ledger(pool, trace)
        case "paper":
            return await _replay_paper(pool, trace)
        case "none":
            claims = {trace.status, trace.answer_status, *(step.status for step in trace.steps)}
            return [] if claims == {"not_audited"} else ["method none gives no verdicts"]


async def _replay_paper(pool: SolverPool, trace: Trace) -> list[str]:
    faults = []
    for step in trace.steps:
        if step.status.proved and (found := await check_step(pool, step)).status is not step.status:
            faults.append(f"{step.id} is marked {step.status}, but it is {found.status}")
    ledger = Ledger(trace.premises, steps=trace.steps)
    status, reason = chain_status(ledger, answered=trace.answer_text is not None)
    if trace.status in _SOLVERS_WORD and trace.status is not status:
        faults.append(f"the trace is marked {trace.status}, but is {status}: {reason}")
    if trace.answer_status in _SOLVERS_WORD:
        faults.append(f"the answer is marked {trace.answer_status}, but this method checks none")
    return faults


async def _replay_ledger(pool: SolverPool, trace: Trace) -> list[str]:
    # A trace that claims nothing may be one on which the solver ran out of time, and would again.
    is_ruled = not _SOLVERS_WORD.isdisjoint((trace.status, trace.answer_status))
    ledger = Ledger.of(trace)
    if is_ruled or any(step.status.proved for step in trace.steps):
        ledger = await ledger.checked(pool)
    faults = []
    if trace.clash and not await _clashes(pool, trace):
        faults.append(f"{', '.join(trace.clash)} do not contradict each other")
    for step in trace.steps:
        if fault := await _replay_step(pool, ledger, step, trace):
            faults.append(f"{step.id} is marked {step.status}, but {fault}")
            step = step.model_copy(update={"status": StepStatus.ERROR, "settles": None})
        ledger = ledger.add(step)
    if not is_ruled:
        return faults

    ruling = _as_written(await check_answer(pool, ledger, trace.answer), trace)
    for name, marked, (found, reason) in (
        ("answer", trace.answer_status, (ruling.status, ruling.reason)),
        ("trace", trace.status, overall(ledger, ruling)),
    ):
        # An audit of free text is also capped by claims that are no steps.
        is_capped = (name, marked, found) == ("trace", Status.CONDITIONAL, Status.VERIFIED)
        if marked in _SOLVERS_WORD and not (is_capped or _holds(marked, found, trace)):
            because = f": {reason}" if reason else ""
            faults.append(f"the {name} is marked {marked}, but is {found}{because}")
    return faults


def _as_written(ruling: Ruling, trace: Trace) -> Ruling:
    """Where several options follow, version 1 refuted any other."""
    _, several, entailed = (ruling.reason or "").partition(SEVERAL)
    refutes = trace.version == 1 and several and trace.answer not in (None, *entailed.split(", "))
    return replace(ruling, status=Status.REFUTED) if refutes else ruling


def _holds(marked: str, found: str, trace: Trace) -> bool:
    """Version 1 also had doubts from guesses at English, which its traces do not record."""
    return marked == found or (trace.version, marked, found) == (1, "conditional", "verified")


def _well_numbered(trace: Trace) -> bool:
    """Lines are known by their ids, so a missing or repeated one would hide a formula."""

    def numbered(sentences: Sequence[Sentence], prefix: str) -> bool:
        return all(each.id == f"{prefix}{n}" for n, each in enumerate(sentences, 1))

    return (
        numbered(trace.premises, "P")
        and numbered(trace.steps, "S")
        and all(numbered(step.assumptions, f"{step.id}.") for step in trace.steps)
        and [each.id for each in trace.options] == list(ascii_uppercase[: len(trace.options)])
    )


async def _clashes(pool: SolverPool, trace: Trace) -> bool:
    clashing = tuple(premise for premise in trace.premises if premise.id in trace.clash)
    return bool((await Ledger(clashing).checked(pool)).clash)


async def _replay_step(pool: SolverPool, ledger: Ledger, step: Step, trace: Trace) -> str | None:
    if not step.status.proved:
        return await _replay_failure(pool, ledger, step)
    if ledger.obstacle:
        return ledger.obstacle
    verdict = await _verdict(pool, ledger, step)
    if not (
        _holds(step.status, verdict.status, trace) if step.open else step.status is verdict.status
    ):
        return f"it is {verdict.status}" + (f": {verdict.reason}" if verdict.reason else "")
    if verdict.settles != step.settles:
        return f"it does not amount to the answer {step.settles}"
    lines = ledger.trusted | ledger.conditional
    if not set(verdict.uses) & lines.keys() <= set(step.uses) <= lines.keys():
        return "it does not follow from the lines that it uses"
    if is_leap(lines, step.uses, step.cited[:MAX_CITED]):
        return "it skips too many steps"
    return None


async def _replay_failure(pool: SolverPool, ledger: Ledger, step: Step) -> str | None:
    if step.settles:
        return "only a proved step can settle the claim"
    if step.status not in (StepStatus.CONTRADICTED, StepStatus.UNSUPPORTED):
        return None
    # The judge may have refused the assumptions, and its word cannot be replayed.
    verdict = await _verdict(pool, ledger, step.model_copy(update={"assumptions": ()}))
    if verdict.status is step.status or (step.assumptions and not verdict.status.proved):
        return None
    return f"it is {verdict.status}"


async def _verdict(pool: SolverPool, ledger: Ledger, step: Step) -> Verdict:
    if step.formula is None:
        return Verdict(StepStatus.UNTRANSLATABLE, "it has no formula")
    if step.open:
        return await check_open(pool, ledger, step.formula)
    if step.assumptions:
        assumed = lines_of(step.assumptions)
        return await check_assuming(pool, ledger, step.formula, step.uses, assumed)
    return await check_conclusion(pool, ledger, step.formula, step.uses)
