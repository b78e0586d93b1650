"""What is wrong with a rule set. Only a case in English may need a model."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

from logictrack_vllm.audit.answer_reader import AnswerReader
from logictrack_vllm.audit.ledger import Ledger, Lines
from logictrack_vllm.audit.trust import solve
from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import symbol_words
from logictrack_vllm.logic.decision import Result, decide
from logictrack_vllm.logic.formula import Compound, FormulaError, Function, predicates, quantifiers
from logictrack_vllm.logic.pool import Satisfiable, SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import IMPLIES, condition_met, generalised, said_of, symbols
from logictrack_vllm.policies.rule_set import Case, RuleSet
from logictrack_vllm.reading.case import own_part
from logictrack_vllm.reading.formulas import Formulas
from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.problem import Policy, premise_id

_GROUP = 8
_NAMED = 20
_MAX_PAIRS = 200
_FILLERS = ("is", "a", "an", "the")


@dataclass(frozen=True)
class Remark:
    """One that is not a `fault` may be just what the author meant."""

    message: str
    fault: bool = True


async def check_rules(
    pool: SolverPool, rule_set: RuleSet, reader: Formulas | None = None, *, reviewing: bool = False
) -> list[Remark]:
    """Cases in English are run only with a `reader`. A review lists no unreviewed rules."""
    findings = [*_unfinished(rule_set, reviewing), *_twins(rule_set)]
    match await pool.check(rule_set.lines, scenario=False):
        case Unsatisfiable(core=core):
            return [*findings, Remark(f"{', '.join(core)} contradict each other")]
        case Undecided(reason=reason):
            return [*findings, Remark(f"the rules may not be consistent: {reason}")]
    findings += [finding async for finding in _dead_rules(pool, rule_set)]
    findings += [finding async for finding in _clashes(pool, rule_set.lines)]
    policy = rule_set.as_policy("") if reader and any(e.question for e in rule_set.cases) else None
    for number, case in enumerate(rule_set.cases, 1):
        failure = await _failure(pool, rule_set, case) if case.claim else None
        if case.question and reader and policy:
            failure = await _failure_in_english(pool, policy, reader, case)
        if failure:
            findings.append(Remark(f'case "{case.name or case.question or number}" {failure}'))
    return findings


def _unfinished(rule_set: RuleSet, reviewing: bool) -> Iterator[Remark]:
    glossary = rule_set.glossary()
    if rule_set.unreviewed and not reviewing:
        yield Remark(f"not reviewed: {rule_set.unreviewed}")
    for index, rule in enumerate(rule_set.rules):
        name = premise_id(index)
        if rule.formula is None:
            yield Remark(f"{name} has no formula, so answers may be conditional", fault=False)
        elif rule.english and rule.english != (english := rule_set.english(rule, glossary)):
            # Version 1 read formulas back in other words, so there a difference shows nothing.
            stale = f'the `english` of {name} is out of date; its formula says "{english}"'
            yield Remark(stale, fault=rule_set.version > 1)
    for each in rule_set.vocabulary:
        if each.symbol not in glossary.glosses:
            yield Remark(f"the vocabulary has {each.symbol}, which no rule uses")
    defined = {each.symbol for each in rule_set.vocabulary}
    if guessed := [name for name, e in glossary.glosses.items() if e.ask and name not in defined]:
        facts = ", ".join(guessed[:_NAMED]) + " and more" * bool(guessed[_NAMED:])
        yield Remark(f"no vocabulary says what staff may state. It is taken to be {facts}", False)
    for doubt in rule_set.doubts:
        yield Remark(f"answers are conditional until this doubt is deleted: {doubt}", fault=False)


def _twins(rule_set: RuleSet) -> Iterator[Remark]:
    """Z3 takes two spellings of one thing to be unrelated, and finds open what English decides."""
    spellings: defaultdict[frozenset[str], set[tuple[str, int]]] = defaultdict(set)
    for each in (each for formula in rule_set.lines.values() for each in symbols(formula)):
        words = {stem(word.lower()) for word in symbol_words(each.name) if word not in _FILLERS}
        spellings[frozenset(words)].add((each.name, len(each.args)))
    for group in spellings.values():
        if len(group) > 1:
            names = " and ".join(sorted(name for name, _ in group))
            yield Remark(f"{names} have the same words, but are unrelated symbols", fault=False)


async def _dead_rules(pool: SolverPool, rule_set: RuleSet) -> AsyncIterator[Remark]:
    """A rule counts against itself: its condition may lead to what another rule forbids."""
    lines = rule_set.lines
    conditions = {name: fires for name, line in lines.items() if (fires := condition_met(line))}
    async for name in _doubtful(pool, lines, conditions):
        match await pool.check(lines | {"fires": conditions[name]}, scenario=False):
            case Unsatisfiable(core=core):
                others = ", ".join(each for each in core if each not in (name, "fires"))
                yield Remark(f"{name} can never apply" + (f", given {others}" if others else ""))
            case Undecided(reason=reason):
                yield Remark(f"{name} may never apply: {reason}", fault=False)


async def _clashes(pool: SolverPool, lines: Lines) -> AsyncIterator[Remark]:
    """Two rules that one case can meet, and not keep. Mostly, one is an exception to the other."""
    concluding: defaultdict[str, dict[str, Compound]] = defaultdict(dict)
    for name, line in lines.items():
        variables, body = generalised(line)
        case = said_of(body, dict.fromkeys(variables, Function("a case")))
        if len(variables) < 2 and isinstance(case, Compound) and case.connective is IMPLIES:
            for symbol in predicates(case.right):
                concluding[symbol][name] = case
    pairs = (
        dict(pair)
        for rules in concluding.values()
        for pair in combinations(rules.items(), 2)
        if pair[0][1].right != pair[1][1].right
    )
    for pair in {tuple(each): each for each in islice(pairs, _MAX_PAIRS)}.values():
        results = {name: rule.right for name, rule in pair.items()}
        if isinstance(await pool.check(results, scenario=False), Unsatisfiable):
            met = lines | {name: rule.left for name, rule in pair.items()}
            if isinstance(await pool.check(met, scenario=False), Satisfiable):
                clash = "give opposite answers to a case that meets both. Is one an exception?"
                yield Remark(f"{' and '.join(pair)} {clash}", fault=False)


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


async def _failure(pool: SolverPool, rule_set: RuleSet, case: Case) -> str | None:
    assert case.claim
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


async def _failure_in_english(
    pool: SolverPool, policy: Policy, reader: Formulas, case: Case
) -> str | None:
    """It is read as a request's question is, and the failure shows how."""
    problem = read_problem([{"role": "user", "content": case.question}], policy=policy)
    read = await reader.plainly(problem)
    read = read if reader.will_do(read) else await reader.by_model(problem, read)
    ledger = await Ledger.read(read.problem).checked(pool)
    solution, expected = await solve(pool, ledger), AnswerReader.of(ledger).leading(case.answer)
    if solution.answer is None:
        return f"has no answer: {read.fault or solution.caveat}"
    if expected and expected.value == solution.answer:
        return None
    own = own_part(read.problem)
    said = " ".join(each.text for each in (*own.statements, own.quantity) if each)
    grounds = f", by {', '.join(solution.uses)}" if solution.uses else ""
    return f"should be {case.answer}, but is {solution.answer}{grounds}. It was read as: {said}"
