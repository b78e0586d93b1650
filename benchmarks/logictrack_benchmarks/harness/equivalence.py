"""How a formula compares with the gold one, whatever the case and inflection of its symbols."""

from dataclasses import replace
from enum import StrEnum

from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import symbol_words
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    FormulaError,
    Function,
    Node,
    rewrite,
)
from logictrack_vllm.logic.pool import SolverPool, Undecided, Unsatisfiable
from logictrack_vllm.logic.shape import Symbol, is_constant, rename, symbols


class Match(StrEnum):
    EQUIVALENT = "equivalent"
    RENAMED = "renamed"
    """It differs only in the naming of its symbols."""
    DIFFERENT = "different"
    UNDECIDED = "undecided"


class Comparer:
    def __init__(self, pool: SolverPool) -> None:
        self._pool = pool
        self._matches: dict[tuple[Formula, Formula], Match] = {}

    async def match(self, formula: Formula, gold: Formula) -> Match:
        if (formula, gold) not in self._matches:
            self._matches[formula, gold] = await self._match(_spelled(formula), _spelled(gold))
        return self._matches[formula, gold]

    async def _match(self, formula: Formula, gold: Formula) -> Match:
        if (match := await self._solve(formula, gold)) is not Match.DIFFERENT:
            return match
        folded, target = rewrite(formula, _folded), rewrite(gold, _folded)
        # Folding loses nothing, so with no symbol to rename they differ as before.
        if _names(formula) == _names(gold):
            return match
        renamed = await self._solve(_named_after(folded, target), target)
        return Match.RENAMED if renamed is Match.EQUIVALENT else match

    async def _solve(self, formula: Formula, gold: Formula) -> Match:
        if formula == gold:
            return Match.EQUIVALENT
        difference = Compound(Connective.XOR, formula, gold)
        try:
            outcome = await self._pool.check({"difference": difference}, scenario=False)
        except FormulaError:
            return Match.DIFFERENT
        if isinstance(outcome, Undecided):
            return Match.UNDECIDED
        return Match.EQUIVALENT if isinstance(outcome, Unsatisfiable) else Match.DIFFERENT


def _spelled(formula: Formula) -> Formula:
    def name(symbol: Symbol) -> str:
        words = map(str.lower, symbol_words(symbol.name))
        return "_".join(words if is_constant(symbol) else map(stem, words))

    return rename(formula, name)


def _names(formula: Formula) -> set[str]:
    return {symbol.name for symbol in symbols(formula)}


def _folded(node: Node) -> Node:
    """`enter(x, lab)` and `enter_lab(x)` name one thing in two ways."""
    if isinstance(node, Atom | Function) and all(map(is_constant, node.args[1:])):
        objects = (each.name for each in node.args[1:] if isinstance(each, Function))
        return replace(node, name="_".join([node.name, *objects]), args=node.args[:1])
    return node


def _named_after(formula: Formula, gold: Formula) -> Formula:
    """A symbol takes a gold name that has only more words than its own, or only fewer.

    One that both formulas have keeps its name, or a converse would pass for a renaming.
    """
    spare = [symbol for symbol in symbols(gold) if symbol.name not in _names(formula)]

    def name(symbol: Symbol) -> str:
        def shared(other: Symbol) -> int:
            alike = type(other) is type(symbol) and len(other.args) == len(symbol.args)
            fewer, more = sorted((set(each.name.split("_")) for each in (symbol, other)), key=len)
            return len(fewer) if alike and fewer <= more else 0

        if symbol.name in _names(gold):
            return symbol.name
        return max(filter(shared, spare), key=shared, default=symbol).name

    return rename(formula, name)
