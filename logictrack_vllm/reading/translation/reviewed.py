"""What a reviewer's own symbols stand for: `has_cert` for "holds a current certificate"."""

from collections.abc import Collection, Iterator

from logictrack_vllm.logic.formula import Formula
from logictrack_vllm.logic.shape import is_constant, symbols
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.guards import is_checkable, is_negated, objection
from logictrack_vllm.reading.translation.spelling import full_name, full_names, renamed
from logictrack_vllm.reading.translation.words import Word, Words, parts, split


def phrases(text: str, formula: Formula) -> dict[str, str]:
    """For each symbol whose words we can tell, the name that a translation would give them."""
    words = split(text)
    if not is_checkable(words, formula):
        return {}
    things = _things(words, formula)
    words, formula = tuple(_plain(words, things.values())), renamed(formula, things)
    names = full_names(words, formula, guess=True)
    if objection(words, renamed(formula, names)) is None:
        return names | things
    # Unchecked, `banned` could come to mean "allowed", and `manages` to mean "reports to".
    if is_negated(formula) or any(word.text in lexicon.NEGATIONS for word in words):
        return {}
    simple = {symbol.name for symbol in symbols(formula) if len(symbol.args) == 1}
    return {short: full for short, full in full_names(words, formula).items() if short in simple}


def _things(words: Words, formula: Formula) -> dict[str, str]:
    """The name of each constant. A lone one that resembles no name takes the lone name left."""
    things = {s.name: full_name(words, s.name) for s in symbols(formula) if is_constant(s)}
    names = {word.text for word in words if word.name}
    unmatched = [constant for constant, name in things.items() if name not in names]
    unused = names.difference(things.values())
    if len(unmatched) == len(unused) == 1:
        things[unmatched[0]] = unused.pop()
    return things


def _plain(words: Words, constants: Collection[str]) -> Iterator[Word]:
    """A name that is no constant is part of a predicate, as the lab is in `may_enter(x)`."""
    for word in words:
        if word.name and word.text not in constants:
            yield from (Word(part, content=True) for part in parts(word.text))
        else:
            yield word
