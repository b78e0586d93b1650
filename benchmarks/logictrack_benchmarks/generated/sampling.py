"""Seeded samples of sentences and their formulas."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random

from logictrack_benchmarks.generated.frames import frames
from logictrack_benchmarks.generated.stock import Split, topics
from logictrack_vllm.logic.formula import Atom, Comparison, Formula, walk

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
