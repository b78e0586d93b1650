"""Problems that climb a chain of made-up kinds, each of which has a trait."""

from itertools import pairwise, zip_longest
from random import Random

from logictrack_training.reasoner.warm import words
from logictrack_training.reasoner.warm.theory import ANYONE, Fact, Puzzle, Rule, sentence

_OPEN_SHARE = 0.05
_SHUFFLED_SHARE = 0.25


def taxonomy(chance: Random) -> Puzzle:
    rhymes = chance.choices(words.RHYMES, k=2)
    onsets = chance.sample(words.ONSETS, chance.randint(5, 10))
    stray, *kinds = (_kind(onset + chance.choice(rhymes)) for onset in onsets)
    adjectives = chance.sample(words.ADJECTIVES, len(kinds))
    traits = [Fact(ANYONE, each, holds=chance.random() < 0.6) for each in adjectives]
    links = [_rule(kind, parent, chance) for kind, parent in pairwise(kinds)]
    described = [_rule(kind, trait, chance) for kind, trait in zip(kinds, traits, strict=True)]
    rules = [rule for pair in zip_longest(described, links) for rule in pair if rule]
    if chance.random() < _SHUFFLED_SHARE:
        chance.shuffle(rules)

    name = chance.choice(words.NAMES)
    hops = min(chance.randint(3, 6), len(kinds) - 1)
    start = chance.randint(0, len(kinds) - 1 - hops)
    lead = asked = traits[start + hops - chance.randint(0, 1)]
    if start and chance.random() < _OPEN_SHARE:
        lead, asked = kinds[-1], traits[chance.randrange(start)]
    # Without it, finding the claim's adjective would be enough.
    rules.insert(chance.randint(0, len(rules)), _rule(stray, asked.opposite, chance))
    claim = chance.choice([asked, asked.opposite])
    return Puzzle((*rules, kinds[start].about(name)), claim.about(name), lead.about(name))


def _kind(noun: str) -> Fact:
    return Fact(ANYONE, f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}")


def _rule(kind: Fact, result: Fact, chance: Random) -> Rule:
    if opening := chance.choice(["every", "each", ""]):
        text = f"{opening} {kind.word.split()[-1]} {result.predicate()}"
    else:
        text = f"{_plural(kind)} are {_plural(result) if ' ' in result.word else result.complement}"
    return Rule(sentence(text), (kind,), result)


def _plural(kind: Fact) -> str:
    noun = kind.word.split()[-1]
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"
