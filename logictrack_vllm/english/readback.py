"""Formula to English, so that a person can see what was really proved.

Where English alone would leave the grouping open, brackets settle it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from logictrack_vllm.english.inflection import with_article
from logictrack_vllm.english.tokens import symbol_words
from logictrack_vllm.english.wording import Wording, agreeing, capitalised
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
    walk,
)
from logictrack_vllm.logic.shape import AND, IMPLIES, OR, members, opposite
from logictrack_vllm.logic.text import number_text

RELATIONS = {
    Relation.EQUAL: "",
    Relation.UNEQUAL: "different from ",
    Relation.LESS: "less than ",
    Relation.AT_MOST: "at most ",
    Relation.GREATER: "more than ",
    Relation.AT_LEAST: "at least ",
}
_DENIAL = "it is false that"
_CONNECTIVES = {
    Connective.XOR: "either {} or {}, but not both",
    Connective.IMPLIES: "if {}, then {}",
    Connective.IFF: "{} if and only if {}",
}
_QUANTIFIERS = {
    Quantifier.FORALL: "for every {}, {}",
    Quantifier.EXISTS: "there is some {} such that {}",
}
_OPERATORS = {
    Operator.PLUS: "plus",
    Operator.MINUS: "minus",
    Operator.TIMES: "times",
    Operator.DIVIDE: "divided by",
}


@lru_cache(maxsize=2048)
def to_english(formula: Formula, text: str = "") -> str:
    """One sentence. `text` is where the formula came from, and lends it its wording."""
    return ReadBack(Wording(text)).sentence(formula)


@dataclass(frozen=True)
class ReadBack:
    """`called` has the words for a variable or a thing that has no name to show."""

    wording: Wording
    called: dict[Term, str] = field(default_factory=dict)

    def sentence(self, formula: Formula) -> str:
        return f"{capitalised(self.clause(formula))}."

    def clause(self, formula: Formula) -> str:
        if said := self.said(formula):
            return " ".join(said)
        match formula:
            case Atom(name, _):
                return f'"{" ".join(symbol_words(name))}" is true'
            case Not(Atom(name, ())):
                return f'"{" ".join(symbol_words(name))}" is false'
            case Not(Atom() | Comparison() as body):
                return f"{_DENIAL} {self.clause(body)}"
            case Not(body):
                return f"it is not the case that ({self.clause(body)})"
            case Quantified(quantifier, variable, body):
                general = self._general(formula)
                return general or _QUANTIFIERS[quantifier].format(variable, self.clause(body))
            case Compound(connective) if connective in (AND, OR):
                items = (self._operand(each) for each in members(formula, connective))
                return f" {connective} ".join(items)
            case Compound(connective, left, right):
                sides = (self._operand(each, connective is IMPLIES) for each in (left, right))
                return _CONNECTIVES[connective].format(*sides)
        raise AssertionError(formula)

    def said(self, formula: Formula) -> tuple[str, str] | None:
        """The subject and what is said of it, if the formula can be put so."""
        body = formula.body if isinstance(formula, Not) else formula
        match body:
            case Atom(name, (subject, *objects)):
                who = self.term(subject)
                predicate: str | None = self.wording.predicate(name, [*map(self._factor, objects)])
            case Comparison(relation, left, right):
                who, before, sign, after = self.frame(left, plain=type(right) is not Number)
                value = self.term(right, numeric=_is_numeric(body))
                predicate = f"{before} {RELATIONS[relation]}{sign}{value}{after}"
                who = who if _is_numeric(body) else self.term(left)
            case Atom("rains" | "snows" as weather, ()):
                who, predicate = "it", weather
            case Whole(term):
                who, predicate = self.term(term, numeric=True), "is a whole number"
            case Compound(Connective.XOR, one, other) if body is formula:
                pair = self._shared([one, other], OR)
                return pair and (pair[0], f"{pair[1]}, but not both")
            case Compound(connective) if connective in (AND, OR) and body is formula:
                return self._shared(members(formula, connective), connective)
            case _:
                return None
        if predicate and body is not formula:
            predicate = self.wording.denied(predicate)
        return (who, agreeing(who, predicate)) if predicate else None

    def frame(self, term: Term, *, plain: bool = False) -> tuple[str, str, str, str]:
        """The words around a term's value: the taxi, costs, $, and nothing."""
        if isinstance(term, Function) and len(term.args) == 1 and not plain:
            around = self.wording.amount(term.name)
            if around:
                return self.term(term.args[0]), *around
        return self.term(term, numeric=True), "is", "", ""

    def term(self, term: Term, *, numeric: bool = False) -> str:
        if term in self.called:
            return self.called[term]
        match term:
            case Variable(name):
                return name
            case Date():
                return term.day.isoformat()
            case Number(value):
                return number_text(value)
            case Function(name, ()) if not numeric:
                return self.wording.name(name)
            case Function(name, args):
                own = " ".join(symbol_words(name))
                return f"the {own} of {self._terms(args)}" if args else f"the {own}"
            case Arithmetic(operator, left, right):
                sides = (self._factor(each, numeric=True) for each in (left, right))
                return f" {_OPERATORS[operator]} ".join(sides)

    def _shared(self, items: Sequence[Formula], connective: Connective) -> tuple[str, str] | None:
        parts = [None if isinstance(each, Compound) else self.said(each) for each in items]
        said = [each for each in parts if each]
        if len(said) < len(parts) or len({who for who, _ in said}) > 1:
            return None
        predicates = [predicate for _, predicate in said]
        if not all(" " in each for each in predicates[:-1]) and " " in predicates[-1]:
            return None  # "Lives or works in Paris" would lend "in Paris" to both.
        if all(re.fullmatch(r"is (?:an? )?\w+", each) for each in predicates):
            predicates[1:] = [each.removeprefix("is ") for each in predicates[1:]]
        return said[0][0], f" {connective} ".join(predicates)

    def _general(self, formula: Quantified) -> str | None:
        """With no variable to show, where there is only one and it is the first subject."""
        variable, body = Variable(formula.variable), formula.body
        if self.called or any(isinstance(node, Quantified) for node in walk(body)):
            return None
        ending = "one" if self.wording.is_about_people else "thing"
        match formula:
            case Quantified(Quantifier.EXISTS):
                result = None
            case Quantified(body=Compound(Connective.IMPLIES, body, result)):
                pass
            case Quantified(body=Atom(_, (subject, *objects))) if variable not in objects:
                named = replace(self, called={variable: f"every{ending}"})
                return named.clause(body) if subject == variable else None
            case _:
                return None
        kind, *others = facts = members(body, AND)
        is_kind = isinstance(kind, Atom) and kind.args == (variable,)
        noun = self.wording.noun(kind.name) if isinstance(kind, Atom) and is_kind else None
        again = f"that {noun or 'person'}" if noun or ending == "one" else "it"
        inner = replace(self, called={variable: again})
        if result is None:
            return inner._about(f"some {noun}" if noun else f"some{ending}", facts[bool(noun) :])
        if noun and not others:
            denied = isinstance(result, Not) and inner.said(result) is not None
            said = inner._about(noun, [opposite(result) if denied else result])
            # "No guest must pay" would forbid it.
            if said and not (denied and said.startswith(f"{noun} must")):
                return f"{'no' if denied else 'every'} {said}"
            noun = None
        condition = inner._about(
            with_article(noun) if noun else f"some{ending}", facts[bool(noun) :]
        )
        return condition and f"if {condition}, then {inner._operand(result, may_be_list=True)}"

    def _about(self, subject: str, facts: Sequence[Formula]) -> str | None:
        """The facts, of which the first must be about the variable, under another subject."""
        told: list[str] = []
        is_same = True
        for each in facts:
            who, said = self.said(each) or ("", "")
            is_same &= who in self.called.values()
            if is_same:
                told.append(f"({said})" if isinstance(each, Compound) and facts[1:] else said)
            elif told:
                told.append(self._operand(each))
            else:
                return None
        return f"{subject} {' and '.join(told)}" if told else None

    def _operand(self, formula: Formula, may_be_list: bool = False) -> str:
        clause = self.clause(formula)
        is_list = isinstance(formula, Compound) and formula.connective in (AND, OR)
        body = formula.body if isinstance(formula, Not) else formula
        # Left bare, "it is false that" would seem to deny whatever follows it too.
        is_simple = isinstance(body, Atom | Comparison | Whole) and not clause.startswith(_DENIAL)
        return clause if is_simple or (is_list and may_be_list) else f"({clause})"

    def _terms(self, terms: Sequence[Term]) -> str:
        listed = ", ".join(map(self._factor, terms))
        return f"({listed})" if len(terms) > 1 else listed

    def _factor(self, term: Term, *, numeric: bool = False) -> str:
        shown = self.term(term, numeric=numeric)
        return f"({shown})" if isinstance(term, Arithmetic) else shown


def _is_numeric(comparison: Comparison) -> bool:
    """Two bare names that are equal, or differ, may well be things."""
    sides = comparison.left, comparison.right
    are_names = all(
        isinstance(e, Variable) or (isinstance(e, Function) and not e.args) for e in sides
    )
    return not (are_names and comparison.relation in (Relation.EQUAL, Relation.UNEQUAL))
