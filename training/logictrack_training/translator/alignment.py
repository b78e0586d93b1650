"""A publisher's formula, respelled as our translator should write it.

Publishers abbreviate: `has_keen_eye` for "has a keen eye for art". Nothing checks the logic of the
result, so only names change, and only where each atom plainly is the start of one phrase.
"""

import re
from itertools import groupby

from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import ARTICLES, MODALS, is_spelt, symbol_words
from logictrack_vllm.logic.formula import Atom, Compound, Connective, Formula, walk
from logictrack_vllm.logic.shape import is_constant, rename
from logictrack_vllm.reading import shorthand

_DROPPED = (*ARTICLES, "the")
_WITHIN_A_PHRASE = (*_DROPPED, *shorthand.POSSESSIVES)
_AUXILIARIES = MODALS | {"has", "have"}
_SHARED_VERB = re.compile(rf"\b(?:and|or) an? |\b(?:{'|'.join(MODALS)}) .* (?:and|or) ")
"""In "has a dog or a cat" and "can sing or dance", the second phrase lacks its first word."""


def aligned(sentence: str, published: Formula) -> Formula | None:
    """None unless the atoms and the sentence's phrases pair off, in order."""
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
