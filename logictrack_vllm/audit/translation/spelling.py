"""Spell each symbol with the words that it stands for, so that one phrase gets one name.

Models abbreviate: `certificate(x)` for "holds a current certificate". Nothing here needs to be
right, since the guards check the result as they would check the model's own words.
"""

from dataclasses import dataclass, replace

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.shape import is_constant
from logictrack_vllm.audit.translation.words import Words, is_definite, opens_verb, stems
from logictrack_vllm.logic.formula import Atom, Formula, Function, Node, Number, rewrite, walk

Symbol = Atom | Function


@dataclass
class _Claim:
    """The positions of the words that one symbol stands for."""

    symbol: Symbol
    positions: set[int]


def respell(words: Words, formula: Formula) -> Formula:
    formula = rewrite(formula, lambda node: _fold_kinds(words, node))
    names = spellings(words, formula)

    def change(node: Node) -> Node:
        if isinstance(node, Atom | Function):
            return replace(node, name=names.get((node.name, len(node.args)), node.name))
        return node

    return rewrite(formula, change)


def spellings(words: Words, formula: Formula) -> dict[tuple[str, int], str]:
    """The full name, by name and arity, of each symbol that has a word in the sentence."""
    claims = _anchor(words, formula)
    values = {node.value for node in walk(formula) if isinstance(node, Number)}
    taken = {at for claim in claims for at in claim.positions}
    spare = [
        at
        for at, word in enumerate(words)
        if word.content and at not in taken and word.number not in values
    ]
    for at in spare:
        if owner := _owner(words, claims, at):
            owner.positions.add(at)
    return {
        (claim.symbol.name, len(claim.symbol.args)): _name(words, claim)
        for claim in reversed(claims)
        if claim.positions
    }


def _fold_kinds(words: Words, node: Node) -> Node:
    """In `holds(x, licence)` for "holds a licence", the licence is a kind and not a thing."""
    if not isinstance(node, Atom) or len(node.args) < 2:
        return node
    last = node.args[-1]
    if not isinstance(last, Function) or last.args:
        return node
    places = [at for at, word in enumerate(words) if word.stem in stems(last.name)[:1]]
    if not places or any(_in_name(words, at) for at in places):
        return node
    return _fold_kinds(words, Atom(f"{node.name}_{last.name}", node.args[:-1]))


def _in_name(words: Words, at: int) -> bool:
    """Whether the word is a name, or ends one that begins with "the" or an owner."""
    while at and not is_definite(words, at) and _continues(words, at):
        at -= 1
    return is_definite(words, at)


def _continues(words: Words, at: int) -> bool:
    previous = words[at - 1]
    plain = not (previous.capital or opens_verb(previous) or previous.text in lexicon.PREPOSITIONS)
    return previous.content and (previous.leans or plain) and not opens_verb(words[at])


def _anchor(words: Words, formula: Formula) -> list[_Claim]:
    """Each symbol takes the first free words that its name holds, the names of things first."""
    claims = [_Claim(node, set()) for node in walk(formula) if isinstance(node, Atom | Function)]
    free = [at for at, word in enumerate(words) if word.content]
    for claim in sorted(claims, key=lambda claim: not is_constant(claim.symbol)):
        start = 0
        for wanted in stems(claim.symbol.name):
            found = next((at for at in free if at >= start and words[at].stem == wanted), None)
            if found is not None and (not start or _joined(words, start - 1, found)):
                claim.positions.add(found)
                free.remove(found)
                start = found + 1
        # A name that shares its first words with another ("may swim and dive") is left alone.
        if any(_is_shared(words, claim, wanted) for wanted in stems(claim.symbol.name)):
            claim.symbol = replace(claim.symbol, name="")
    return claims


def _is_shared(words: Words, claim: _Claim, wanted: str) -> bool:
    places = {at for at, word in enumerate(words) if word.content and word.stem == wanted}
    return bool(places) and not places & claim.positions


def _joined(words: Words, left: int, right: int) -> bool:
    """Whether no word of logic comes between two positions."""
    passable = lexicon.INDEFINITE | {"the", "not", "no", "is", "<", ">", "<=", ">=", "="}
    return all(word.content or word.text in passable for word in words[left + 1 : right])


def _owner(words: Words, claims: list[_Claim], at: int) -> _Claim | None:
    """The neighbouring symbol that a spare word most likely belongs to."""
    held = sorted(((p, claim) for claim in claims for p in claim.positions), key=lambda x: x[0])
    left = [(p, c) for p, c in reversed(held) if p < at and _joined(words, p, at)]
    right = [(p, c) for p, c in held if p > at and _joined(words, at, p)]
    for p, claim in left[:1] + right[:1]:
        span = range(min(p, at) + 1, max(p, at) + 1)
        if is_constant(claim.symbol) and all(_same_name(words, i) for i in span):
            return claim
    earlier = next(((p, c) for p, c in left if not is_constant(c.symbol)), None)
    later = next((c for _, c in right if not is_constant(c.symbol)), None)
    if earlier is None or later is None or later is earlier[1]:
        return earlier[1] if earlier else later
    between = words[earlier[0] + 1 : at + 1]
    return later if any(opens_verb(w) or w.text in ("is", "not") for w in between) else earlier[1]


def _same_name(words: Words, at: int) -> bool:
    """Whether the word here and the one before it belong to one name."""
    previous, word = words[at - 1], words[at]
    titled = previous.capital and (word.capital or word.number is not None)
    described = not word.capital and _continues(words, at) and _in_name(words, at)
    return previous.content and word.content and (titled or described)


def _name(words: Words, claim: _Claim) -> str:
    first, *rest = (words[at].text for at in sorted(claim.positions))
    before = words[min(claim.positions) - 1].text
    if before == "without":
        return "_".join(["has", first, *rest])
    return "_".join(["has" if first == "with" else first, *rest])
