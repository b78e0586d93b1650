"""Problems about a few people or animals, whose rules have one condition or two."""

from dataclasses import replace
from random import Random

from logictrack_training.reasoner.warm import words
from logictrack_training.reasoner.warm.prover import Prover
from logictrack_training.reasoner.warm.theory import ANYONE, Fact, Puzzle, Rule, sentence

_MAX_STEPS = 7
_OPEN_SHARE = 0.2
_USABLE_SHARE = 0.75
_GENERAL_SHARE = 0.75


def rule_base(chance: Random) -> Puzzle:
    world = _World(chance)
    facts = list(dict.fromkeys(world.fact() for _ in range(chance.randint(2, 10))))
    facts.sort(key=lambda fact: fact.subject)
    rules: list[Rule] = []
    for _ in range(chance.randint(3, 8)):
        rules.append(world.rule(Prover([*facts, *rules])))
    chance.shuffle(rules)
    premises: tuple[Fact | Rule, ...] = tuple(dict.fromkeys([*facts, *rules]))

    prover = Prover(premises)
    lengths = {fact: len(prover.path(fact)) for fact in prover.known}
    near = [fact for fact, length in lengths.items() if length <= _MAX_STEPS]
    (lead,) = chance.choices(near, [0.4 + lengths[fact] ** 2 for fact in near])
    asked = world.new_fact(prover, lead.subject) if chance.random() < _OPEN_SHARE else lead
    return Puzzle(premises, chance.choice([asked, asked.opposite]), lead)


class _World:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        animals = chance.random() < 0.5
        self._things = chance.sample(
            words.ANIMALS if animals else words.NAMES, chance.randint(2, 4)
        )
        self._verbs = chance.sample(words.VERBS, 3) if animals else []
        self._adjectives = chance.sample(words.ADJECTIVES, 5 if animals else 8)
        self._denials = chance.choice([0, 0.2])
        self._people = chance.random() < 0.5

    def fact(self, subject: str | None = None) -> Fact:
        chance = self._chance
        subject, holds = subject or chance.choice(self._things), chance.random() >= self._denials
        if self._verbs and chance.random() < 0.6:
            return Fact(subject, chance.choice(self._verbs), chance.choice(self._things), holds)
        return Fact(subject, chance.choice(self._adjectives), holds=holds)

    def new_fact(self, prover: Prover, subject: str | None) -> Fact:
        """One that is not known either way, if that is soon found."""
        known = prover.known
        tries = [self.fact(subject) for _ in range(8)]
        return min(tries, key=lambda fact: fact in known or fact.opposite in known)

    def rule(self, prover: Prover) -> Rule:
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
        return Rule(sentence(self._wording(distinct, result)), distinct, result)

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
