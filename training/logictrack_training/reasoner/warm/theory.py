"""Facts and rules, each as a sentence and as a formula."""

from dataclasses import dataclass, replace
from functools import partial, reduce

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
)
from logictrack_vllm.reading.problem import Statement

ANYONE = "x"


@dataclass(frozen=True)
class Fact:
    """`word` is an adjective, a noun with its article or, with an `object`, a bare verb.

    In a rule, the subject may be `ANYONE`.
    """

    subject: str
    word: str
    object: str | None = None
    holds: bool = True

    @property
    def opposite(self) -> "Fact":
        return replace(self, holds=not self.holds)

    def about(self, thing: str) -> "Fact":
        return replace(self, subject=thing) if self.subject == ANYONE else self

    def predicate(self, *, plural: bool = False) -> str:
        if self.object is None:
            return f"{'are' if plural else 'is'} {self.complement}"
        if self.holds:
            return f"{self.word}{'' if plural else 's'} {self.object}"
        return f"{'do' if plural else 'does'} not {self.word} {self.object}"

    @property
    def complement(self) -> str:
        return self.word if self.holds else f"not {self.word}"

    @property
    def text(self) -> str:
        return sentence(f"{self.subject} {self.predicate()}")

    @property
    def formula(self) -> Formula:
        things = filter(None, (self.subject, self.object))
        atom = Atom(self.word.split()[-1], tuple(map(_term, things)))
        return atom if self.holds else Not(atom)


@dataclass(frozen=True)
class Rule:
    text: str
    conditions: tuple[Fact, ...]
    result: Fact

    @property
    def formula(self) -> Formula:
        conditions = (each.formula for each in self.conditions)
        body = Compound(
            Connective.IMPLIES,
            reduce(partial(Compound, Connective.AND), conditions),
            self.result.formula,
        )
        general = self.conditions[0].subject == ANYONE
        return Quantified(Quantifier.FORALL, ANYONE, body) if general else body


@dataclass(frozen=True)
class Puzzle:
    """`lead` is what its proof arrives at: the claim, its opposite, or a dead end."""

    premises: tuple[Fact | Rule, ...]
    claim: Fact
    lead: Fact


def stated(line: Fact | Rule) -> Statement:
    return Statement(line.text, line.formula)


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _term(thing: str) -> Term:
    return Variable(thing) if thing == ANYONE else Function(thing.lower().replace(" ", "_"))
