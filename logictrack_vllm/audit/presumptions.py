"""What a text may take for granted, though no sentence says it. Each line's id says it in words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from logictrack_vllm.audit.ledger import Lines
from logictrack_vllm.audit.trace import Given
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Formula,
    Function,
    Quantified,
    Quantifier,
    Variable,
    constants,
    predicates,
    walk,
)
from logictrack_vllm.logic.text import to_text
from logictrack_vllm.reading.translation.lexicon import POSSESSIVES
from logictrack_vllm.reading.translation.shape import AND, IFF, IMPLIES, members
from logictrack_vllm.reading.translation.words import parts, stem

_UNSTRESSED = POSSESSIVES | {"can", "will", "be", "been", "has", "have", "become", "becomes"}
_NO_NOUN = re.compile(
    r"^(?:(?:if|when|for) )?(?:(?:some|any|every)(?:one|body|thing)|whoever|those)\b"
    r"|^[\w, ]*\b(?:things|people) (?:are|who|that)\b",
    re.IGNORECASE,
)
"""The rule's subject is anyone at all, so its first condition is no noun."""


def presumptions(premises: Sequence[Given], goal: Given) -> Lines:
    """Reviewed formulas mean what they say, and so add none."""
    return dict((*_kinds(premises, goal), *_variants([*premises, goal])))


def _kinds(premises: Sequence[Given], goal: Given) -> Iterator[tuple[str, Formula]]:
    """After "any horse that trots is fit", a Laurel who trots may well be a horse."""
    assert goal.formula is not None
    formulas = [each.formula for each in (*premises, goal) if each.formula]
    names = sorted(constants(goal.formula))
    mentions = Counter(name for formula in formulas for name in predicates(formula))
    for kind, count in Counter(filter(None, map(_kind, premises))).items():
        if count == mentions[kind]:
            facts: list[Formula] = [Atom(kind, (Function(name),)) for name in names]
            everything = Quantified(Quantifier.FORALL, "x", Atom(kind, (Variable("x"),)))
            for fact in facts or [everything]:
                yield f"{to_text(fact)} goes without saying", fact


def _kind(premise: Given) -> str | None:
    """The noun that only sets the scene of a rule, whose point lies in what follows."""
    if premise.reviewed or _NO_NOUN.search(premise.text):
        return None
    match premise.formula:
        case Quantified(Quantifier.FORALL, _, Compound(connective, left, result)):
            noun, *conditions = members(left, AND)
            has_choice = isinstance(result, Compound) and result.connective is not AND
            goes_on = connective is IMPLIES and (conditions or has_choice)
            if goes_on and isinstance(noun, Atom) and len(noun.args) == 1:
                return noun.name
    return None


def _variants(sentences: Sequence[Given]) -> Iterator[tuple[str, Formula]]:
    """People write "can win her race" in one sentence, and "wins races" in the next."""
    alike: defaultdict[tuple[int, tuple[str, ...]], set[str]] = defaultdict(set)
    for sentence in sentences:
        if sentence.formula and not sentence.reviewed:
            for atom in (node for node in walk(sentence.formula) if isinstance(node, Atom)):
                stressed = tuple(stem(part) for part in parts(atom.name) if part not in _UNSTRESSED)
                alike[len(atom.args), stressed].add(atom.name)
    for (arity, _), names in alike.items():
        for one, other in pairwise(sorted(names)):
            yield f"{one} means {other}", _same(one, other, arity)


def _same(one: str, other: str, arity: int) -> Formula:
    variables = tuple(Variable(f"x{place}") for place in range(arity))
    formula: Formula = Compound(IFF, Atom(one, variables), Atom(other, variables))
    for variable in variables:
        formula = Quantified(Quantifier.FORALL, variable.name, formula)
    return formula
