"""The solver's verdict on one step: the lines that it needs, and its reward. No model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from statistics import fmean

from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import Label, Scenario, Step, StepStatus
from logictrack_vllm.audit.trust import MAY_ONLY_LOOK_OPEN
from logictrack_vllm.logic.decision import Decision, Prover, Result, decide, denying
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    Not,
    Quantified,
    per_formula,
    predicates,
    walk,
)
from logictrack_vllm.logic.pool import Satisfiable, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import plainly_equivalent
from logictrack_vllm.settings import Settings

MAX_CITED = 5
MAX_UNCITED_RULES = 2

_predicates = per_formula(predicates)


def is_leap(lines: Lines, uses: Iterable[str], cited: Collection[str]) -> bool:
    return len(_uncited_rules(lines, uses, cited)) > MAX_UNCITED_RULES


async def cite(
    pool: Prover, lines: Lines, goal: Formula, cited: Collection[str], core: tuple[str, ...]
) -> tuple[str, ...]:
    """A minimal set of lines that entail `goal`, as `core` does, close to the model's own.

    Z3's core may go back to the premises where an earlier step would do, which would turn a small
    step into a leap. So the cited lines come first, then facts and rules near the goal.
    """
    if set(core) <= set(cited):
        return core
    free = {name for name, line in lines.items() if name in cited or not is_rule(line)}
    symbols = _predicates(goal)
    near = {name for name, line in lines.items() if _predicates(line) & symbols}
    for pick in (cited, free | near):
        if (closer := await needed_of(pool, lines, pick, goal)) is not None:
            core = closer
            break

    needed: set[str] = set()
    while len(needed) <= MAX_UNCITED_RULES:
        doubtful = [rule for rule in _uncited_rules(lines, core, cited) if rule not in needed]
        if not doubtful:
            break
        shorter = await needed_of(pool, lines, (free | set(core)) - {doubtful[0]}, goal)
        if shorter is None:
            needed.add(doubtful[0])
        else:
            core = shorter
    return core


async def needed_of(
    pool: Prover, lines: Lines, pick: Collection[str], goal: Formula
) -> tuple[str, ...] | None:
    """A minimal set of the picked lines that entail the goal, if they were shown to."""
    picked = {name: line for name, line in lines.items() if name in pick}
    outcome = await pool.check(denying(picked, goal), scenario=False)
    if not isinstance(outcome, Unsatisfiable):
        return None
    return tuple(name for name in outcome.core if name in picked)


def _uncited_rules(lines: Lines, uses: Iterable[str], cited: Collection[str]) -> list[str]:
    return [name for name in uses if name not in cited and is_rule(lines[name])]


@per_formula
def is_rule(formula: Formula) -> bool:
    return any(
        isinstance(node, Quantified)
        or (isinstance(node, Compound) and node.connective is not Connective.AND)
        for node in walk(formula)
    )


@dataclass(frozen=True)
class Verdict:
    """`faithful` is False when what the step rests on was refused."""

    status: StepStatus
    reason: str | None = None
    uses: tuple[str, ...] = ()
    settles: Label | None = None
    example: Scenario = ()
    counterexample: Scenario = ()
    faithful: bool = True

    def marking(self, step: Step, reward: float | None) -> Step:
        shared = {name: value for name, value in vars(self).items() if name in Step.model_fields}
        return step.model_copy(update=shared | {"reward": reward})


async def check_conclusion(
    pool: SolverPool, ledger: Ledger, formula: Formula, cited: Collection[str]
) -> Verdict:
    """Whether the formula follows from the trusted lines, or failing that the conditional ones."""
    solver, trusted = ledger.solver(pool), ledger.trusted
    if cited and await ledger.is_consistent_beside(pool, formula):
        core = await needed_of(solver, trusted, cited, formula)
        if core is not None:
            return await _accept(solver, ledger, trusted, formula, cited, core)
    decision = await ledger.decide(pool, trusted, formula, scenarios=False)
    if decision.result is Result.TRUE:
        return await _accept(solver, ledger, trusted, formula, cited, decision.uses)
    if decision.result is Result.UNKNOWN and ledger.conditional:
        lines = trusted | ledger.conditional
        if (second := await decide(solver, lines, formula, scenarios=False)).result is Result.TRUE:
            return await _accept(solver, ledger, lines, formula, cited, second.uses)
    return await _unproved(solver, trusted, formula, decision)


async def check_assuming(
    pool: SolverPool, ledger: Ledger, formula: Formula, cited: Collection[str], assumed: Lines
) -> Verdict:
    """Whether a formula that does not follow by itself does so with acceptable assumptions."""
    if refusal := await _refuse_assumptions(pool, ledger, formula, ledger.assumed | assumed):
        return refusal
    lines = ledger.trusted | ledger.conditional | assumed
    decision = await decide(pool, lines, formula, scenarios=False)
    if decision.result is not Result.TRUE:
        return await _unproved(pool, lines, formula, decision)
    return await _accept(pool, ledger, lines, formula, {*cited, *assumed}, decision.uses)


async def check_open(pool: SolverPool, ledger: Ledger, formula: Formula) -> Verdict:
    """Whether the trusted lines leave the formula open: a scenario each way.

    A misreading looks just like that, so whatever would cap an Unknown answer caps this too.
    """
    # Verified steps add nothing to the premises, about which the answer asks the same.
    lines = ledger.stated if await ledger.is_consistent_beside(pool, formula) else ledger.trusted
    decision = await ledger.decide(pool, lines, formula)
    if decision.uses:
        decision = await ledger.decide(pool, ledger.trusted, formula)
    if decision.result in (Result.TRUE, Result.FALSE):
        return Verdict(StepStatus.CONTRADICTED, "the premises settle it", decision.uses)
    if decision.result is not Result.UNKNOWN:
        return await _unproved(pool, lines, formula, decision)
    if any(step.open and step.formula == formula for step in ledger.steps):
        return Verdict(StepStatus.REDUNDANT, "it was said before")
    settles = await _settles(pool, ledger, formula)
    doubts = ledger.gap or "; ".join(ledger.doubts) or None
    doubts = doubts if ledger.is_exact else doubts or MAY_ONLY_LOOK_OPEN
    return Verdict(
        StepStatus.CONDITIONAL if doubts else StepStatus.VERIFIED,
        doubts,
        settles=Label.UNKNOWN if settles else None,
        example=decision.holds,
        counterexample=decision.fails,
    )


async def _accept(
    pool: Prover,
    ledger: Ledger,
    lines: Lines,
    formula: Formula,
    cited: Collection[str],
    core: tuple[str, ...],
) -> Verdict:
    """The verdict on a formula that `lines` entail."""
    uses = await cite(pool, lines, formula, cited, core)
    settles = await _settles(pool, ledger, formula)
    if settles and (proof := ledger.proof_of(settles)) and proof.id in lines:
        return Verdict(StepStatus.REDUNDANT, "it is already known", (proof.id,))
    if not settles and await _repeats(pool, lines, uses, formula):
        return Verdict(StepStatus.REDUNDANT, "it is already known", uses)
    if is_leap(lines, uses, cited):
        return Verdict(StepStatus.LEAP, "it skips too many steps", uses)
    verdict = Verdict(StepStatus.VERIFIED, uses=uses, settles=settles)
    if set(uses) <= ledger.trusted.keys():
        return verdict
    return replace(verdict, status=StepStatus.CONDITIONAL, reason="it rests on an assumption")


async def _unproved(pool: Prover, lines: Lines, formula: Formula, decision: Decision) -> Verdict:
    if decision.result is Result.FALSE:
        reason = f"the opposite follows from {', '.join(decision.uses) or 'logic alone'}"
        return Verdict(StepStatus.CONTRADICTED, reason, decision.uses)
    if decision.result is not Result.UNKNOWN:
        return Verdict(StepStatus.UNDECIDED, decision.reason)
    outcome = await pool.check(denying(lines, formula))
    scenario = outcome.scenario if isinstance(outcome, Satisfiable) else ()
    return Verdict(StepStatus.UNSUPPORTED, "it does not follow", counterexample=scenario)


async def _refuse_assumptions(
    pool: SolverPool, ledger: Ledger, formula: Formula, assumed: Lines
) -> Verdict | None:
    def refused(reason: str) -> Verdict:
        return Verdict(StepStatus.UNSUPPORTED, reason, faithful=False)

    match await pool.check(ledger.trusted | ledger.given | assumed, scenario=False):
        case Unsatisfiable():
            return refused("its assumptions contradict what is known")
        case Undecided(reason=reason):
            return Verdict(StepStatus.UNDECIDED, reason)
    goals = [(formula, "it assumes its own conclusion")]
    goals += [
        (goal.formula, "it assumes the answer")
        for goal in (ledger.claim, *ledger.options)
        if goal and goal.formula
    ]
    for goal, objection in goals:
        alone = await decide(pool, assumed, goal, scenarios=False)
        if alone.result is Result.UNDECIDED:
            return Verdict(StepStatus.UNDECIDED, alone.reason)
        if alone.result is not Result.UNKNOWN:
            return refused(objection)
    return None


async def _settles(pool: Prover, ledger: Ledger, formula: Formula) -> Label | None:
    claim = ledger.claim and ledger.claim.formula
    if claim and await _equivalent(pool, formula, claim):
        return Label.TRUE
    if claim and await _equivalent(pool, formula, Not(claim)):
        return Label.FALSE
    return None


async def _repeats(pool: Prover, lines: Lines, uses: tuple[str, ...], formula: Formula) -> bool:
    if not uses or formula in lines.values():
        return True
    return len(uses) == 1 and await _equivalent(pool, formula, lines[uses[0]])


async def _equivalent(pool: Prover, left: Formula, right: Formula) -> bool:
    if (plain := plainly_equivalent(left, right)) is not None:
        return plain
    differ = Compound(Connective.XOR, left, right)
    return isinstance(await pool.check({"differ": differ}, scenario=False), Unsatisfiable)


def reward(verdict: Verdict, settings: Settings) -> float | None:
    """Fidelity and the solver's score, weighted. None where there is no verdict."""
    match verdict.status:
        case StepStatus.ERROR | StepStatus.RETRACTED | StepStatus.NOT_AUDITED:
            return None
        case StepStatus.VERIFIED | StepStatus.CONDITIONAL:
            score = 1.0
        case StepStatus.UNSUPPORTED | StepStatus.LEAP | StepStatus.UNDECIDED:
            score = settings.partial_credit
        case StepStatus.CONTRADICTED | StepStatus.REDUNDANT | StepStatus.UNTRANSLATABLE:
            score = 0.0
    weight = {"both": settings.fidelity_weight, "fidelity": 1, "solver": 0}[settings.reward]
    return weight * verdict.faithful + (1 - weight) * score


def passes(step: Step, ledger: Ledger, settings: Settings) -> bool:
    """Whether a step that is not excused goes forward."""
    if step.status.proved or step.reward is None:
        return True  # Even where the mean is low: no retry could raise it further.
    rewards = [each.reward for each in (*ledger.steps, step) if each.reward is not None]
    return step.reward >= settings.step_threshold and fmean(rewards) >= settings.mean_threshold
