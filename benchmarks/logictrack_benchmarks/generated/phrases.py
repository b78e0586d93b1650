"""Words with their meaning, what the phrases of one sentence share, and phrases of amounts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

from logictrack_benchmarks.generated.words import Topic
from logictrack_vllm.english.inflection import third_person
from logictrack_vllm.english.tokens import CURRENCIES, unaccented
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Connective,
    Formula,
    Function,
    Not,
    Number,
    Relation,
    Variable,
)
from logictrack_vllm.logic.shape import join, members

SUBJECT = Variable("x")

_UNSPELLED = frozenset(["a", "an", "the", "is", "are"])
_PREPOSITION = "(?:after|at|before|by|during|for|from|in|of|on|to|with)"
_NAME = re.compile(rf"\bthe(?: (?!{_PREPOSITION}\b)[\w-]+)+|[A-Z][\w.-]*(?: [A-Z0-9][\w.-]*)*")


@dataclass(frozen=True)
class Phrase:
    text: str
    formula: Formula
    """What the text says of `SUBJECT`."""
    reaches: bool = False
    """Its first words could govern a verb that follows, as in "can swim and dive"."""


def symbol(text: str) -> str:
    words = re.findall(r"\w+", unaccented(text.lower()))
    return "_".join(word for word in words if word not in _UNSPELLED)


def constant(name: str) -> Function:
    return Function(symbol(name))


def atom(text: str) -> Atom:
    """Of "may enter the lab", `may_enter(x, lab)`."""
    return Atom(symbol(_NAME.sub("", text)), (SUBJECT, *map(constant, _NAME.findall(text))))


def signed(formula: Formula, negated: bool) -> Formula:
    return Not(formula) if negated else formula


def joined(formulas: Iterable[Formula], connective: Connective = Connective.AND) -> Formula:
    """One flat list, which needs no brackets."""
    return join([item for one in formulas for item in members(one, connective)], connective)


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


_NUMERALS = dict(
    enumerate(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], start=2)
) | {12: "twelve", 15: "fifteen", 18: "eighteen", 20: "twenty", 30: "thirty", 50: "fifty"}
_CONTINUOUS = re.compile(
    "gram|kilo|metre|litre|pound|ounce|tonne|gallon|mile|yard|feet|inch|acre|degree|watt|volt|"
    "bar|byte|decibel|minute|year"
)
"""Units that take "less", and not "fewer"."""
_QUANTITY = re.compile(r"\$#|#%|# \w+|#")

Wordings = dict[Relation, list[str]]
_EXACT: Wordings = {Relation.EQUAL: ["{}", "{}", "{}", "exactly {}"]}
_BOUNDS: Wordings = {
    Relation.AT_LEAST: [
        "at least {}",
        "at least {}",
        "at least {}",
        "{} or more",
        "no less than {}",
    ],
    Relation.GREATER: ["more than {}", "more than {}", "over {}"],
    Relation.AT_MOST: ["at most {}", "at most {}", "no more than {}", "{} or less"],
    Relation.LESS: ["less than {}", "less than {}", "under {}"],
    Relation.EQUAL: ["exactly {}"],
}
_LEVELS: Wordings = {
    Relation.AT_LEAST: ["is at least {}", "is {} or more", "is {} or higher"],
    Relation.GREATER: ["exceeds {}", "exceeds {}", "is above {}", "is greater than {}"],
    Relation.AT_MOST: ["is at most {}", "is {} or less", "is no more than {}"],
    Relation.LESS: ["is below {}", "is under {}", "is lower than {}"],
}
_AGES: Wordings = {
    Relation.AT_LEAST: [
        "at least {} years old",
        "at least {} years of age",
        "{} or older",
        "{} years old or older",
        "aged {} or over",
    ],
    Relation.GREATER: ["over {}", "older than {}", "over {} years old", "more than {} years old"],
    Relation.AT_MOST: ["at most {} years old", "{} or younger", "aged {} or under"],
    Relation.LESS: ["under {}", "younger than {}", "under {} years of age"],
}
_EXACT_AGES: Wordings = {Relation.EQUAL: ["{}", "{} years old", "{} years old"]}
_AGE_BOUNDS: Wordings = {
    Relation.AT_LEAST: ["aged {} or over", "aged {} or older"],
    Relation.GREATER: ["over {}", "older than {}"],
    Relation.LESS: ["under {}", "younger than {}"],
}
_STRICT: Wordings = {Relation.GREATER: ["more than {}"]}


def bound(scene: Scene, plural: bool, negated: bool) -> Phrase:
    """As in "works at least 20 hours a week"."""
    if negated:
        measure = _measure(scene, _STRICT, plural=True)
        text = f"{'do' if plural else 'does'} not {measure.text}"
        return Phrase(text, signed(measure.formula, negated), reaches=True)
    if scene.topic.human and scene.chance(0.3):
        return _age(scene, _AGES, "are " if plural else "is ")
    return _measure(scene, _BOUNDS, plural)


def figure(scene: Scene, plural: bool) -> Phrase:
    """As in "earns $40,000". In a condition, a bare number could mean "at least"."""
    if scene.topic.human and scene.chance(0.3):
        return _age(scene, _EXACT_AGES, "are " if plural else "is ")
    return _measure(scene, _EXACT, plural)


def reading(scene: Scene, plural: bool) -> Phrase:
    """As in "balance is $500", to follow a possessive."""
    return _attribute(scene, {Relation.EQUAL: ["is {}"]})


def limit(scene: Scene) -> Phrase:
    """What follows a noun: "under 18", "whose balance exceeds $500"."""
    if scene.topic.human and scene.chance(0.5):
        return _age(scene, _AGE_BOUNDS, "")
    said = _attribute(scene, _LEVELS)
    return Phrase(f"whose {said.text}", said.formula)


def _age(scene: Scene, wordings: Wordings, copula: str) -> Phrase:
    relation, wording = _wording(scene, wordings)
    age = scene.random.choice([12, 16, 18, 21, 60, 65, *scene.random.sample(range(5, 90), 6)])
    return Phrase(copula + wording.format(_numeral(scene, age)), _compare("age", relation, age))


def _measure(scene: Scene, wordings: Wordings, plural: bool) -> Phrase:
    entry = scene.fresh(list(scene.topic.measures))
    verb, _, rest = entry.partition(" ")
    inflected = f"{verb if plural else third_person(verb)} {rest}"
    return _filled(scene, inflected, scene.topic.measures[entry], wordings)


def _attribute(scene: Scene, wordings: Wordings) -> Phrase:
    """ "Balance is $500" has the formula of "has a balance of $500"."""
    entry = scene.fresh(list(scene.topic.attributes))
    having = "has " + _QUANTITY.sub(r"of \g<0>", entry)
    said = _filled(scene, having, scene.topic.attributes[entry], wordings)
    return Phrase(said.text.removeprefix("has ").replace(" of ", " ", 1), said.formula)


def _filled(scene: Scene, entry: str, values: range, wordings: Wordings) -> Phrase:
    relation, wording = _wording(scene, wordings)
    value = Fraction(scene.random.choice(values))
    [slot] = _QUANTITY.findall(entry)
    if slot == "$#":
        if value < 50 and scene.chance(0.3):
            value += Fraction(scene.random.choice([25, 50, 99]), 100)
        sign = scene.one_of(*"$$$$€£")
        unit = CURRENCIES[sign]
        digits = f"{int(value):,}" if value.denominator == 1 else f"{float(value):.2f}"
        quantity = f"{sign}{digits}" if scene.chance(0.8) else f"{digits} {unit}"
    elif slot == "#%":
        unit, quantity = "percent", f"{value}{scene.one_of('%', '%', ' percent')}"
    else:
        unit = slot.removeprefix("#")
        quantity = _numeral(scene, int(value)) + unit
        if unit and not _CONTINUOUS.search(unit):
            wording = wording.replace("less", "fewer")
    text = entry.replace(slot, wording.format(quantity))
    return Phrase(text, _compare(entry.replace(slot, unit), relation, value))


def _wording(scene: Scene, wordings: Wordings) -> tuple[Relation, str]:
    return scene.random.choice([(key, text) for key in wordings for text in wordings[key]])


def _numeral(scene: Scene, value: int) -> str:
    return _NUMERALS[value] if value in _NUMERALS and scene.chance(0.4) else f"{value:,}"


def _compare(words: str, relation: Relation, value: Fraction | int) -> Comparison:
    return Comparison(relation, Function(symbol(words), (SUBJECT,)), Number(Fraction(value)))
