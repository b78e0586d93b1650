"""Checks, with no model, that a formula says what its sentence says. In doubt they refuse."""

from collections.abc import Iterable

from logictrack_vllm.logic.formula import (
    Comparison,
    Compound,
    Connective,
    Formula,
    Node,
    Not,
    Number,
    Relation,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, OR, is_constant, join, members, symbols
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.phrasing import says
from logictrack_vllm.reading.translation.words import Words, parts, stem, stems

MAX_WORDS = 60
MAX_NODES = 48
_UNSPELLED = ("every", "each", "all", "with", "when", "for", "aged", "true", "false", "case")
"""Content words that some phrasing accounts for with no symbol."""
_PHRASED = (lexicon.LITTLE | lexicon.SIGNS | {","}) - {"because", "this", "these", "whose"}


def obstacle(words: Words) -> str | None:
    """Why no formula at all could pass, so that no model need be asked."""
    if len(words) > MAX_WORDS:
        return "the sentence is too long"
    strange = [word.text for word in words if not word.content and word.text not in _PHRASED]
    return f"no known phrasing has {_quoted(strange)}" if strange else None


def is_checkable(words: Words, formula: Formula) -> bool:
    """Whether every symbol has a word in it, and all is small enough to check quickly."""
    lengths = [len(parts(symbol.name)) for symbol in symbols(formula)]
    small = sum(lengths) <= 2 * MAX_WORDS and len(list(walk(formula))) <= MAX_NODES
    return all(lengths) and small and len(words) <= MAX_WORDS


def objection(words: Words, formula: Formula) -> str | None:
    """Why the formula is refused, in words that tell a model what to mend; None if it passes."""
    if says(words, dict.fromkeys([in_order(words, formula), formula])):
        return None
    causes = (explain(words, formula) for explain in (_invented, _numbers, _lost, _negation))
    return next(filter(None, causes), "its logic is not the sentence's, or the wording is unclear")


def _invented(words: Words, formula: Formula) -> str | None:
    known = {part for word in words for part in stems(word.text)} | {"age", "have"}
    for symbol in symbols(formula):
        if not known.issuperset(stems(symbol.name)):
            unbound = is_constant(symbol) and len(symbol.name) == 1
            fault = "has no quantifier" if unbound else "is not in the sentence"
            return f'"{symbol.name}" {fault}'
    return None


def _numbers(words: Words, formula: Formula) -> str | None:
    said = {word.number for word in words}
    invented = [n.value for n in walk(formula) if isinstance(n, Number) and n.value not in said]
    return f"the number {invented[0]} is not in the sentence" if invented else None


def _lost(words: Words, formula: Formula) -> str | None:
    spelled = {part for symbol in symbols(formula) for part in stems(symbol.name)}
    spelled.update(map(stem, _UNSPELLED))
    values = {node.value for node in walk(formula) if isinstance(node, Number)}
    lost = [
        word.text
        for word in words
        if word.content and word.number not in values and not spelled.issuperset(stems(word.text))
    ]
    return f"it leaves out {_quoted(lost)}" if lost else None


def _negation(words: Words, formula: Formula) -> str | None:
    negations = [word.text for word in words if not word.content and word.text in lexicon.NEGATIONS]
    is_choice = any(
        isinstance(n, Compound) and n.connective is Connective.XOR for n in walk(formula)
    )
    if negations and not (is_choice or is_negated(formula)):
        return f"it leaves out {_quoted(negations)}"
    return 'the sentence has no "not"' if is_negated(formula) and not negations else None


def in_order(words: Words, formula: Formula) -> Formula:
    """The same formula, with each list in the order of the sentence."""
    said = [word.stem for word in words]

    def position(item: Formula) -> int:
        """Where its first symbol is complete. Two may well start with the same word."""
        spelled = (stems(symbol.name) for symbol in symbols(item) if not is_constant(symbol))
        ends = (max((said.index(p) for p in name if p in said), default=0) for name in spelled)
        return min(ends, default=0)

    def sort(node: Node) -> Node:
        if isinstance(node, Compound) and node.connective in (AND, OR, Connective.XOR):
            return join(sorted(members(node, node.connective), key=position), node.connective)
        return node

    return rewrite(formula, sort)


def is_negated(formula: Formula) -> bool:
    return any(
        isinstance(node, Not)
        or (isinstance(node, Comparison) and node.relation is Relation.UNEQUAL)
        for node in walk(formula)
    )


def _quoted(texts: Iterable[str]) -> str:
    return ", ".join(f'"{text}"' for text in dict.fromkeys(texts))
