"""The choices that the phrases of one sentence share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from logictrack_benchmarks.generated.stock import Topic

_TRIES = 20
_POSSESSIVES = {"he": "his", "she": "her", "it": "its", "they": "their"}


@dataclass
class Scene:
    topic: Topic
    random: Random
    pronoun: str
    """What the sentence would call its subject."""
    has_pronoun: bool
    """If so, no object is named after someone that the pronoun could mean."""
    is_group: bool
    """Whether a plural verb has several subjects, unlike in "they are a pilot"."""
    used: set[str] = field(default_factory=set)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def one_of(self, *options: str) -> str:
        return self.random.choice(options)

    def fresh(self, entries: Sequence[str]) -> str:
        """An entry whose last word is new to the sentence, if one is easily found."""
        for _ in range(_TRIES):
            entry = self.random.choice(entries)
            if (last := entry.split()[-1]) not in self.used:
                break
        self.used.add(last)
        return entry

    def name(self) -> str:
        names = self.topic.names
        if self.chance(0.18):
            return f"the {self.noun()}"
        return self.fresh(names.get(self.pronoun) or self.random.choice(list(names.values())))

    def noun(self) -> str:
        noun = self.fresh(self.topic.nouns)
        return f"{self.fresh(self.topic.modifiers)} {noun}" if self.chance(0.25) else noun

    def relative(self) -> str:
        return (
            self.one_of("who", "who", "that") if self.topic.human else self.one_of("that", "which")
        )

    def action(self, plural: bool) -> tuple[str, str]:
        """A verb in its base form, and whatever follows it."""
        if self.chance(0.15):
            verb, _, rest = self.fresh(self.topic.actions).partition(" ")
            return verb, rest
        if self.chance(0.15) and not self.has_pronoun:
            return self.relation()
        verb = self.fresh(list(self.topic.complements))
        return verb, self.complement(verb, plural)

    def relation(self) -> tuple[str, str]:
        verb, _, preposition = self.fresh(self.topic.relations).partition(" ")
        return verb, f"{preposition} {self.name()}".strip()

    def complement(self, verb: str, plural: bool) -> str:
        possessive = "their" if plural else _POSSESSIVES[self.pronoun]
        return self.fresh(self.topic.complements[verb]).replace("their", possessive)
