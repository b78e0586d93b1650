"""ProofWriter's and ProntoQA's templated sentences as formulas.

Each word in a slot becomes a symbol. In this dialect "Every A is not B" means that no A is B.
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial, reduce

from logictrack_benchmarks.data.rows import GoldLogic, Row
from logictrack_benchmarks.gold.matching import plain
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Quantified,
    Quantifier,
    Term,
    Variable,
    walk,
)

BENCHMARKS = ("proofwriter", "prontoqa")

_X = Variable("x")
_INDEFINITES = ("something", "someone")
_PRONOUNS = ("it", "they")
_RESERVED = "an?|the|is|are|do|does|not|no|if|then|and|or|all|every|each|some|things|people"
_WORD = rf"(?!(?:{_RESERVED}|{'|'.join(_INDEFINITES + _PRONOUNS)})\b)[a-z]+\b"
_THE = rf"the {_WORD}(?: {_WORD})??"
_SUBJECT = rf"(?P<subject>{_THE}|{_WORD}|{'|'.join(_INDEFINITES + _PRONOUNS)})"
_PROPERTY = rf"(?P<negated>not )?(?:an? )?(?P<property>{_WORD})"

_IS = re.compile(rf"{_SUBJECT} (?:is|(?<=they )are) {_PROPERTY}")
_ALSO = re.compile(_PROPERTY)
_DOES = re.compile(rf"{_SUBJECT} (?P<negated>do(?:es)? not )?(?P<verb>{_WORD}) (?P<object>{_THE})")
_IF = re.compile(r"if (?P<conditions>.+?),? then (?P<result>.+)")
_CLASSES = (
    re.compile(rf"(?:all )?(?P<kinds>{_WORD}(?:, {_WORD})*) (?:things|people) are {_PROPERTY}"),
    re.compile(rf"(?:all )?(?P<kinds>{_WORD}(?<=uses)) are {_PROPERTY}"),
    re.compile(rf"(?:every|each) (?P<kinds>{_WORD}) is {_PROPERTY}"),
)


def logic_of(row: Row) -> GoldLogic | None:
    """The publisher's logic, or else that of the row's templates."""
    if row.logic is None and row.benchmark in BENCHMARKS and row.premises:
        return read_problem(row.premises, row.claim)
    return row.logic


def read_problem(premises: Sequence[str], claim: str | None) -> GoldLogic | None:
    """None unless every sentence fits a template, since a lost premise changes what follows."""
    texts = [*premises] if claim is None else [*premises, claim]
    pairs = [(text, formula) for text in texts if (formula := read(text))]
    if len(pairs) < len(texts):
        return None
    return GoldLogic(tuple(pairs[: len(premises)]), None if claim is None else pairs[-1])


def read(sentence: str, problem: GoldLogic | None = None) -> Formula | None:
    """Given the `problem`, a word that it lacks gives None: the word might be a paraphrase."""
    formula = _sentence(plain(sentence))
    if formula and problem and not _symbols([formula]) <= _vocabulary(problem):
        return None
    return formula


def _sentence(text: str) -> Formula | None:
    if rule := _IF.fullmatch(text):
        return _rule(rule["conditions"], rule["result"])
    for template in _CLASSES:
        if found := template.fullmatch(text):
            kinds = _all(Atom(_singular(kind), (_X,)) for kind in found["kinds"].split(", "))
            return _forall(Compound(Connective.IMPLIES, kinds, _property(found, _X)))
    return None if _mentions(text, _INDEFINITES + _PRONOUNS) else _clauses(text)


def _rule(conditions: str, result: str) -> Formula | None:
    text = f"{conditions} {result}"
    general = conditions.startswith(tuple(f"{word} " for word in _INDEFINITES))
    # A second "something" is another thing, and "it" needs a first to refer to.
    if _mentions(text, _INDEFINITES) > general or (_mentions(text, _PRONOUNS) and not general):
        return None
    left, right = _clauses(conditions), _clauses(result)
    if not (left and right):
        return None
    rule = Compound(Connective.IMPLIES, left, right)
    return _forall(rule) if general else rule


def _clauses(text: str) -> Formula | None:
    literals: list[Formula] = []
    described: Term | None = None
    for clause in text.split(" and "):
        if found := _IS.fullmatch(clause):
            described = _thing(found["subject"])
            literals.append(_property(found, described))
        elif described and (found := _ALSO.fullmatch(clause)):
            literals.append(_property(found, described))
        elif found := _DOES.fullmatch(clause):
            things = _thing(found["subject"]), _thing(found["object"])
            literals.append(_signed(found, Atom(found["verb"].removesuffix("s"), things)))
        else:
            return None
        # "Is not red and big" does not say how far the "not" reaches.
        if found["negated"] or found.re is _DOES:
            described = None
    return _all(literals)


def _thing(phrase: str) -> Term:
    if phrase in _INDEFINITES + _PRONOUNS:
        return _X
    return Function(phrase.removeprefix("the ").replace(" ", "_"))


def _property(found: re.Match[str], thing: Term) -> Formula:
    return _signed(found, Atom(_singular(found["property"]), (thing,)))


def _signed(found: re.Match[str], atom: Atom) -> Formula:
    return Not(atom) if found["negated"] else atom


def _singular(word: str) -> str:
    """All of ProntoQA's made-up nouns end in "us"."""
    return re.sub("uses$", "us", word)


def _all(formulas: Iterable[Formula]) -> Formula:
    return reduce(partial(Compound, Connective.AND), formulas)


def _forall(body: Formula) -> Formula:
    return Quantified(Quantifier.FORALL, _X.name, body)


def _mentions(text: str, words: tuple[str, ...]) -> int:
    return sum(word in words for word in text.split())


def _vocabulary(problem: GoldLogic) -> set[tuple[str, int]]:
    return _symbols(formula for _, formula in filter(None, (*problem.premises, problem.claim)))


def _symbols(formulas: Iterable[Formula]) -> set[tuple[str, int]]:
    nodes = (node for formula in formulas for node in walk(formula))
    return {(node.name, len(node.args)) for node in nodes if isinstance(node, Atom | Function)}
