"""Steps that work something out in figures, and which of them the answer needs.

To the solver a true sum says nothing new, and it is free to come by. So it earns only where its
numbers come from the proof's premises, and its result leads on to the answer.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from fractions import Fraction

from logictrack_vllm.chains.arithmetic import sums
from logictrack_vllm.chains.request import Prose
from logictrack_vllm.english.inflection import stem
from logictrack_vllm.english.tokens import NEGATIONS, is_content, tokens
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Comparison,
    Formula,
    Function,
    Node,
    Number,
    Relation,
    Term,
    fixed_value,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import AND, members

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NUMERAL = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?")
_RESULT = re.compile(rf"= ?(-?[$£€]?{_NUMERAL.pattern})$")
_UNIT = re.compile(r"(?<=\d) ([a-z]+)(?= [-−+×*/÷=<>≤≥])")
_UNCHECKED = re.compile(r"\d[^=<>≤≥]*[=<>≤≥][^=<>≤≥]*\d")
_PER_CENT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?(?:%|per ?cent)")
_LABEL = re.compile(r"^[A-Za-z]+(?: [a-z]+){0,2} ?[:=]")
_LONGEST = 500


@dataclass(frozen=True)
class Working:
    """A comparison has no `result`. It `is_plain` if the words around it can only label it."""

    operands: tuple[Fraction, ...]
    result: Fraction | None
    is_right: bool = True
    is_plain: bool = True


def working(text: str, problem: str) -> tuple[str, Working | None]:
    """The text with each equation's result in its place, and the sums that it had."""
    if len(text) > _LONGEST or not re.search("[=<>≤≥]", text):
        return text, None
    known = {stem(word.lower()) for word in re.findall(r"\w+", problem)} | {"day"}
    dates = {_day(each): each for each in _DATE.findall(text)}
    said = _UNIT.sub(lambda unit: "" if stem(unit[1]) in known else unit[0], text)
    said = " ".join(each.text for each in Prose.of(said).sentences)
    found = list(sums(said := _DATE.sub(lambda each: _day(each[0]), said)))
    if not found:
        return text, None
    operands: list[Fraction] = []
    results: list[Fraction | None] = []
    unspent = Counter[Fraction | None]()
    for each in found:
        written = _RESULT.search(each.text) if not re.search("[<>≤≥≠≈!]", each.text) else None
        used = numbers(each.text.partition("=")[0] if written else each.text)
        # A result is passed on once. Used more often, it could add up to any guess.
        for number in used:
            if unspent[number]:
                unspent[number] -= 1
            else:
                operands.append(number)
        results.append(Fraction(re.sub("[$£€,]", "", written[1])) if written else None)
        unspent[results[-1]] += 1
    rest = shown = said
    for each in reversed(found):
        (start, end), result = each.span, _RESULT.search(each.text)
        rest = f"{rest[:start]} {rest[end:]}"
        shown = f"{shown[:start]}{result[1]}{shown[end:]}" if result and results[-1] else shown
    words = tokens(rest)
    # A label or one word of its own may name the result, as "total" does.
    unlabelled = tokens(_LABEL.sub("", rest))
    foreign = [word for word in unlabelled if is_content(word) and stem(word.lower()) not in known]
    is_plain = not foreign[1:] and NEGATIONS.isdisjoint(map(str.lower, words))
    is_plain &= set(numbers(rest)) <= {*operands, *results} and not _UNCHECKED.search(rest)
    shown = _NUMERAL.sub(lambda each: dates.get(each[0], each[0]), shown)
    is_right = not any(each.fault for each in found)
    return shown, Working(tuple(operands), results[-1], is_right, is_plain)


def numbers(text: str) -> list[Fraction]:
    """A date is the number of its day."""
    numerals = _NUMERAL.findall(_DATE.sub(lambda each: _day(each[0]), text))
    return [Fraction(each.replace(",", "")) for each in numerals if len(each) < _LONGEST]


def leading_to(
    steps: Mapping[int, Working],
    premises: Sequence[tuple[str, Formula]],
    answer: Fraction | None,
    cited: Collection[int],
) -> set[int]:
    """The places of the steps that reach the `answer`, or that a proof has `cited` with cause.

    The `premises` are those that the proof uses.
    """
    formulas = [formula for _, formula in premises]
    nodes = [node for formula in formulas for node in walk(formula)]
    given = {abs(node.value) for node in nodes if isinstance(node, Number)}
    given |= {number for text, _ in premises for number in numbers(text)}
    shares = (Fraction(e) / 100 for text, _ in premises for e in _PER_CENT.findall(text))
    given |= {n * by for e in shares for n in (e, 1 - e, 1 + e, Fraction(1)) for by in (1, 100)}
    values = _values(formulas)
    bounds = {
        side.value
        for node in nodes
        if isinstance(node, Comparison) and node.relation is not Relation.EQUAL
        for side in (node.left, node.right)
        if isinstance(side, Number)
    }
    # Only the first step to reach a number does so. Any other goes round in a circle.
    first: dict[Fraction | None, int] = {}
    for place, step in steps.items():
        if all(each in given or each in first for each in step.operands):
            first.setdefault(step.result, place)
    needed = {first[answer]} if answer is not None and answer in first else set()
    for place, step in steps.items():
        if place not in cited:
            continue
        if step.result is not None:
            if first.get(step.result) == place and step.result in values:
                needed.add(place)
        elif bounds.intersection(step.operands) and len(values.keys() & step.operands) > 1:
            bounds.difference_update(step.operands)
            needed.add(place)
    for place in sorted(steps, reverse=True):
        if place in needed:
            needed |= {first[each] for each in (first.keys() & steps[place].operands) - given}
    # With no limit, 8 / 8 + 8 / 8 + … would work out any guess.
    uses = Counter(each for place in needed for each in steps[place].operands)
    return needed if all(count <= values[each] + 1 for each, count in uses.items()) else set()


def _values(formulas: Sequence[Formula]) -> Counter[Fraction]:
    """How often each number stands in them, as itself or as a term that their equations fix."""
    fixed: dict[Node, Number] = {}

    def value(term: Term) -> Fraction | None:
        return fixed_value(rewrite(term, lambda node: fixed.get(node, node)))

    facts = [part for formula in formulas for part in members(formula, AND)]
    equations = [e for e in facts if isinstance(e, Comparison) and e.relation is Relation.EQUAL]
    for _ in equations:
        known = len(fixed)
        for each in equations:
            for name, other in ((each.left, each.right), (each.right, each.left)):
                if isinstance(name, Function) and (number := value(other)) is not None:
                    fixed[name] = Number(number)
        if len(fixed) == known:
            break
    nodes = (node for formula in formulas for node in walk(formula))
    found = (value(node) for node in nodes if isinstance(node, Number | Function | Arithmetic))
    return Counter(each for each in found if each is not None)


def _day(written: str) -> str:
    with suppress(ValueError):
        return str(date.fromisoformat(written).toordinal())
    return written
