"""What the translator learns from: mostly the sentences that the grammar leaves to it."""

import random
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from logictrack_benchmarks.data import load
from logictrack_benchmarks.generated import endless
from logictrack_training.lora.exchange import Exchange
from logictrack_training.translator.alignment import aligned
from logictrack_vllm.english.grammar import MAX_TOKENS, NotPlain
from logictrack_vllm.english.tokens import tokens
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.reading import shorthand
from logictrack_vllm.reading.model import Message

PUBLISHED_SHARE = 0.3
"""The most that ProverQA gives. Generated sentences fill the rest."""
PLAIN_SHARE = 0.1
"""The most that are plain. They show the parts that a harder sentence is made of."""

_Lesson = tuple[str, Formula]


def examples(data: Path | None, count: int, seed: int) -> list[Exchange]:
    """Distinct sentences, shuffled. Each reply is one that the product would allow and accept."""
    shuffler = random.Random(seed)
    published = islice(_published(data, shuffler), round(PUBLISHED_SHARE * count))
    lessons = list(islice(chain(published, _generated(round(PLAIN_SHARE * count), seed)), count))
    shuffler.shuffle(lessons)
    return [
        Exchange(
            prompt=shorthand.prompt(text),
            completion=[Message(role="assistant", content=shorthand.write(formula))],
        )
        for text, formula in lessons
    ]


def _published(data: Path | None, shuffler: random.Random) -> Iterator[_Lesson]:
    # The seed that divides the sets is not ours to vary, or test rows would be trained on.
    logics = filter(None, (row.logic for row in load("proverqa", data=data, split="train")))
    stated = (pair for logic in logics for pair in (*logic.premises, logic.claim) if pair)
    sentences = list(dict(stated).items())
    shuffler.shuffle(sentences)
    for text, published in sentences:
        formula = aligned(text, published)
        if formula and not _is_plain(text) and _is_accepted(text, formula):
            yield text, formula


def _generated(plain: int, seed: int) -> Iterator[_Lesson]:
    for pair in endless("train", seed):
        is_plain = _is_plain(pair.text)
        if (plain or not is_plain) and _is_accepted(pair.text, pair.formula):
            plain -= is_plain
            yield pair.text, pair.formula


def _is_plain(text: str) -> bool:
    """In everyday text. Whatever the grammar leaves in a puzzle, it leaves there too."""
    try:
        Vocabulary([text], literal=False).read(text)
    except NotPlain:
        return False
    return True


def _is_accepted(text: str, formula: Formula) -> bool:
    if len(tokens(text)) > MAX_TOKENS or Vocabulary([text], literal=False).mismatch(text, formula):
        return False
    grammar = shorthand.grammar(text)
    return bool(grammar and re.fullmatch(grammar, shorthand.write(formula)))
