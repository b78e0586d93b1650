"""The solver's word on what a chain says about its premises and its reasons."""

from collections.abc import Collection, Sequence

from logictrack_vllm.audit.citations import is_rule
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trace import StepStatus
from logictrack_vllm.audit.trust import MAY_ONLY_LOOK_OPEN
from logictrack_vllm.audit.verdicts import Verdict
from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.logic.formula import (
    Comparison,
    Connective,
    Formula,
    Function,
    Not,
    Relation,
    predicates,
)
from logictrack_vllm.logic.pool import SolverError, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import members, opposite, subject_of

_GOAL = "goal"


async def check(pool: SolverPool, ledger: Ledger, kind: Kind, formula: Formula) -> Verdict:
    """A remark on what the premises lack. It is wrong if the solver finds that in them."""
    given = ledger.given
    if kind is Kind.UNSTATED:
        found = await stated_in(pool, given, formula)
    elif kind is Kind.ONLY:
        if await proof(pool, given, formula) is None:
            return Verdict(StepStatus.UNSUPPORTED, "the premises do not give it")
        found = await _other_fact(pool, given, formula)
    else:
        found = await proof(pool, given, opposite(formula) if kind is Kind.POSSIBLE else formula)
    if found is not None:
        return Verdict(StepStatus.CONTRADICTED, f"see {', '.join(found) or 'logic alone'}", found)
    if ledger.gap:
        return Verdict(StepStatus.UNDECIDED, ledger.gap)
    if ledger.is_exact:
        return Verdict(StepStatus.VERIFIED)
    return Verdict(StepStatus.CONDITIONAL, MAY_ONLY_LOOK_OPEN)


async def _other_fact(pool: SolverPool, given: Lines, formula: Formula) -> tuple[str] | None:
    subjects = {subject_of(each) for each in members(formula, Connective.AND)}
    for name, line in given.items():
        is_about_it = not is_rule(line) and subject_of(line) in subjects - {None}
        if is_about_it and await proof(pool, {"said": formula}, line) is None:
            return (name,)
    return None


async def unsaid_order(
    pool: SolverPool, ledger: Ledger, recited: Collection[str], formula: Formula
) -> str | None:
    """A premise that orders two things, which the formula needs and the chain has not recited.

    A reader supplies the rule or the fact that "all pilots work, so Mara does" leaves out. Nobody
    can supply that Bo is taller than Cy in "Al is taller than Bo, so Al is taller than Cy".
    """
    unsaid = {name for name, line in ledger.given.items() if _orders(line)} - set(recited)
    lines = ledger.trusted | ledger.conditional
    said = {name: line for name, line in lines.items() if name not in unsaid}
    if not unsaid or await proof(pool, said, formula) is not None:
        return None
    return min(unsaid.intersection(await proof(pool, lines, formula) or ()), default=None)


def _orders(line: Formula) -> bool:
    match line:
        case Comparison(relation, Function(one, (_, *_)), Function(other, (_, *_))):
            return one == other and relation not in (Relation.EQUAL, Relation.UNEQUAL)
    return False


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
