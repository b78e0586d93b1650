"""A rule set's symbols in its reviewer's words, and formulas read back in those words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from logictrack_vllm.english.inflection import singular
from logictrack_vllm.english.readback import ReadBack
from logictrack_vllm.english.tokens import CURRENCIES, symbol_words
from logictrack_vllm.english.wording import Wording, agreeing, capitalised
from logictrack_vllm.logic.dates import is_date
from logictrack_vllm.logic.formula import (
    Arithmetic,
    Atom,
    Comparison,
    Date,
    Formula,
    Function,
    Node,
    Not,
    Number,
    Quantified,
    Relation,
    Term,
    Variable,
    fixed_value,
    has_decimal_form,
    rewrite,
)
from logictrack_vllm.logic.shape import generalised
from logictrack_vllm.logic.text import number_text

USER, SOMEONE = "user", "someone"
"""The names, in a formula, of whoever asks and of a person who is not named."""

DATE = "date"
"""The unit of a symbol that is a day of the calendar."""

_OWNERS = {"you": "your", "it": "its"}
_BEFORE_THING = frozenset(("a", "an", "the", "my", "our", "some", "this", "that"))
_ONE_UNIT = re.compile(r" 1 (\w+s)\b")
_WHEN = {
    Relation.LESS: "before",
    Relation.AT_MOST: "on or before",
    Relation.GREATER: "after",
    Relation.AT_LEAST: "on or after",
}
_ORDERS = (Relation.LESS, Relation.AT_MOST, Relation.GREATER, Relation.AT_LEAST)
_OTHERWISE = dict(zip(_ORDERS, reversed(_ORDERS), strict=True))


@dataclass(frozen=True)
class Gloss:
    """`meaning` is what is said of a subject, "is on probation", or an amount's name, "age".

    One to `ask` for is a fact of the asker's case. The rules alone decide any other.
    """

    arity: int
    is_statement: bool
    meaning: str
    unit: str | None
    ask: bool


@dataclass(frozen=True)
class Glossary:
    """`subject` is what a rule is about, such as "the person". `wording` is that of the rules."""

    glosses: Mapping[str, Gloss] = field(hash=False)
    subject: str | None
    wording: Wording = field(compare=False)

    def read_back(self, text: str) -> "GlossedBack":
        """`text` shows how its names are spelt."""
        return GlossedBack(_Glossed(self, text))


class _Glossed(Wording):
    def __init__(self, glossary: Glossary, text: str) -> None:
        super().__init__(text)
        self.glossary = glossary

    def name(self, symbol: str) -> str:
        if symbol in (USER, "i"):
            return "you"
        if symbol == SOMEONE:
            return self.glossary.subject or "the person"
        words = symbol_words(symbol)
        if not (leads := self._lead(words[0])):
            return self.glossary.wording.name(symbol)
        if _BEFORE_THING.isdisjoint(leads):
            return super().name(symbol)
        return f"the {self._joined((), words)}"

    def noun(self, symbol: str) -> str | None:
        if not (gloss := self.glossary.glosses.get(symbol)):
            return super().noun(symbol)
        kind = re.fullmatch(r"is an? (.+)", gloss.meaning)
        return kind[1] if kind else None

    def predicate(self, symbol: str, objects: Sequence[str] = ()) -> str:
        if not (gloss := self.glossary.glosses.get(symbol)):
            return super().predicate(symbol, objects)
        return f"{gloss.meaning} {', '.join(objects)}".rstrip()

    def amount(self, symbol: str) -> tuple[str, str, str] | None:
        """An amount that nobody gave a meaning keeps the words of the rules: "costs $40"."""
        gloss = self.glossary.glosses.get(symbol)
        is_bare = not gloss or (gloss.meaning, gloss.unit) == (" ".join(symbol_words(symbol)), None)
        return self.glossary.wording.amount(symbol) if is_bare else None


@dataclass(frozen=True)
class GlossedBack(ReadBack):
    wording: _Glossed

    def rule(self, formula: Formula) -> str:
        """A rule about every x, as said of the rule set's subject."""
        subject = self.wording.glossary.subject
        variables, body = generalised(formula)
        if subject and len(variables) == 1 and not isinstance(body, Quantified):
            return replace(self, called={Variable(variables[0]): subject}).sentence(body)
        return self.sentence(formula)

    def question(self, topic: Atom | Function) -> str:
        """One that asks for the topic's truth or value."""
        if isinstance(topic, Function):
            who, before, sign, after = self.frame(topic)
            if self.wording.amount(topic.name):
                how = "much" if sign or not after else "many"
                return f"{capitalised(who)} {agreeing(who, before)} how {how}{after}?"
            unit = f"{sign}{after}".strip()
            return f"What is {who}{f', in {unit}' if unit else ''}?"
        who, _ = self.said(topic) or ("", "")
        objects = [self.term(each) for each in topic.args[1:]]
        denial = who and self.wording.denied(self.wording.predicate(topic.name, objects))
        if denial and (parts := re.fullmatch(r"(\w+?) ?not (.+)", agreeing(who, denial))):
            return f"{capitalised(parts[1])} {who} {parts[2]}?"
        return f"Is it true that {self.clause(topic)}?"

    def said(self, formula: Formula) -> tuple[str, str] | None:
        match formula := rewrite(formula, _worked_out):
            case Not(Comparison(relation) as denied) if relation in _OTHERWISE:
                return self.said(replace(denied, relation=_OTHERWISE[relation]))
            case Comparison(relation, left, right) if relation in _WHEN and self._is_day(
                left, right
            ):
                return self.term(left, numeric=True), f"is {_WHEN[relation]} {self.term(right)}"
            case Atom(name, ()) if gloss := self._gloss(name):
                return "it", f"is true that {gloss.meaning}"
        said = super().said(formula)
        return said and (said[0], _ONE_UNIT.sub(lambda one: f" 1 {singular(one[1])}", said[1]))

    def frame(self, term: Term, *, plain: bool = False) -> tuple[str, str, str, str]:
        gloss = self._gloss(term.name) if isinstance(term, Function) else None
        if plain or not (gloss and gloss.unit) or gloss.unit == DATE:
            return super().frame(term, plain=plain)
        sign = gloss.unit[0] * (gloss.unit[0] in CURRENCIES)
        after = f" {gloss.unit.removeprefix(sign).strip()}".rstrip()
        return self.term(term, numeric=True), "is", sign, after

    def term(self, term: Term, *, numeric: bool = False) -> str:
        match term:
            case Number(value) if not has_decimal_form(value):
                # Cut and not rounded, or 1.999 would seem to have reached a threshold of 2.
                return f"about {number_text(Fraction(int(100 * value), 100))}"
            case Function(name, ()) if gloss := self._gloss(name):
                return f"the {gloss.meaning}"
            case Function(name, (owner,)) if gloss := self._gloss(name):
                who = self.term(owner)
                return " ".join((_OWNERS.get(who, f"{who}'s"), gloss.meaning))
        return super().term(term, numeric=numeric)

    def _is_day(self, *sides: Term) -> bool:
        glosses = (self._gloss(each.name) for each in sides if isinstance(each, Function))
        return Date in map(type, sides) or any(each and each.unit == DATE for each in glosses)

    def _gloss(self, name: str) -> Gloss | None:
        return self.wording.glossary.glosses.get(name)


def _worked_out(node: Node) -> Node:
    """A person reads "18 days" more easily than one date minus another."""
    if isinstance(node, Arithmetic) and (value := fixed_value(node)) is not None:
        return (Date.numbered(value) or node) if is_date(node, ()) else Number(value)
    return node
