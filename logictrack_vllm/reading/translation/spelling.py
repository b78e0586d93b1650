"""Spell each symbol with the words that it stands for, so that one phrase gets one name.

Models abbreviate: `certificate(x)` for "holds a current certificate". Nothing here needs to be
right, since the guards check the result as they would check the model's own words.
"""

import re
from collections.abc import Mapping
from itertools import pairwise

from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Formula,
    Function,
    Node,
    Number,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import (
    AND,
    OR,
    Symbol,
    is_constant,
    join,
    members,
    rename,
    symbols,
)
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.phrases import continues, shared_verb
from logictrack_vllm.reading.translation.words import Word, Words, parts, stem, stems


def respell(words: Words, formula: Formula) -> Formula:
    formula = rewrite(formula, lambda node: _once(_fold_kinds(words, node)))
    return renamed(formula, full_names(words, formula))


def renamed(formula: Formula, names: Mapping[str, str]) -> Formula:
    return rename(formula, lambda symbol: names.get(symbol.name, symbol.name))


def full_names(words: Words, formula: Formula, *, guess: bool = False) -> dict[str, str]:
    """The full name of each symbol that has a word in the sentence.

    With `guess`, a lone predicate that has none takes the words that nothing else spells.
    """
    used = symbols(formula)
    names = {s.name: full_name(words, s.name) for s in used if is_constant(s)}
    values = {node.value for node in walk(formula) if isinstance(node, Number)}
    free = [
        at
        for at, word in enumerate(words)
        if word.content
        and word.number not in values
        and word.text not in names.values()
        and not (word.name and at > 0)
    ]
    predicates = [symbol for symbol in used if not is_constant(symbol)]
    claims = [_claim(words, symbol, free) for symbol in predicates]
    if guess and claims.count([]) == 1:
        claims[claims.index([])], free = free, []
    for at in free:
        if owner := _owner(words, claims, at):
            owner.append(at)
    for symbol, claim in zip(predicates, claims, strict=True):
        if claim and not _borrows(words, symbol, claim):
            names.setdefault(symbol.name, _spelling(words, symbol, sorted(claim)))
    return names


def full_name(words: Words, constant: str) -> str:
    """`okafor` is short for "Dr. Okafor", unless another name holds the word too."""
    wanted = set(parts(constant)) - {"the"}
    names = {word.text for word in words if word.name}
    found = [name for name in names if wanted <= set(parts(name))]
    return found[0] if len(found) == 1 and constant not in names else constant


def _fold_kinds(words: Words, node: Node) -> Node:
    """In `holds(x, licence)` for "holds a licence", the licence is a kind and not a thing.

    The people of "people on leave" are no kind at all, and the "it" of "it rains" is no thing.
    """
    match node:
        case Atom(name, _) if stem(name) in lexicon.WEATHER and any(w.text == "it" for w in words):
            return Atom(name, ())
        case Atom(name, args) if re.match("people_(?:in|on)(?:_|$)", name):
            return Atom(name.removeprefix("people_"), args)
        case Atom(name, (subject, *objects, Function(kind, ()))):
            plain = {word.stem for word in words if word.content and not word.name}
            if plain.issuperset(stems(kind)):
                return Atom(f"{name}_{kind}", (subject, *objects))
    return node


def _once(node: Node) -> Node:
    """Small models repeat themselves: A and A."""
    if isinstance(node, Compound) and node.connective in (AND, OR):
        return join(list(dict.fromkeys(members(node, node.connective))), node.connective)
    return node


def _claim(words: Words, symbol: Symbol, free: list[int]) -> list[int]:
    """Take from `free` the first stretch of words that the symbol's name spells or abbreviates."""
    best: list[int] = []
    for start in free:
        claim: list[int] = []
        for part in parts(symbol.name):
            candidates = [at for at in free if at > claim[-1]] if claim else [start]
            found = next((at for at in candidates if _abbreviates(part, words[at])), None)
            if found is not None and (not claim or _joined(words, claim[-1], found)):
                claim.append(found)
        best = max(best, claim, key=len)
    for at in best:
        free.remove(at)
    return best


def _abbreviates(part: str, word: Word) -> bool:
    return stem(part) == word.stem or (len(part) > 3 and word.text.startswith(part))


def _borrows(words: Words, symbol: Symbol, claim: list[int]) -> bool:
    """Whether the name repeats a word of another, as `may_dive` does in "may swim and dive"."""
    elsewhere = {word.stem for word in words if word.content} - {words[at].stem for at in claim}
    return stems(symbol.name)[0] in elsewhere


def _joined(words: Words, left: int, right: int) -> bool:
    """Whether one phrase holds both positions. A measure has a copula inside: "fee is 5 euros"."""
    stretch = words[left : right + 1]
    measure = any(word.number is not None for word in stretch)
    return all(
        continues(previous, word) or (measure and word.text in lexicon.COPULAS)
        for previous, word in pairwise(stretch)
    )


def _owner(words: Words, claims: list[list[int]], at: int) -> list[int] | None:
    """The neighbour that a spare word belongs to: the later one, once a verb has begun."""
    held = {position: claim for claim in claims for position in claim}
    left = max((p for p in held if p < at and _joined(words, p, at)), default=None)
    right = min((p for p in held if p > at and _joined(words, at, p)), default=None)
    if left is None:
        return None if right is None else held[right]
    begun = words[left].plural or any(
        word.verb or word.text in lexicon.PREPOSITIONS or following.text in lexicon.INDEFINITE
        for word, following in pairwise(words[left + 1 : at + 2])
    )
    return held[right if right is not None and begun else left]


def _spelling(words: Words, symbol: Symbol, claim: list[int]) -> str:
    """The claimed words, in the model's own inflection where it gave one."""
    own = {stem(part): part for part in parts(symbol.name)}
    shared = shared_verb(words, claim[0])
    # An item surely shares the verb in "has a fever or a cough" and in "can swim and dive".
    if shared and (
        words[claim[0] - 1].text in lexicon.INDEFINITE or words[shared[0]].text in lexicon.MODALS
    ):
        claim = shared + claim
    texts = [own.get(words[at].stem, words[at].text) for at in claim]
    if texts[0] == "with":
        texts[0] = "has"
    elif "without" in (word.text for word in words[max(claim[0] - 2, 0) : claim[0]]):
        texts.insert(0, "has")
    return "_".join(texts)
