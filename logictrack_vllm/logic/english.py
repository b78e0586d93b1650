"""Formula to English, so that a person can see what was really proved.

Where English alone would leave the grouping open, brackets settle it.
"""

import re
from collections.abc import Sequence

from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Compound,
    Connective,
    Date,
    Formula,
    Function,
    Not,
    Number,
    Operator,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
    Whole,
)
from logictrack_vllm.logic.phrases import DENIAL, sentence, words
from logictrack_vllm.logic.text import number_text

_CONNECTIVES = {
    Connective.AND: "{} and {}",
    Connective.OR: "{} or {}",
    Connective.XOR: "either {} or {}, but not both",
    Connective.IMPLIES: "if {}, then {}",
    Connective.IFF: "{} if and only if {}",
}
_QUANTIFIERS = {
    Quantifier.FORALL: "for every {}, {}",
    Quantifier.EXISTS: "there is some {} such that {}",
}
_RELATIONS = {
    Relation.EQUAL: "equal to",
    Relation.UNEQUAL: "different from",
    Relation.LESS: "less than",
    Relation.AT_MOST: "at most",
    Relation.GREATER: "more than",
    Relation.AT_LEAST: "at least",
}
_OPERATORS = {
    Operator.PLUS: "plus",
    Operator.MINUS: "minus",
    Operator.TIMES: "times",
    Operator.DIVIDE: "divided by",
}
_LISTS = (Connective.AND, Connective.OR)


def to_english(formula: Formula) -> str:
    """One sentence. Constants are capitalised, which tells them from variables."""
    return f"{_capitalised(to_clause(formula))}."


def to_clause(formula: Formula) -> str:
    """The formula as part of a longer sentence."""
    match formula:
        case Atom() | Comparison() | Whole():
            return _literal(formula, holds=True)
        case Not(Atom() | Comparison() | Whole() as body):
            return _literal(body, holds=False)
        case Not(body):
            return f"it is not the case that ({to_clause(body)})"
        case Quantified(quantifier, variable, body):
            return _QUANTIFIERS[quantifier].format(variable, to_clause(body))
        case Compound(connective, left, right):
            sides = _operand(left, connective), _operand(right, connective)
            return _CONNECTIVES[connective].format(*sides)


def _operand(formula: Formula, parent: Connective) -> str:
    match formula:
        case Atom() | Comparison() | Whole() | Not(Atom() | Comparison() | Whole()):
            clause = to_clause(formula)
            # Left bare, "it is false that" would seem to deny whatever follows it too.
            return f"({clause})" if clause.startswith(DENIAL) else clause
        case Compound(own) if own in _LISTS and parent in (own, Connective.IMPLIES):
            return to_clause(formula)
    return f"({to_clause(formula)})"


def _literal(formula: Atom | Comparison | Whole, holds: bool) -> str:
    if isinstance(formula, Whole):
        return f"{_term(formula.term)} {'is' if holds else 'is not'} a whole number"
    if isinstance(formula, Comparison):
        relation = f"{'is' if holds else 'is not'} {_RELATIONS[formula.relation]}"
        return f"{_term(formula.left)} {relation} {_term(formula.right)}"
    if not formula.args:
        return f'"{" ".join(words(formula.name))}" is {"true" if holds else "false"}'
    subject, *objects = formula.args
    return sentence(_term(subject), formula.name, _terms(objects), holds=holds)


def _term(term: Term) -> str:
    match term:
        case Variable(name):
            return name
        case Date():
            return term.day.isoformat()
        case Number(value):
            return number_text(value)
        case Function(name, ()):
            return " ".join(_capitalised(part) for part in re.split("_+", name) if part) or name
        case Function(name, args):
            return f"the {' '.join(words(name))} of {_terms(args)}"
        case Arithmetic(operator, left, right):
            return f"{_factor(left)} {_OPERATORS[operator]} {_factor(right)}"


def _terms(terms: Sequence[Term]) -> str:
    listed = ", ".join(map(_factor, terms))
    return f"({listed})" if len(terms) > 1 else listed


def _factor(term: Term) -> str:
    return f"({_term(term)})" if isinstance(term, Arithmetic) else _term(term)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
