"""Checks, with no model, that a formula says what its sentence says. In doubt they refuse."""

from collections.abc import Iterable

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.phrasing import says
from logictrack_vllm.audit.translation.shape import is_constant, symbols
from logictrack_vllm.audit.translation.words import Words, parts, stem, stems
from logictrack_vllm.logic.formula import Comparison, Formula, Not, Number, Relation, walk

MAX_SYMBOLS = 32

_ADVICE = (
    (("only if",), 'What follows "only if" goes after the arrow.'),
    (("only",), 'What follows "only" goes after the arrow.'),
    (("unless",), '"B unless A" is not A -> B.'),
    (("if",), 'What follows "if" goes before the arrow.'),
    (("some", "there"), '"Some A are B" is exists x. a(x) and b(x).'),
    (("no", "nobody", "nothing"), '"No A is B" is forall x. a(x) -> not b(x).'),
    (("every", "each", "all", "are"), '"Every A is B" is forall x. a(x) -> b(x).'),
)


def objection(words: Words, formula: Formula) -> str | None:
    """Why the formula is refused, in words that tell a model what to mend; None if it passes."""
    if len(symbols(formula)) > MAX_SYMBOLS:
        return "it is too long to check"
    return (
        _invented(words, formula)
        or _numbers(words, formula)
        or _lost(words, formula)
        or _phrasing(words, formula)
    )


def _invented(words: Words, formula: Formula) -> str | None:
    known = {word.stem for word in words} | {"age", "have"}
    for symbol in symbols(formula):
        if not parts(symbol.name) or not known.issuperset(stems(symbol.name)):
            unbound = is_constant(symbol) and len(symbol.name) == 1
            fault = "has no quantifier" if unbound else "is not in the sentence"
            return f'"{symbol.name}" {fault}'
    return None


def _numbers(words: Words, formula: Formula) -> str | None:
    said = {word.number for word in words}
    invented = [n.value for n in walk(formula) if isinstance(n, Number) and n.value not in said]
    return f"the number {invented[0]} is not in the sentence" if invented else None


def _lost(words: Words, formula: Formula) -> str | None:
    spelled = {stem(part) for symbol in symbols(formula) for part in parts(symbol.name)}
    values = {node.value for node in walk(formula) if isinstance(node, Number)}
    spelled |= lexicon.LITTLE | {"with", "aged", "true", "false", "case"}
    lost = [w.text for w in words if w.content and w.stem not in spelled and w.number not in values]
    return f"it leaves out {_quoted(lost)}" if lost else None


def _phrasing(words: Words, formula: Formula) -> str | None:
    """The one guard that decides. The others come first because they can say more."""
    if says(words, formula):
        return None
    negations = [word.text for word in words if not word.content and word.text in lexicon.NEGATIONS]
    if negations and not _is_negated(formula):
        return f"it leaves out {_quoted(negations)}"
    if _is_negated(formula) and not negations:
        return 'the sentence has no "not"'
    text = f" {' '.join(word.text for word in words)} "
    advice = (tip for cues, tip in _ADVICE if any(f" {cue} " in text for cue in cues))
    return f"its logic does not follow the sentence's. {next(advice, 'The subject comes first.')}"[
        :-1
    ]


def _is_negated(formula: Formula) -> bool:
    return any(
        isinstance(node, Not)
        or (isinstance(node, Comparison) and node.relation is Relation.UNEQUAL)
        for node in walk(formula)
    )


def _quoted(texts: Iterable[str]) -> str:
    return ", ".join(f'"{text}"' for text in dict.fromkeys(texts))
