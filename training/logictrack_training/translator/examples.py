"""What the translator learns from: published train splits, and generated English."""

import random
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from logictrack_benchmarks.data import load
from logictrack_benchmarks.generated import pairs
from logictrack_benchmarks.gold import templates
from logictrack_benchmarks.row import Row
from logictrack_training.lora.exchange import Exchange
from logictrack_training.translator.alignment import aligned
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.reading.model import Message
from logictrack_vllm.reading.translation import shorthand
from logictrack_vllm.reading.translation.guards import is_checkable, objection
from logictrack_vllm.reading.translation.words import Words, split

SHARES = {"proverqa": 0.30, "proofwriter": 0.08, "prontoqa": 0.03, "folio": 0.05}
"""The most that each set gives. Generated sentences fill the rest."""

_Lesson = tuple[Words, Formula]


def examples(data: Path | None, count: int, seed: int) -> list[Exchange]:
    """Distinct sentences, shuffled. The guards accept every formula."""
    shuffler = random.Random(seed)
    published = [
        lesson
        for name, share in SHARES.items()
        for lesson in islice(_published(name, data, shuffler), round(share * count))
    ]
    lessons = list(islice(chain(published, _generated(count, seed)), count))
    shuffler.shuffle(lessons)
    return [
        Exchange(
            prompt=shorthand.prompt(words),
            completion=[Message(role="assistant", content=shorthand.write(formula))],
        )
        for words, formula in lessons
    ]


def _published(name: str, data: Path | None, shuffler: random.Random) -> Iterator[_Lesson]:
    # Of the copies of FOLIO, only the publisher's has a formula for most sentences.
    source = f"folio={data / 'folio'}" if name == "folio" and data else name
    # The seed that divides the sets is not ours to vary, or test rows would be trained on.
    rows = load(source, data=data, split="train")
    sentences = list(dict(pair for row in rows for pair in _sentences(row)).items())
    shuffler.shuffle(sentences)
    for text, published in sentences:
        words = split(text)
        if formula := aligned(words, published):
            yield words, formula


def _sentences(row: Row) -> Iterator[tuple[str, Formula]]:
    logic = templates.logic_of(row)
    if logic and logic.premises:
        yield from filter(None, (*logic.premises, logic.claim))


def _generated(count: int, seed: int) -> Iterator[_Lesson]:
    """Twice as many are drawn, since the guards know fewer constructions than the generator."""
    for pair in pairs("train", 2 * count, seed):
        words = split(pair.text)
        if is_checkable(words, pair.formula) and not objection(words, pair.formula):
            yield words, pair.formula
