"""Correct one-step conclusions from a row's gold logic, and steps that were damaged on purpose."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random

from logictrack_benchmarks.data import GoldLogic, Row
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.translation.decisions import from_gold
from logictrack_benchmarks.translation.wording import Wording, atom_of
from logictrack_vllm.logic.decision import Result
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.shape import AND, IMPLIES, members, negate

BENCHMARKS = (*templates.BENCHMARKS, "proverqa")
_STRANGER = "Morgan"
_MOST_CONVERSES = 3

Premise = tuple[str, Formula]


class Damage(StrEnum):
    NEGATION = "negation flipped"
    NAME = "name swapped"
    CONVERSE = "converse"
    PREMISE = "premise dropped"
    NUMBER = "number changed"


@dataclass(frozen=True)
class Trial:
    """A first step on `row`, and its gold formula. Premises are named by their sentences."""

    row: Row
    text: str
    formula: Formula
    cited: tuple[str, ...]
    damage: Damage | None = None
    dropped: str | None = None


async def trials(pool: SolverPool, row: Row, seed: int) -> list[Trial]:
    """One correct step, if the row allows any, and at most one for each kind of damage."""
    if (logic := templates.logic_of(row)) is None:
        return []
    wording = Wording.of_published(logic) if row.logic else Wording.of_templates(logic)
    story = _Story(row, logic, wording, Random(f"{seed} {row.benchmark} {row.id}"))
    correct = await story.correct_step(pool)
    if correct is None or not await is_as_meant(pool, correct):
        return []
    kept: dict[Damage | None, Trial] = {None: correct}
    for trial in story.damaged(correct):
        if trial.damage not in kept and await is_as_meant(pool, trial):
            kept[trial.damage] = trial
    return list(kept.values())


async def is_as_meant(pool: SolverPool, trial: Trial) -> bool:
    """Whether, by gold logic, a correct step follows and a damaged one does not."""
    logic = templates.logic_of(trial.row)
    assert logic is not None
    premises = (premise for premise in logic.premises if premise[0] != trial.dropped)
    result = (await from_gold(pool, premises, trial.formula)).result
    return result in ((Result.FALSE, Result.UNKNOWN) if trial.damage else (Result.TRUE,))


class _Story:
    def __init__(self, row: Row, logic: GoldLogic, wording: Wording, random: Random) -> None:
        self._row = row
        self._wording = wording
        self._random = random
        self._facts = [premise for premise in logic.premises if atom_of(premise[1])]
        self._rules = [premise for premise in logic.premises if not atom_of(premise[1])]
        self._things = [Function(name) for name in wording.names]
        random.shuffle(self._rules)
        random.shuffle(self._things)

    async def correct_step(self, pool: SolverPool) -> Trial | None:
        """A new fact that follows from one rule and the facts that the rule mentions."""
        known = {atom_of(fact) for _, fact in self._facts}
        for text, rule in self._instances():
            atoms = list(dict.fromkeys(node for node in walk(rule) if isinstance(node, Atom)))
            facts = [fact for fact in self._facts if atom_of(fact[1]) in atoms]
            for atom in atoms:
                if facts and atom not in known and self._wording.say(atom):
                    decision = await from_gold(pool, [*facts, (text, rule)], atom)
                    if decision.result in (Result.TRUE, Result.FALSE):
                        literal = atom if decision.result is Result.TRUE else Not(atom)
                        return next(self._said(literal, decision.uses))
        return None

    def damaged(self, step: Trial) -> Iterator[Trial]:
        """Candidates, some of which may follow all the same."""
        yield from self._said(negate(step.formula), step.cited, Damage.NEGATION)
        for thing in [*self._things, Function(_STRANGER)]:
            yield from self._said(_about(step.formula, thing), step.cited, Damage.NAME)
        converses = list(self._converses())
        yield from self._random.sample(converses, min(len(converses), _MOST_CONVERSES))
        for premise in self._random.sample(step.cited, len(step.cited)):
            cited = tuple(each for each in step.cited if each != premise)
            yield replace(step, cited=cited, damage=Damage.PREMISE, dropped=premise)

    def _converses(self) -> Iterator[Trial]:
        """A rule stated backwards, or used backwards on a fact."""
        for text, rule in self._rules:
            if converse := _converse(rule):
                yield from self._said(converse, (text,), Damage.CONVERSE)
        facts = {fact: text for text, fact in self._facts}
        for text, rule in self._instances():
            if isinstance(rule, Compound) and rule.connective is IMPLIES and rule.right in facts:
                for condition in members(rule.left, AND):
                    yield from self._said(condition, (text, facts[rule.right]), Damage.CONVERSE)

    def _instances(self) -> Iterator[Premise]:
        for text, rule in self._rules:
            if not isinstance(rule, Quantified):
                yield text, rule
            elif rule.quantifier is Quantifier.FORALL:
                yield from ((text, _instance(rule, thing)) for thing in self._things)

    def _said(
        self, formula: Formula, cited: tuple[str, ...], damage: Damage | None = None
    ) -> Iterator[Trial]:
        if text := self._wording.say(formula):
            yield Trial(self._row, text, formula, cited, damage)


def _instance(rule: Quantified, thing: Function) -> Formula:
    return rewrite(rule.body, lambda node: thing if node == Variable(rule.variable) else node)


def _about(literal: Formula, thing: Function) -> Formula:
    return rewrite(
        literal, lambda n: replace(n, args=(thing, *n.args[1:])) if isinstance(n, Atom) else n
    )


def _converse(rule: Formula) -> Formula | None:
    if isinstance(rule, Quantified) and rule.quantifier is Quantifier.FORALL:
        body = _converse(rule.body)
        return body and replace(rule, body=body)
    if isinstance(rule, Compound) and rule.connective is IMPLIES:
        return Compound(IMPLIES, rule.right, rule.left)
    return None
