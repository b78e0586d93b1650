"""The warm start: generated puzzles, with proofs that no model wrote.

They are new problems in the sentence shapes of ProofWriter and ProntoQA.
"""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path
from random import Random

from logictrack_training.examples import Trajectory, Writer
from logictrack_vllm.audit.steps import Answer
from logictrack_vllm.audit.trace import Label, Step, StepStatus
from logictrack_vllm.logic.decision import decide
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.reading.problem import Problem, Statement, premise_id

_LISTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

NAMES: list[str] = _LISTS["names"].split()
ANIMALS: list[str] = [f"the {animal}" for animal in _LISTS["animals"].split()]
VERBS: list[str] = _LISTS["verbs"].split()
ADJECTIVES: list[str] = _LISTS["adjectives"].split()
ONSETS: list[str] = ["", *_LISTS["onsets"].split()]
RHYMES: list[str] = _LISTS["rhymes"].split()

ANYONE = "x"
_MAX_STEPS = 7
_OPEN_RULE_BASES = 0.2
_USABLE_SHARE = 0.75
_GENERAL_SHARE = 0.75
_OPEN_TAXONOMIES = 0.05
_SHUFFLED_SHARE = 0.25
_TAXONOMY_SHARE = 0.33


@dataclass(frozen=True)
class Fact:
    """`word` is an adjective, a noun with its article or, with an `object`, a bare verb.

    In a rule, the subject may be `ANYONE`.
    """

    subject: str
    word: str
    object: str | None = None
    holds: bool = True

    @property
    def opposite(self) -> "Fact":
        return replace(self, holds=not self.holds)

    def about(self, thing: str) -> "Fact":
        return replace(self, subject=thing) if self.subject == ANYONE else self

    def predicate(self, *, plural: bool = False) -> str:
        if self.object is None:
            return f"{'are' if plural else 'is'} {self.complement}"
        if self.holds:
            return f"{self.word}{'' if plural else 's'} {self.object}"
        return f"{'do' if plural else 'does'} not {self.word} {self.object}"

    @property
    def complement(self) -> str:
        return self.word if self.holds else f"not {self.word}"

    @property
    def text(self) -> str:
        return sentence(f"{self.subject} {self.predicate()}")

    @property
    def logic(self) -> str:
        things = (each.lower().replace(" ", "_") for each in (self.subject, self.object) if each)
        return f"{'' if self.holds else 'not '}{self.word.split()[-1]}({', '.join(things)})"


@dataclass(frozen=True)
class HornRule:
    text: str
    conditions: tuple[Fact, ...]
    result: Fact

    @property
    def logic(self) -> str:
        body = f"{' and '.join(each.logic for each in self.conditions)} -> {self.result.logic}"
        return f"forall {ANYONE}. {body}" if self.conditions[0].subject == ANYONE else body


@dataclass(frozen=True)
class Puzzle:
    """`lead` is what its proof arrives at: the claim, its opposite, or a dead end."""

    premises: tuple[Fact | HornRule, ...]
    claim: Fact
    lead: Fact


def stated(line: Fact | HornRule) -> Statement:
    return Statement(line.text, parse(line.logic))


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


class ForwardChainer:
    """Forward chaining, which finds short proofs that use one rule a step."""

    def __init__(self, premises: Sequence[Fact | HornRule]) -> None:
        self._ids = {line: premise_id(index) for index, line in enumerate(premises)}
        self._grounds: dict[Fact, tuple[Fact | HornRule, ...]] = {
            line: () for line in premises if isinstance(line, Fact)
        }
        rules = [line for line in premises if isinstance(line, HornRule)]
        while found := self._round(rules):
            self._grounds |= found

    @property
    def known(self) -> list[Fact]:
        """The given facts, then those that follow, the nearest first."""
        return list(self._grounds)

    def path(self, goal: Fact) -> list[Fact]:
        """What has to be derived on the way to a known fact, which comes last."""
        needs = [line for line in self._grounds[goal] if isinstance(line, Fact)]
        before = (fact for need in needs for fact in self.path(need))
        return list(dict.fromkeys([*before, goal])) if needs else []

    def proof(self, goal: Fact) -> list[Step]:
        """A given fact takes one step, which repeats it."""
        path = self.path(goal)
        if not path:
            return [_step("S1", goal, (self._ids[goal],))]
        ids = self._ids | {fact: f"S{number}" for number, fact in enumerate(path, 1)}
        return [
            _step(ids[fact], fact, tuple(ids[line] for line in ids if line in self._grounds[fact]))
            for fact in path
        ]

    def _round(self, rules: list[HornRule]) -> dict[Fact, tuple[Fact | HornRule, ...]]:
        found: dict[Fact, tuple[Fact | HornRule, ...]] = {}
        for thing in dict.fromkeys(fact.subject for fact in self._grounds):
            for rule in rules:
                needs = [condition.about(thing) for condition in rule.conditions]
                result = rule.result.about(thing)
                if result not in self._grounds and all(need in self._grounds for need in needs):
                    found.setdefault(result, (rule, *needs))
        return found


def _step(name: str, fact: Fact, uses: tuple[str, ...]) -> Step:
    return Step(id=name, text=fact.text, status=StepStatus.VERIFIED, uses=uses)


def rule_base(chance: Random) -> Puzzle:
    """About a few people or animals, whose rules have one condition or two."""
    world = _World(chance)
    facts = list(dict.fromkeys(world.fact() for _ in range(chance.randint(2, 10))))
    facts.sort(key=lambda fact: fact.subject)
    rules: list[HornRule] = []
    for _ in range(chance.randint(3, 8)):
        rules.append(world.rule(ForwardChainer([*facts, *rules])))
    chance.shuffle(rules)
    premises: tuple[Fact | HornRule, ...] = tuple(dict.fromkeys([*facts, *rules]))

    prover = ForwardChainer(premises)
    lengths = {fact: len(prover.path(fact)) for fact in prover.known}
    near = [fact for fact, length in lengths.items() if length <= _MAX_STEPS]
    (lead,) = chance.choices(near, [0.4 + lengths[fact] ** 2 for fact in near])
    asked = world.new_fact(prover, lead.subject) if chance.random() < _OPEN_RULE_BASES else lead
    return Puzzle(premises, chance.choice([asked, asked.opposite]), lead)


class _World:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        animals = chance.random() < 0.5
        self._things = chance.sample(ANIMALS if animals else NAMES, chance.randint(2, 4))
        self._verbs = chance.sample(VERBS, 3) if animals else []
        self._adjectives = chance.sample(ADJECTIVES, 5 if animals else 8)
        self._denials = chance.choice([0, 0.2])
        self._people = chance.random() < 0.5

    def fact(self, subject: str | None = None) -> Fact:
        chance = self._chance
        subject, holds = subject or chance.choice(self._things), chance.random() >= self._denials
        if self._verbs and chance.random() < 0.6:
            return Fact(subject, chance.choice(self._verbs), chance.choice(self._things), holds)
        return Fact(subject, chance.choice(self._adjectives), holds=holds)

    def new_fact(self, prover: ForwardChainer, subject: str | None) -> Fact:
        """One that is not known either way, if that is soon found."""
        known = prover.known
        tries = [self.fact(subject) for _ in range(8)]
        return min(tries, key=lambda fact: fact in known or fact.opposite in known)

    def rule(self, prover: ForwardChainer) -> HornRule:
        """Most go on from the furthest facts so far, which makes for long proofs."""
        chance, known = self._chance, prover.known
        first = chance.choice(known[-2:]) if chance.random() < _USABLE_SHARE else self.fact()
        subject, conditions = first.subject, [first]
        if chance.random() < 0.5:
            others = [fact for fact in known if fact.subject == subject and fact != first]
            conditions.append(chance.choice([*others, *others, self.fact(subject)]))
            chance.shuffle(conditions)
        elsewhere = self._verbs and chance.random() < 0.3
        result = self.new_fact(prover, None if elsewhere else subject)
        if chance.random() < _GENERAL_SHARE:
            conditions = [replace(each, subject=ANYONE) for each in conditions]
            result = result if elsewhere else replace(result, subject=ANYONE)
        distinct = tuple(dict.fromkeys(conditions))
        return HornRule(sentence(self._wording(distinct, result)), distinct, result)

    def _wording(self, conditions: tuple[Fact, ...], result: Fact) -> str:
        first, *rest = conditions
        if first.subject != ANYONE:
            return f"if {' and '.join(map(self._clause, conditions))} then {self._clause(result)}"
        traits = not any(each.object for each in conditions) and first.holds
        plain = traits and all(each.holds for each in rest) and not result.object
        if plain and result.subject == ANYONE and self._chance.random() < 0.55:
            described = ", ".join(each.word for each in conditions)
            group = f"{self._chance.choice(['all ', ''])}{described}"
            return f"{group} {'people' if self._people else 'things'} are {result.complement}"
        more = (each.complement if traits else self._clause(each) for each in rest)
        opening = f"{'someone' if self._people else 'something'} {first.predicate()}"
        return f"if {' and '.join([opening, *more])} then {self._clause(result)}"

    def _clause(self, fact: Fact) -> str:
        if fact.subject != ANYONE:
            return f"{fact.subject} {fact.predicate()}"
        return f"{'they' if self._people else 'it'} {fact.predicate(plural=self._people)}"


def taxonomy(chance: Random) -> Puzzle:
    """It climbs a chain of made-up kinds, each of which has a trait."""
    rhymes = chance.choices(RHYMES, k=2)
    onsets = chance.sample(ONSETS, chance.randint(5, 10))
    stray, *kinds = (_kind(onset + chance.choice(rhymes)) for onset in onsets)
    adjectives = chance.sample(ADJECTIVES, len(kinds))
    traits = [Fact(ANYONE, each, holds=chance.random() < 0.6) for each in adjectives]
    links = [_rule(kind, parent, chance) for kind, parent in pairwise(kinds)]
    described = [_rule(kind, trait, chance) for kind, trait in zip(kinds, traits, strict=True)]
    rules = [rule for pair in zip_longest(described, links) for rule in pair if rule]
    if chance.random() < _SHUFFLED_SHARE:
        chance.shuffle(rules)

    name = chance.choice(NAMES)
    hops = min(chance.randint(3, 6), len(kinds) - 1)
    start = chance.randint(0, len(kinds) - 1 - hops)
    lead = asked = traits[start + hops - chance.randint(0, 1)]
    if start and chance.random() < _OPEN_TAXONOMIES:
        lead, asked = kinds[-1], traits[chance.randrange(start)]
    # Without it, finding the claim's adjective would be enough.
    rules.insert(chance.randint(0, len(rules)), _rule(stray, asked.opposite, chance))
    claim = chance.choice([asked, asked.opposite])
    return Puzzle((*rules, kinds[start].about(name)), claim.about(name), lead.about(name))


def _kind(noun: str) -> Fact:
    return Fact(ANYONE, f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}")


def _rule(kind: Fact, result: Fact, chance: Random) -> HornRule:
    if opening := chance.choice(["every", "each", ""]):
        text = f"{opening} {kind.word.split()[-1]} {result.predicate()}"
    else:
        text = f"{_plural(kind)} are {_plural(result) if ' ' in result.word else result.complement}"
    return HornRule(sentence(text), (kind,), result)


def _plural(kind: Fact) -> str:
    noun = kind.word.split()[-1]
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"


async def solved(count: int, seed: int) -> list[Trajectory]:
    """Z3 has to agree with each answer."""
    chance = Random(seed)
    trajectories: list[Trajectory] = []
    with SolverPool(threads=1, timeout=60) as pool:
        while len(trajectories) < count:
            puzzle = (taxonomy if chance.random() < _TAXONOMY_SHARE else rule_base)(chance)
            trajectory = _proved(puzzle)
            if await _decision(pool, puzzle) == trajectory.answer.text.lower():
                trajectories.append(trajectory)
    return trajectories


def _proved(puzzle: Puzzle) -> Trajectory:
    prover, claim = ForwardChainer(puzzle.premises), puzzle.claim
    steps = prover.proof(puzzle.lead)
    label = {claim: Label.TRUE, claim.opposite: Label.FALSE}.get(puzzle.lead, Label.UNKNOWN)
    if label is Label.UNKNOWN:
        steps = steps if prover.path(puzzle.lead) else []
        name = f"S{len(steps) + 1}"
        steps.append(Step(id=name, text=claim.text, status=StepStatus.VERIFIED, open=True))
    problem = Problem(tuple(map(stated, puzzle.premises)), stated(claim))
    return Trajectory(problem, tuple(steps), Answer(label.value, label.value), Writer.SOLVER)


async def _decision(pool: SolverPool, puzzle: Puzzle) -> str:
    """Forward chaining misses contradictions, and what follows by contraposition."""
    lines = {premise_id(index): parse(line.logic) for index, line in enumerate(puzzle.premises)}
    return (await decide(pool, lines, parse(puzzle.claim.logic), scenarios=False)).result
