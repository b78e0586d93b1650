"""Whether "they" could mean something other than the subject, to which a formula must bind it.

"Owns" looks as plural as "boats", so the formula tells them apart: a verb opens its symbol.
"""

import re
from collections import Counter
from collections.abc import Iterable

from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import Atom, Formula, Function, Quantified, Variable, walk
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.words import Words, split, stem, stems

_OPENERS = frozenset(["if", "unless", "all", "no", "only", "some"])
_TYPED = re.compile(r"\bthe(?:y|m|ir)\b", re.IGNORECASE)


def pronoun_doubts(sentences: Iterable[Given]) -> tuple[str, ...]:
    return tuple(
        f'"They" in "{each.text}" may not mean its subject.'
        for each in sentences
        if each.formula and not each.reviewed and _has_rival(each.text, each.formula)
    )


def _has_rival(text: str, formula: Formula) -> bool:
    """As in "if someone owns boats, they must be insured", or "owns a boat and a car"."""
    if not _TYPED.search(text):
        return False  # Among the words, "you" and "he or she" are spelled "they" too.
    words = split(text)
    for at, word in enumerate(words):
        if word.text in ("they", "them") and not _is_singular(words[at + 1 :]):
            within = _reach(words, at)
            if _has_plural_object(within, formula) or _has_listed_objects(within, words, formula):
                return True
    return False


def _is_singular(rest: Words) -> bool:
    """Boats cannot be meant in "they are a sailor"."""
    said = [word.text for word in rest[:3] if word.text not in ("not", "either")]
    return said[:2] in (["are", "a"], ["are", "an"])


def _reach(words: Words, at: int) -> Words:
    """The words before the pronoun, or the main clause after an opening "unless they"."""
    if at > 1:
        return words[:at]
    ends = (place for place, word in enumerate(words) if word.text in (",", "then"))
    return words[next(ends, len(words)) + 1 :]


def _has_plural_object(within: Words, formula: Formula) -> bool:
    nouns = _object_words(formula)
    return any(
        word.plural
        and stems(word.text)[-1] in nouns
        and not (word.name and word.capital)
        and not (word.stem in lexicon.UNITS and within[at - 1].number is not None)
        and not _opens_subject(within[:at])
        for at, word in enumerate(within)
    )


def _object_words(formula: Formula) -> set[str]:
    """The stems of the symbols, but for the first of each that is said of a subject."""
    _, *inner = walk(formula)
    objects = {Variable(node.variable) for node in inner if isinstance(node, Quantified)}
    found: set[str] = set()
    for node in walk(formula):
        if isinstance(node, Atom | Function):
            has_verb = bool(node.args) and node.args[0] not in objects
            found.update(stems(node.name)[has_verb:])
    return found


def _opens_subject(earlier: Words) -> bool:
    """Whether a plural after these words is the subject itself: "all licensed night pilots"."""
    described = [word for word in earlier if word.text not in _OPENERS]
    return not any(word.verb for word in described[1:]) and all(
        word.content and not (word.plural or word.text in lexicon.PREPOSITIONS)
        for word in described
    )


def _has_listed_objects(within: Words, words: Words, formula: Formula) -> bool:
    """Whether a verb before an "and" is said once for several atoms, each with its own object."""
    last = max((at for at, word in enumerate(within) if word.text == "and"), default=0)
    spelled = Counter(
        part for node in walk(formula) if isinstance(node, Atom) for part in stems(node.name)
    )
    said = [stem("have") if word.text == "with" else word.stem for word in words]
    return any(
        word in within[:last] and part not in lexicon.MODALS and spelled[part] > said.count(part)
        for word, part in zip(words, said, strict=True)
        if word.text != "not"
    )
