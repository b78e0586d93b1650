"""What is wrong with a rule set, found with no model."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.english.tokens import is_content
from logictrack_vllm.english.words import symbol_words
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import (
    Compound,
    Connective,
    Formula,
    FormulaError,
    Quantified,
    Quantifier,
    quantifiers,
)
from logictrack_vllm.logic.pool import Satisfiable, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import symbols
from logictrack_vllm.policies.rule_set import Case, RuleSet
from logictrack_vllm.reading.problem import premise_id

_AFFIXES = re.compile(r"^(?:un|non|in|im|il|ir|dis)(?=....)|(?<=...)(?:ing|ed|er|or|est|ly|e|s)$")
_ROOT = 5
"""Related words meet in this many letters: "manager" and "managed", "unsafe" and "safe"."""

_GROUP = 8


@dataclass(frozen=True)
class Finding:
    """One that is not a `fault` may be just what the author meant."""

    message: str
    fault: bool = True


async def check_rules(pool: SolverPool, rule_set: RuleSet) -> list[Finding]:
    findings = [*_unfinished(rule_set), *_near_duplicates(rule_set)]
    match await pool.check(rule_set.lines, scenario=False):
        case Unsatisfiable(core=core):
            return [*findings, Finding(f"{', '.join(core)} contradict each other")]
        case Undecided(reason=reason):
            return [*findings, Finding(f"the rules may not be consistent: {reason}")]
    findings += [finding async for finding in _dead_rules(pool, rule_set)]
    for case in rule_set.cases:
        if failure := await _failure(pool, rule_set, case):
            findings.append(Finding(f'case "{case.name}" {failure}'))
    return findings


def _unfinished(rule_set: RuleSet) -> Iterator[Finding]:
    for index, rule in enumerate(rule_set.rules):
        name = premise_id(index)
        if not rule.reviewed:
            yield Finding(f'{name} is not reviewed: "{rule.text}"')
        if rule.formula is None:
            yield Finding(f"{name} has no formula, so answers may be conditional", fault=False)
        elif rule.english not in (None, english := to_english(rule.formula, rule.text)):
            # Version 1 read formulas back in other words, so there a difference shows nothing.
            stale = f'the `english` of {name} is out of date; its formula says "{english}"'
            yield Finding(stale, fault=rule_set.version > 1)
    for doubt in rule_set.doubts:
        yield Finding(f"answers are conditional until this doubt is deleted: {doubt}", fault=False)


def _near_duplicates(rule_set: RuleSet) -> Iterator[Finding]:
    """Z3 takes such symbols to be unrelated, so it may find open what the English decides."""
    sharing: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
    for symbol in (each for formula in rule_set.lines.values() for each in symbols(formula)):
        for word in filter(is_content, symbol_words(symbol.name)):
            sharing[_AFFIXES.sub("", word)[:_ROOT]].add((symbol.name, len(symbol.args)))
    groups = (sorted(name for name, _ in group) for group in sharing.values())
    for left, right in sorted({(first, other) for first, *rest in groups for other in rest}):
        yield Finding(f"{left} and {right} look alike, but are unrelated symbols", fault=False)


async def _dead_rules(pool: SolverPool, rule_set: RuleSet) -> AsyncIterator[Finding]:
    """A rule counts against itself: its condition may lead to what another rule forbids."""
    lines = rule_set.lines
    conditions = {name: fires for name, line in lines.items() if (fires := _fires(line))}
    async for name in _doubtful(pool, lines, conditions):
        match await pool.check(lines | {"fires": conditions[name]}, scenario=False):
            case Unsatisfiable(core=core):
                others = ", ".join(each for each in core if each not in (name, "fires"))
                yield Finding(f"{name} can never apply" + (f", given {others}" if others else ""))
            case Undecided(reason=reason):
                yield Finding(f"{name} may never apply: {reason}", fault=False)


async def _doubtful(pool: SolverPool, lines: Lines, conditions: Lines) -> AsyncIterator[str]:
    """Conditions that can be met at once can each be met, so one check may clear several.

    Each names one more thing, which costs too much once a rule is about pairs of things.
    """
    names = list(conditions)
    in_groups = all(quantifiers(line) <= 1 for line in lines.values())
    for start in range(0, len(names), _GROUP):
        group = {f"{name} fires": conditions[name] for name in names[start : start + _GROUP]}
        outcome = await pool.check(lines | group, scenario=False) if in_groups else None
        if not isinstance(outcome, Satisfiable):
            for name in names[start : start + _GROUP]:
                yield name


def _fires(rule: Formula) -> Formula | None:
    """That something meets the rule's condition, if it has one."""
    match rule:
        case Compound(Connective.IMPLIES, condition):
            return condition
        case Quantified(Quantifier.FORALL, variable, body) if inner := _fires(body):
            return Quantified(Quantifier.EXISTS, variable, inner)
    return None


async def _failure(pool: SolverPool, rule_set: RuleSet, case: Case) -> str | None:
    facts = {f"fact {number}": fact for number, fact in enumerate(case.facts, 1)}
    try:
        decision = await decide(pool, rule_set.lines | facts, case.claim, scenarios=False)
    except FormulaError as error:
        return f"does not fit the rules: {error}"
    if decision.result.capitalize() == case.answer:
        return None
    grounds = f", by {', '.join(decision.uses)}" if decision.uses else ""
    cause = f": {decision.reason}" if decision.result is Result.UNDECIDED else grounds
    return f"should be {case.answer}, but is {decision.result.capitalize()}{cause}"
