"""Sentence frames: a text and a formula with the same slots. `frames.toml` lists them."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from random import Random

from logictrack_benchmarks.generated.english import contracted, sentence
from logictrack_benchmarks.generated.phrase import SUBJECT, Phrase, constant, joined
from logictrack_benchmarks.generated.scene import Scene
from logictrack_benchmarks.generated.slots import SLOTS
from logictrack_benchmarks.generated.stock import Topic
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    rewrite,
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
