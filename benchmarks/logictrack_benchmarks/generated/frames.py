"""Seeded samples of frames: a text and a formula with the same slots. `frames.toml` lists them."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice
from random import Random

from logictrack_benchmarks.generated.phrases import SUBJECT, Phrase, Scene, constant, joined
from logictrack_benchmarks.generated.slots import SLOTS
from logictrack_benchmarks.generated.words import Split, Topic, contracted, sentence, topics
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    rewrite,
    walk,
)
from logictrack_vllm.logic.parser import parse

_SLOT = re.compile(r"\{(\w+)(?::(\w+))?\}")
_CHOICE = re.compile(r"\[(.*?)\]")
_BY_TOPIC = re.compile(r"<(.*?)/(.*?)>")


@dataclass(frozen=True)
class Frame:
    name: str
    weight: float
    text: str
    formula: Formula

    @property
    def held_out(self) -> bool:
        return self.name.startswith("held_out.")

    def fill(self, topic: Topic, random: Random) -> tuple[str, Formula]:
        text = _BY_TOPIC.sub(r"\1" if topic.human else r"\2", self.text)
        text = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), text)
        unnamed = "they" if topic.human else "it"
        pronoun = random.choice(list(topic.names)) if "{name" in text else unnamed
        filling = _Filling(Scene(topic, random, pronoun, ":pronoun" in text, ":plural" in text))
        text = _SLOT.sub(filling.words, text)
        text = contracted(text) if random.random() < 0.2 else text
        return sentence(text), rewrite(self.formula, filling.meaning)


@cache
def frames() -> list[Frame]:
    tables = tomllib.loads(files(__package__).joinpath("frames.toml").read_text(encoding="utf-8"))
    return [
        Frame(f"{group}.{name}", weight, text, parse(formula))
        for group, table in tables.items()
        for name, (weight, text, formula) in table.items()
    ]


class _Filling:
    """Draws each slot when the text first has it, and then gives the formula the same."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._names: dict[str, str] = {}
        self._phrases: dict[str, Phrase] = {}

    def words(self, match: re.Match[str]) -> str:
        slot, form = match.groups()
        if slot.startswith("name"):
            if slot not in self._names:
                self._names[slot] = self._scene.name()
            return self._names[slot]
        pronoun = self._scene.pronoun if form == "pronoun" else ""
        if slot not in self._phrases:
            plural = form == "plural" or pronoun == "they"
            self._phrases[slot] = SLOTS[slot.rstrip("123")](self._scene, plural)
        return f"{pronoun} {self._phrases[slot].text}".strip()

    def meaning(self, node: Node) -> Node:
        match node:
            case Function(slot):
                return constant(self._names[slot])
            case Atom(slot, (subject,)):
                formula = self._phrases[slot].formula
                return rewrite(formula, lambda part: subject if part == SUBJECT else part)
            case Compound(Connective.AND | Connective.OR as connective, left, right):
                return joined([left, right], connective)
        return node


MAX_ATOMS = 5


@dataclass(frozen=True)
class Pair:
    text: str
    formula: Formula
    construction: str
    """The name of its frame. It starts with `held_out.` if the train split never has it."""


def pairs(split: Split, count: int, seed: int = 0) -> list[Pair]:
    """Pairs with distinct texts. A larger count extends a smaller one."""
    return list(islice(endless(split, seed), count))


def endless(split: Split, seed: int = 0) -> Iterator[Pair]:
    if split not in ("train", "test"):
        raise ValueError(f'the split is "train" or "test", not {split!r}')
    random = Random(f"{split} {seed}")
    offered = [frame for frame in frames() if split == "test" or not frame.held_out]
    weights = [frame.weight for frame in offered]
    seen: set[str] = set()
    while True:
        [frame] = random.choices(offered, weights)
        [topic] = random.choices(topics(split), [topic.weight for topic in topics(split)])
        text, formula = frame.fill(topic, random)
        atoms = sum(isinstance(node, Atom | Comparison) for node in walk(formula))
        if atoms <= MAX_ATOMS and text not in seen:
            seen.add(text)
            yield Pair(text, formula, frame.name)
