"""The solver's own answer, and whether a proof about formulas holds for the words.

Each reason here is for whoever wrote the problem: what is missing, and what would mend it.
"""

from dataclasses import dataclass, replace

from logictrack_vllm.audit.ledger import Ledger, Lines, unread
from logictrack_vllm.audit.trace import Given, Label, Scenario, Trace
from logictrack_vllm.logic.decision import Decision, Result, decide, only_value
from logictrack_vllm.logic.formula import (
    Comparison,
    Date,
    Formula,
    predicates,
    walk,
)
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.shape import condition_met, rename
from logictrack_vllm.logic.text import term_text
from logictrack_vllm.reading.calibration import MIN_VERIFIED, Calibration
from logictrack_vllm.reading.problem import NOT_NEEDED, ReadBy

SEVERAL = "several options follow: "
UNREAD_QUESTION = "the question could not be read: "

_LABELS = {Result.TRUE: Label.TRUE, Result.FALSE: Label.FALSE, Result.UNKNOWN: Label.UNKNOWN}


@dataclass(frozen=True)
class Solution:
    """With no `answer`, `caveat` says why. With one, it says what the solver left unsettled."""

    answer: str | None
    uses: tuple[str, ...] = ()
    caveat: str | None = None
    example: Scenario = ()
    counterexample: Scenario = ()

    @property
    def is_proof(self) -> bool:
        return self.answer not in (None, Label.UNKNOWN)


async def solve(pool: SolverPool, ledger: Ledger) -> Solution:
    """The reader's assumptions come in only where the text alone settles nothing."""
    if ledger.obstacle:
        return Solution(None, caveat=ledger.obstacle)
    solution = await _solve(pool, ledger, ledger.stated)
    if solution.is_proof or ledger.stated == ledger.given:
        return solution
    return await _solve(pool, ledger, ledger.given)


async def _solve(pool: SolverPool, ledger: Ledger, premises: Lines) -> Solution:
    if ledger.options:
        return await _choose(pool, ledger, premises)
    goal = ledger.claim or ledger.quantity
    if ledger.fault and not (goal and goal.formula):
        return Solution(None, caveat=UNREAD_QUESTION + ledger.fault)
    if goal is None and ledger.policy:
        return Solution(None, caveat="no rule gives a yes, a no, an amount or a date for this")
    if goal is None:
        return Solution(
            None,
            caveat="only a yes or no, a choice, an amount or a date can be checked. "
            "Ask one such question at a time",
        )
    if goal.formula is None:
        return Solution(None, caveat=f"{UNREAD_QUESTION}{goal.reason}")
    if ledger.quantity and isinstance(goal.formula, Comparison):
        decision, value = await only_value(ledger.solver(pool), premises, goal.formula.left)
        return replace(_of(decision), answer=term_text(value)) if value else _of(decision)
    return _of(await ledger.decide(pool, premises, goal.formula))


def _of(decision: Decision) -> Solution:
    if decision.result not in _LABELS:
        return Solution(None, caveat=f"the solver could not decide: {decision.reason}")
    return Solution(_LABELS[decision.result], decision.uses, None, decision.holds, decision.fails)


async def _choose(pool: SolverPool, ledger: Ledger, premises: Lines) -> Solution:
    decisions = {
        str(option.id): await ledger.decide(pool, premises, option.formula, scenarios=False)
        for option in ledger.options
        if option.formula
    }
    entailed = [name for name, each in decisions.items() if each.result is Result.TRUE]
    if len(entailed) > 1:
        return Solution(None, caveat=SEVERAL + ", ".join(entailed))
    if not entailed:
        return Solution(None, caveat="the solver found no proof of any option")
    settled = {name for name, each in decisions.items() if each.result in _LABELS}
    lost = [str(each.id) for each in ledger.options if each.id not in settled]
    caveat = f"option {', '.join(lost)} could not be checked, and may follow too" if lost else None
    return Solution(entailed[0], decisions[entailed[0]].uses, caveat)


MAY_ONLY_LOOK_OPEN = (
    "nothing in the text settles it, as it was read, but a misreading looks just the same. "
    "If a rule or a fact goes without saying, say it"
)
_LITERAL = (
    'If this is a logic puzzle, in which different words are unrelated, use "reading": "literal"'
)
_MAX_CHECKS = 64
"""Past this many, a second opinion is cheaper than showing that a proof needs every word."""
_ANY_MODEL = Calibration(verified=MIN_VERIFIED, wrong=0)


async def need_of_opinion(pool: SolverPool, ledger: Ledger, solution: Solution) -> str | None:
    """Why the solver's word is not enough, or None if it is."""
    if ledger.is_exact:
        return None
    if ledger.is_read_by_model:
        if any(each.read_by is ReadBy.MODEL for each in ledger.statements):
            return "a model had to interpret the wording"
        aside = next(each.text for each in ledger.set_aside if each.reason == NOT_NEEDED)
        return f'a model set aside "{aside}", which might matter'
    if not solution.is_proof:
        return MAY_ONLY_LOOK_OPEN
    if spare := await _spare(pool, ledger, solution):
        return f'the proof may not use all of "{spare.source or spare.text}", which might matter'
    return None


async def doubt_about(pool: SolverPool, ledger: Ledger, solution: Solution) -> str | None:
    """Why an answer that the solver shares is only `conditional`."""
    doubts = [each.removesuffix(".") for each in ledger.doubts]
    doubts += [
        f'"{each.text}" ({each.id}) could not be read, and might change the answer: '
        f"{str(each.reason).removesuffix('.')}. Reword it as a plain rule or fact"
        for each in unread(ledger.premises)[:1]
    ]
    doubts += [
        f'it rests on "{each.text}" ({each.id}), which the text does not say. Say so, if it is true'
        for each in ledger.premises
        if each.assumed and each.id in solution.uses
    ]
    doubts += filter(None, [solution.caveat, await _hollow(pool, ledger, solution)])
    if solution.answer == Label.UNKNOWN and not ledger.is_exact:
        doubts.append("facts are missing" if ledger.missing else MAY_ONLY_LOOK_OPEN)
    elif need := await need_of_opinion(pool, ledger, solution):
        doubts += filter(None, [_unconfirmed(ledger, solution, need)])
    return "; ".join(doubts) or None


def dispute(ledger: Ledger, solution: Solution) -> str | None:
    """Both answers, where the second opinion is not the solver's."""
    if ledger.second_opinion in (None, solution.answer) or solution.answer is None:
        return None
    both = (
        f"the solver finds {solution.answer} from the text as it was read, but the model answers "
        f"{ledger.second_opinion} from your own words"
    )
    if ledger.missing and not solution.is_proof:
        return f"{both}. It may have taken the missing facts for granted"
    misread = f"{both}. A sentence may have been misread: compare the premises with your text"
    return misread if solution.is_proof else f"{misread}, and state what goes without saying"


async def confirmed(pool: SolverPool, trace: Trace) -> str | None:
    """The answer that both routes reach, if it would be `verified` with a calibrated model."""
    ledger = await Ledger.of(trace.model_copy(update={"calibration": _ANY_MODEL})).checked(pool)
    solution = await solve(pool, ledger)
    if not solution.is_proof or dispute(ledger, solution):
        return None
    return None if await doubt_about(pool, ledger, solution) else solution.answer


def _unconfirmed(ledger: Ledger, solution: Solution, need: str) -> str | None:
    record = ledger.calibration
    if ledger.second_opinion != solution.answer:
        cause = "the model gave no clear second opinion. Ask one short question"
    elif record is None and ledger.policy:
        cause = (
            "the model that confirms it is not calibrated for this policy. Whoever runs the server "
            "can measure it with `logictrack calibrate --rules`, or serve a stronger one"
        )
    elif record is None:
        cause = "the model that confirms it is not calibrated. Run `logictrack calibrate` on it"
    elif not record.passed:
        cause = (
            "the model that confirms it did not pass `logictrack calibrate` "
            f"({record.verified} answers, {record.wrong} of them wrong). Serve a stronger one"
        )
    else:
        return None
    if ledger.policy:
        return f"it follows from the rules, but {cause}"
    advice = "" if ledger.is_read_by_model else f". {_LITERAL}"
    return f"it is proved, but {need}, and {cause}{advice}"


async def _spare(pool: SolverPool, ledger: Ledger, solution: Solution) -> Given | None:
    """A premise that the proof could do without, whole or in any one thing that it says."""
    if unused := next((each for each in ledger.premises if each.id not in solution.uses), None):
        return unused
    option = next((each for each in ledger.options if each.id == solution.answer), None)
    goal = ledger.claim or option
    if goal is None or goal.formula is None:
        return None
    if sum(len(predicates(each)) for each in ledger.given.values()) > _MAX_CHECKS:
        return ledger.premises[-1]
    for premise in ledger.premises:
        assert premise.formula is not None
        for name in sorted(predicates(premise.formula)):
            lines = ledger.given | {str(premise.id): _without(premise.formula, name)}
            decision = await decide(ledger.solver(pool), lines, goal.formula, scenarios=False)
            if decision.result is not Result.UNKNOWN:
                return premise
    return None


def _without(formula: Formula, name: str) -> Formula:
    return rename(formula, lambda each: f"{name} apart" if each.name == name else each.name)


async def _hollow(pool: SolverPool, ledger: Ledger, solution: Solution) -> str | None:
    """A proof that logic allows, and that nobody who asked in English would mean."""
    if ledger.is_exact or not solution.is_proof:
        return None
    if not solution.uses:
        return "it follows from the way that the question was read, and from no premise"
    if ledger.quantity:
        return _guessed_year(ledger)
    condition = condition_met(ledger.claim.formula if ledger.claim else None)
    if condition is None or solution.answer != Label.TRUE:
        return None
    decision = await ledger.decide(pool, ledger.given, condition, scenarios=False)
    if decision.result in (Result.TRUE, Result.UNKNOWN):
        return None
    return 'it holds only because its "if" never does. State the "if" as a fact, and ask the rest'


def _guessed_year(ledger: Ledger) -> str | None:
    text = " ".join(each.source or each.text for each in ledger.premises)
    if any(each.read_by is ReadBy.REVIEW for each in ledger.premises):
        # The reader was told today's date, and each fact shows the year that it took.
        text += " ".join(each.text for each in ledger.premises)
    dates = [
        node for line in ledger.given.values() for node in walk(line) if isinstance(node, Date)
    ]
    if dates and not any(str(each.day.year) in text for each in dates):
        return "the text gives no year, so one was guessed. Add the year"
    return None
