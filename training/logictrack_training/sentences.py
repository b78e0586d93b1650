"""What a translator with no source learns from: single sentences that the grammar leaves to it."""

import random
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice
from pathlib import Path

from logictrack_benchmarks.data import load
from logictrack_benchmarks.generated import endless
from logictrack_training.examples import Exchange, as_reply
from logictrack_vllm.english.grammar import MAX_TOKENS, NotPlain
from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import ARTICLES, MODALS, is_spelt, symbol_words, tokens
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.formula import Atom, Compound, Connective, Formula, walk
from logictrack_vllm.logic.shape import is_constant, rename
from logictrack_vllm.reading import shorthand

PUBLISHED_SHARE = 0.3
"""The most that ProverQA gives. Generated sentences fill the rest."""
PLAIN_SHARE = 0.1
"""The most that are plain. They show the parts that a harder sentence is made of."""
_Stated = tuple[str, Formula]

_DROPPED = (*ARTICLES, "the")
_WITHIN_A_PHRASE = (*_DROPPED, *shorthand.POSSESSIVES)
_AUXILIARIES = MODALS | {"has", "have"}
_SHARED_VERB = re.compile(rf"\b(?:and|or) an? |\b(?:{'|'.join(MODALS)}) .* (?:and|or) ")
"""In "has a dog or a cat" and "can sing or dance", the second phrase lacks its first word."""


def aligned(sentence: str, published: Formula) -> Formula | None:
    """A publisher's formula, respelled. None unless its atoms and the phrases pair off, in order.

    Publishers abbreviate: `has_keen_eye` for "has a keen eye for art". Nothing checks the logic of
    the result, so only names change, and only where each atom plainly is the start of one phrase.
    """
    words = shorthand.prompt(sentence)[-1]["content"].split()
    nodes = list(walk(published))
    # Publishers read a plain "either" as exclusive, and we do not.
    is_exclusive = any(isinstance(n, Compound) and n.connective is Connective.XOR for n in nodes)
    if is_exclusive != ("not both" in " ".join(words)) or _SHARED_VERB.search(sentence):
        return None
    atoms, phrases = [node for node in nodes if isinstance(node, Atom)], _phrases(words)
    if len(atoms) != len(phrases) or not all(map(_opens, atoms, phrases)):
        return None
    names = {atom.name: "_".join(phrase) for atom, phrase in zip(atoms, phrases, strict=True)}
    if len(names) != len(atoms) or len(set(names.values())) != len(atoms):
        return None
    return rename(
        published, lambda s: s.name.lower() if is_constant(s) else names.get(s.name, s.name)
    )


def _phrases(words: list[str]) -> list[list[str]]:
    """The stretches that no name, and no word of logic, interrupts."""
    runs = groupby(
        words, lambda word: word in _WITHIN_A_PHRASE or (word.islower() and is_spelt(word))
    )
    phrases = (
        [word for word in run if word not in _DROPPED] for is_phrase, run in runs if is_phrase
    )
    return [phrase for phrase in phrases if phrase]


def _opens(atom: Atom, phrase: list[str]) -> bool:
    """A word before the atom's first might be a class: "horses" in "all horses eat hay"."""
    own = [stem(w.lower()) for w in symbol_words(atom.name) if w not in _AUXILIARIES | {"is"}]
    said = [stem(word) for word in phrase if word not in _AUXILIARIES]
    return len(atom.args) == 1 and bool(own) and own[:1] == said[:1] and set(own) <= set(said)


def sentence_examples(data: Path | None, count: int, seed: int) -> list[tuple[str, Exchange]]:
    """Distinct sentences, shuffled. Each reply is one that the product would allow and accept."""
    shuffler = random.Random(seed)
    published = islice(_published(data, shuffler), round(PUBLISHED_SHARE * count))
    lessons = list(islice(chain(published, _generated(round(PLAIN_SHARE * count), seed)), count))
    shuffler.shuffle(lessons)
    return [
        (text, Exchange(prompt=shorthand.prompt(text), completion=as_reply(shorthand.write(each))))
        for text, each in lessons
    ]


def _published(data: Path | None, shuffler: random.Random) -> Iterator[_Stated]:
    # The seed that divides the sets is not ours to vary, or test rows would be trained on.
    logics = filter(None, (row.logic for row in load("proverqa", data=data, split="train")))
    stated = (pair for logic in logics for pair in (*logic.premises, logic.claim) if pair)
    sentences = list(dict(stated).items())
    shuffler.shuffle(sentences)
    for text, published in sentences:
        formula = aligned(text, published)
        if formula and not _is_plain(text) and _is_accepted(text, formula):
            yield text, formula


def _generated(plain: int, seed: int) -> Iterator[_Stated]:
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
