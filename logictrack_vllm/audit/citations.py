"""The solver does the citing: which lines a conclusion needs, and whether it skips too many."""

from collections.abc import Collection, Iterable

from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.logic.decision import denying
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    Quantified,
    per_formula,
    predicates,
    walk,
)
from logictrack_vllm.logic.memory import Checker
from logictrack_vllm.logic.pool import Unsatisfiable

MAX_CITED = 5
MAX_UNCITED_RULES = 2

_predicates = per_formula(predicates)


def is_leap(lines: Lines, uses: Iterable[str], cited: Collection[str]) -> bool:
    return len(_uncited_rules(lines, uses, cited)) > MAX_UNCITED_RULES


async def cite(
    pool: Checker, lines: Lines, goal: Formula, cited: Collection[str], core: tuple[str, ...]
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
    pool: Checker, lines: Lines, pick: Collection[str], goal: Formula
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
