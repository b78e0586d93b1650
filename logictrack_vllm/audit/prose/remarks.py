"""The solver's word on what a chain says about its premises and its reasons."""

from collections.abc import Sequence

from logictrack_vllm.audit.citations import is_rule
from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.logic.formula import Formula, Not, predicates
from logictrack_vllm.logic.pool import SolverError, SolverPool, Undecided, Unsatisfiable

_GOAL = "goal"


def contradicted_by(uses: tuple[str, ...]) -> Verdict:
    return Verdict(StepStatus.CONTRADICTED, f"see {', '.join(uses)}", uses)


async def stated_in(pool: SolverPool, premises: Lines, formula: Formula) -> tuple[str, ...] | None:
    """The premise that gives the formula with no other's help, or the facts that it lists."""
    if same := [name for name, line in premises.items() if line == formula]:
        return (same[0],)
    symbols = predicates(formula)
    near = {name: line for name, line in premises.items() if predicates(line) & symbols}
    facts = {name: line for name, line in near.items() if not is_rule(line)}
    for lines in (facts, *({name: near[name]} for name in near if name not in facts)):
        if (core := await proof(pool, lines, formula)) is not None:
            return core
    return None


async def bears_on(
    pool: SolverPool, lines: Lines, reasons: Sequence[Formula], conclusion: Formula
) -> bool:
    """Whether some proof of the conclusion needs one of the reasons.

    Each proof that does without them loses a line that can be spared, until none can.
    """
    if conclusion in reasons:
        return True
    given = {f"reason {number}": reason for number, reason in enumerate(reasons)}
    lines = {name: line for name, line in lines.items() if line not in (*reasons, conclusion)}
    if await proof(pool, lines | given, conclusion) is None:
        return False
    while (core := await proof(pool, lines, conclusion)) is not None:
        for name in core:
            fewer = {other: line for other, line in lines.items() if other != name}
            if await proof(pool, fewer | given, conclusion) is not None:
                lines = fewer
                break
        else:
            return False
    return True


async def proof(pool: SolverPool, lines: Lines, goal: Formula) -> tuple[str, ...] | None:
    """Raises `SolverError` at the solver's limit, since None means that there is no proof."""
    match await pool.check(lines | {_GOAL: Not(goal)}, scenario=False):
        case Unsatisfiable(core=core):
            return tuple(name for name in core if name != _GOAL)
        case Undecided(reason=reason):
            raise SolverError(reason)
    return None
