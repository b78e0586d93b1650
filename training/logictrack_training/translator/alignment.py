"""A publisher's formula, respelled as our translator should write it.

Publishers abbreviate: `has_unique_perspective` for "has a unique perspective on baking", and
nothing at all for the horse of "any horse that trots". Their logic is kept, each atom takes the
words that it stands for, and the guards choose among the guesses.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, product, takewhile

from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Node,
    Quantified,
    Quantifier,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, IMPLIES, OR, join, members, rename
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.guards import in_order, is_checkable, objection
from logictrack_vllm.reading.translation.phrases import continues, shared_verb
from logictrack_vllm.reading.translation.words import Word, Words, parts, stem

Span = list[int]
_MOST_GUESSES = 24
_X = Variable("x")


def aligned(words: Words, published: Formula) -> Formula | None:
    """None unless the guards accept some guess."""
    guesses = islice(_guesses(words, _with_names(words, published)), _MOST_GUESSES)
    return next((f for f in guesses if is_checkable(words, f) and not objection(words, f)), None)


def _with_names(words: Words, formula: Formula) -> Formula:
    names = {"".join(parts(word.text)): word.text for word in words if word.name}

    def name(symbol: Atom | Function) -> str:
        joined = "".join(parts(symbol.name))
        longer = (full for short, full in names.items() if joined in short)
        return symbol.name if symbol.args else names.get(joined) or next(longer, joined)

    return rename(formula, name)


def _guesses(words: Words, formula: Formula) -> Iterator[Formula]:
    atoms = list(dict.fromkeys(node for node in walk(formula) if isinstance(node, Atom)))
    if not all(atom.args for atom in atoms):
        return
    phrases = _phrases(words, {a.args[0].name for a in atoms if isinstance(a.args[0], Function)})
    anchors = _anchors(words, atoms, phrases)
    if len(anchors) < len(atoms):
        return
    for spans, kind in _divisions(words, phrases, anchors):
        for choice in product(*(_spellings(words, atom, spans[atom]) for atom in atoms)):
            guess = _replaced(formula, dict(zip(atoms, choice, strict=True)))
            guess = _of_kind(guess, _atom(words, Atom("", (_X,)), kind)) if kind else guess
            yield (guess := in_order(words, guess))
            # Publishers read a plain "either" as exclusive, where we leave that to the audit.
            if (inclusive := rewrite(guess, _inclusive)) != guess:
                yield inclusive


def _phrases(words: Words, subjects: set[str]) -> list[Span]:
    """The stretches of content words that no word of logic, and no subject, interrupts."""
    phrases: list[Span] = [[]]
    for at, word in enumerate(words):
        is_subject = word.name and word.text in subjects and not phrases[-1]
        is_object = word.text in lexicon.OBJECTS and bool(phrases[-1])
        if is_subject or not (is_object or continues(words[at - 1], word)):
            phrases.append([])
        if is_object or (word.content and not is_subject):
            phrases[-1].append(at)
    return [phrase for phrase in phrases if phrase]


def _anchors(words: Words, atoms: list[Atom], phrases: list[Span]) -> dict[Atom, int]:
    """The first of each atom's words. The atom that matches best chooses first."""
    anchors: dict[Atom, int] = {}
    taken: set[int] = set()
    while left := [atom for atom in atoms if atom not in anchors]:
        matches = (
            (atom, _match(words, atom, [at for at in phrase if at not in taken]))
            for atom in left
            for phrase in phrases
        )
        atom, found = max(matches, key=lambda pair: len(pair[1]), default=(left[0], []))
        spare = [phrase for phrase in phrases if taken.isdisjoint(phrase)]
        if not (found := found or (spare[-1] if spare and len(left) == 1 else [])):
            break
        anchors[atom] = found[0]
        taken.update(found)
    return anchors


def _match(words: Words, atom: Atom, phrase: Span) -> Span:
    found: Span = []
    for part in parts(atom.name):
        later = (at for at in phrase if not found or at > found[-1])
        found += islice((at for at in later if words[at].stem[:5] == stem(part)[:5]), 1)
    return found


def _divisions(
    words: Words, phrases: list[Span], anchors: dict[Atom, int]
) -> Iterator[tuple[dict[Atom, Span], Span]]:
    """Each atom's words, with those of a class that the publisher left out."""
    pieces = []
    for phrase in phrases:
        _, *later = sorted(at for at in anchors.values() if at in phrase) or [0]
        cuts = [0, *(_start(words, at) for at in later), len(words)]
        pieces += [[at for at in phrase if start <= at < end] for start, end in pairwise(cuts)]
    spans = {atom: next(p for p in pieces if at in p) for atom, at in anchors.items()}
    spare = [
        p
        for p in pieces
        if p and p not in spans.values() and words[p[0]].text not in lexicon.FINITE
    ]
    yield spans, spare[0] if spare else []
    # In "all horses eat hay" no little word ends the class.
    first = min(anchors, key=anchors.__getitem__)
    kind = [at for at in spans[first] if at < _start(words, anchors[first])]
    if kind and not spare:
        yield spans | {first: spans[first][len(kind) :]}, kind


def _start(words: Words, anchor: int) -> int:
    leads = anchor and (words[anchor - 1].hyphen or _leads_verb(words[anchor - 1]))
    return _start(words, anchor - 1) if leads else anchor


def _leads_verb(word: Word) -> bool:
    return word.text in lexicon.FINITE | lexicon.ADVERBS | {"be", "not"}


def _spellings(words: Words, atom: Atom, span: Span) -> list[Atom]:
    """With the verb that the items of a list may share, and without."""
    shared = shared_verb(words, span[0])
    spans = [span, shared + span]
    if words[span[0] - 1].text in lexicon.INDEFINITE:
        spans.reverse()
    if modal := _shared_modal(words, span[0]):
        spans.insert(0, modal + span)
    if words[span[-1]].text in lexicon.GENERIC and len(span) > 1:
        spans.insert(0, span[:-1])
    return list(dict.fromkeys(_atom(words, atom, each) for each in spans))


def _shared_modal(words: Words, start: int) -> Span:
    if words[start - 1].text not in ("and", "or") or words[start].verb:
        return []
    clause = takewhile(lambda at: words[at].text != "then", reversed(range(start)))
    return list(islice((at for at in clause if words[at].text in lexicon.MODALS), 1))


def _atom(words: Words, published: Atom, span: Span) -> Atom:
    objects = [at for at in span if words[at].name and at]
    texts = [words[at].text for at in span if at not in objects]
    before = {word.text for word in words[max(span[0] - 2, 0) : span[0]]}
    if texts[:1] == ["with"] or "without" in before:
        texts = ["has", *texts[texts[0] == "with" :]]
    if texts and _is_class(words, span):
        texts[-1] = _singular(texts[-1])
    name = "_".join(texts)
    return Atom(name, (published.args[0], *(Function(words[at].text) for at in objects)))


def _is_class(words: Words, span: Span) -> bool:
    """Whether these are plural nouns, as in "senior pilots" and not in "likes pilots"."""
    *modifiers, head = (words[at] for at in span)
    opens = span[0] == 0 or words[span[0] - 1].text in lexicon.UNIVERSAL | {"no", "some", "are"}
    opens |= [word.text for word in words[max(span[0] - 2, 0) : span[0]]] == ["are", "not"]
    return opens and head.plural and not any(w.text in lexicon.PREPOSITIONS for w in modifiers)


def _singular(plural: str) -> str:
    regular = re.sub(r"(ss|ch|sh|x|[^aeo]us)es$|s$", r"\1", re.sub("ies$", "y", plural))
    return lexicon.IRREGULAR_PLURALS.get(plural, regular)


def _replaced(formula: Formula, atoms: dict[Atom, Atom]) -> Formula:
    return rewrite(formula, lambda node: atoms[node] if isinstance(node, Atom) else node)


def _of_kind(formula: Formula, kind: Atom) -> Formula:
    match formula:
        case Quantified(Quantifier.FORALL, "x", Compound(Connective.IMPLIES, left, right)):
            body = Compound(IMPLIES, join([kind, *members(left, AND)]), right)
        case Quantified(Quantifier.FORALL, "x", said):
            body = Compound(IMPLIES, kind, said)
        case _:
            return formula
    return Quantified(Quantifier.FORALL, "x", body)


def _inclusive(node: Node) -> Node:
    if isinstance(node, Compound) and node.connective is Connective.XOR:
        return Compound(OR, node.left, node.right)
    return node
