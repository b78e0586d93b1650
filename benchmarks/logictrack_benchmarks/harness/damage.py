"""Correct one-step conclusions from a row's gold logic, and the same steps damaged on purpose.

They are worded from the row's own sentences and not by the product's read-back, so that a fault
which reading and read-back share cannot hide.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random

from logictrack_benchmarks.data import IS_IT_TRUE, GoldLogic, Row
from logictrack_benchmarks.generated import sentence
from logictrack_benchmarks.gold import TEMPLATED, logic_of
from logictrack_vllm.english.inflection import third_person
from logictrack_vllm.logic.decision import Decision, Result, decide
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    FormulaError,
    Function,
    Not,
    Quantified,
    Quantifier,
    Term,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.logic.shape import AND, IMPLIES, is_constant, members, negate, symbols

DAMAGEABLE = (*TEMPLATED, "proverqa")
_STRANGER = "Morgan"
_MOST_CONVERSES = 3

Premise = tuple[str, Formula]


_CONDITIONAL = re.compile(r"If (.+?), then (.+)")
_PHRASE = re.compile(
    r"(?!.*(?:,|\b(?:not|no|never|and|or|nor|but|either|if|always|sometimes)\b))"
    r"(?:is|can|will|has(?! \w+e[dn]\b)|[a-z]+[^aisu]s)\b.*"
)
"""One thing that is said of a subject, which a "not" would plainly deny."""
_DENIALS = {"is": "is not", "can": "cannot", "will": "will not", "has": "does not have"}


_NAMES = ("Mara", "Tom", "Priya", "Diego", "Ingrid", "Kofi", "Lena", "Omar")
_RESULTS = ("eligible", "exempt", "insured", "approved", "flagged", "shortlisted")
_AMOUNTS = {
    "scores {} points": range(20, 90),
    "earns {} dollars": range(900, 9000, 50),
    "works {} hours a week": range(12, 60),
    "owns {} shares": range(20, 900, 5),
    "weighs {} kilograms": range(50, 110),
}
_BOUNDS = {
    "at least": (">=", 0, -1),
    "more than": (">", 1, 0),
    "at most": ("<=", 0, 1),
    "less than": ("<", -1, 0),
}
"""The relation, and how far from the limit the nearest amounts that meet and miss it lie."""


class StepDamage(StrEnum):
    NEGATION = "negation flipped"
    NAME = "name swapped"
    CONVERSE = "converse"
    PREMISE = "premise dropped"
    NUMBER = "number changed"


@dataclass(frozen=True)
class Trial:
    """A first step on `row`, and its gold formula. Premises are named by their sentences."""

    row: Row
    text: str
    formula: Formula
    cited: tuple[str, ...]
    damage: StepDamage | None = None
    dropped: str | None = None


async def trials(pool: SolverPool, row: Row, seed: int) -> list[Trial]:
    """One correct step, if the row allows any, and at most one for each kind of damage."""
    if (logic := logic_of(row)) is None:
        return []
    wording = GoldWording.of_published(logic) if row.logic else GoldWording.of_templates(logic)
    story = _Story(row, logic, wording, Random(f"{seed} {row.benchmark} {row.id}"))
    correct = await story.correct_step(pool)
    if correct is None or not await is_as_meant(pool, correct):
        return []
    kept: dict[StepDamage | None, Trial] = {None: correct}
    for trial in story.damaged(correct):
        if trial.damage not in kept and await is_as_meant(pool, trial):
            kept[trial.damage] = trial
    return list(kept.values())


async def is_as_meant(pool: SolverPool, trial: Trial) -> bool:
    """Whether, by gold logic, a correct step follows and a damaged one does not."""
    logic = logic_of(trial.row)
    assert logic is not None
    premises = (premise for premise in logic.premises if premise[0] != trial.dropped)
    result = (await from_gold(pool, premises, trial.formula)).result
    return result in ((Result.FALSE, Result.UNKNOWN) if trial.damage else (Result.TRUE,))


class _Story:
    def __init__(self, row: Row, logic: GoldLogic, wording: "GoldWording", random: Random) -> None:
        self._row = row
        self._wording = wording
        self._random = random
        self._facts = [premise for premise in logic.premises if atom_of(premise[1])]
        self._rules = [premise for premise in logic.premises if not atom_of(premise[1])]
        self._things = [Function(name) for name in wording.names]
        random.shuffle(self._rules)
        random.shuffle(self._things)

    async def correct_step(self, pool: SolverPool) -> Trial | None:
        """A new fact that follows from one rule and the facts that the rule mentions."""
        known = {atom_of(fact) for _, fact in self._facts}
        for text, rule in self._instances():
            atoms = list(dict.fromkeys(node for node in walk(rule) if isinstance(node, Atom)))
            facts = [fact for fact in self._facts if atom_of(fact[1]) in atoms]
            for atom in atoms:
                if facts and atom not in known and self._wording.say(atom):
                    decision = await from_gold(pool, [*facts, (text, rule)], atom)
                    if decision.result in (Result.TRUE, Result.FALSE):
                        literal = atom if decision.result is Result.TRUE else Not(atom)
                        return next(self._said(literal, decision.uses))
        return None

    def damaged(self, step: Trial) -> Iterator[Trial]:
        """Candidates, some of which may follow all the same."""
        yield from self._said(negate(step.formula), step.cited, StepDamage.NEGATION)
        for thing in [*self._things, Function(_STRANGER)]:
            yield from self._said(_about(step.formula, thing), step.cited, StepDamage.NAME)
        converses = list(self._converses())
        yield from self._random.sample(converses, min(len(converses), _MOST_CONVERSES))
        for premise in self._random.sample(step.cited, len(step.cited)):
            cited = tuple(each for each in step.cited if each != premise)
            yield replace(step, cited=cited, damage=StepDamage.PREMISE, dropped=premise)

    def _converses(self) -> Iterator[Trial]:
        """A rule stated backwards, or used backwards on a fact."""
        for text, rule in self._rules:
            if converse := _converse(rule):
                yield from self._said(converse, (text,), StepDamage.CONVERSE)
        facts = {fact: text for text, fact in self._facts}
        for text, rule in self._instances():
            if isinstance(rule, Compound) and rule.connective is IMPLIES and rule.right in facts:
                for condition in members(rule.left, AND):
                    yield from self._said(condition, (text, facts[rule.right]), StepDamage.CONVERSE)

    def _instances(self) -> Iterator[Premise]:
        for text, rule in self._rules:
            if not isinstance(rule, Quantified):
                yield text, rule
            elif rule.quantifier is Quantifier.FORALL:
                yield from ((text, _instance(rule, thing)) for thing in self._things)

    def _said(
        self, formula: Formula, cited: tuple[str, ...], damage: StepDamage | None = None
    ) -> Iterator[Trial]:
        if text := self._wording.say(formula):
            yield Trial(self._row, text, formula, cited, damage)


def _instance(rule: Quantified, thing: Function) -> Formula:
    return rewrite(rule.body, lambda node: thing if node == Variable(rule.variable) else node)


def _about(literal: Formula, thing: Function) -> Formula:
    return rewrite(
        literal, lambda n: replace(n, args=(thing, *n.args[1:])) if isinstance(n, Atom) else n
    )


def _converse(rule: Formula) -> Formula | None:
    if isinstance(rule, Quantified) and rule.quantifier is Quantifier.FORALL:
        body = _converse(rule.body)
        return body and replace(rule, body=body)
    if isinstance(rule, Compound) and rule.connective is IMPLIES:
        return Compound(IMPLIES, rule.right, rule.left)
    return None


async def from_gold(
    pool: SolverPool, premises: Iterable[tuple[str, Formula]], formula: Formula
) -> Decision:
    """The lines that it `uses` are named by their sentences."""
    try:
        return await decide(pool, dict(premises), formula, scenarios=False)
    except FormulaError as error:
        # Published formulas do not always fit together.
        return Decision(Result.UNDECIDED, reason=str(error))


def threshold_trials(number: int, seed: int) -> list[Trial]:
    """A correct step, and the same with one number moved just too far, in it or in a premise.

    The benchmarks with gold logic have no numbers, so these problems are made up.
    """
    random = Random(f"{seed} thresholds {number}")
    name, result = random.choice(_NAMES), random.choice(_RESULTS)
    phrase, limits = random.choice(list(_AMOUNTS.items()))
    bound, (relation, meets, misses) = random.choice(list(_BOUNDS.items()))
    limit = random.choice(limits)
    amount = limit + meets + (meets - misses) * random.randrange(6)

    def fact(value: int) -> Premise:
        return f"{name} {phrase.format(value)}.", parse(f"amount(someone) = {value}")

    def within(value: int) -> Premise:
        text = f"{name} {phrase.format(f'{bound} {value}')}."
        return text, parse(f"amount(someone) {relation} {value}")

    rule = (
        f"Anyone who {phrase.format(f'{bound} {limit}')} is {result}.",
        parse(f"forall x. amount(x) {relation} {limit} -> result(x)"),
    )
    claim = f"{name} is {result}.", parse("result(someone)")
    row, stated = _row(number, (rule, fact(amount)), claim), fact(amount)[0]
    if number % 2:
        return [
            Trial(row, *within(limit), (stated,)),
            Trial(row, *within(amount - misses), (stated,), StepDamage.NUMBER),
        ]
    missed = fact(limit + misses)
    return [
        Trial(row, *claim, (rule[0], stated)),
        Trial(_row(number, (rule, missed), claim), *claim, (rule[0], missed[0]), StepDamage.NUMBER),
    ]


def _row(number: int, premises: tuple[Premise, ...], claim: Premise) -> Row:
    """It has no label, as only its steps are judged."""
    texts, logic = tuple(text for text, _ in premises), GoldLogic(premises, claim)
    return Row("thresholds", str(number), IS_IT_TRUE, "", {}, texts, claim[0], logic=logic)


@dataclass(frozen=True)
class GoldWording:
    """`names` has each constant's words, and `phrases` what each predicate says of a subject."""

    names: dict[str, str]
    phrases: dict[str, str]

    @classmethod
    def of_templates(cls, logic: GoldLogic) -> "GoldWording":
        text = " ".join(text.lower() for text, _ in _pairs(logic))
        names, phrases = {}, {}
        for symbol in (symbol for _, formula in _pairs(logic) for symbol in symbols(formula)):
            word = symbol.name.replace("_", " ")
            if is_constant(symbol):
                names[symbol.name] = f"the {word}" if f"the {word}" in text else word.title()
            elif len(symbol.args) > 1:
                phrases[symbol.name] = third_person(word)
            else:
                is_noun = re.search(rf"\b(?:an?|every|each) {word}\b|\b{word}es\b", text)
                phrases[symbol.name] = f"is a {word}" if is_noun else f"is {word}"
        return cls(names, phrases)

    @classmethod
    def of_published(cls, logic: GoldLogic) -> "GoldWording":
        """Its symbols are abbreviations, so phrases come from clauses that state one fact."""
        used = (symbol for _, formula in _pairs(logic) for symbol in symbols(formula))
        names = {symbol.name: symbol.name for symbol in used if is_constant(symbol)}
        phrases: dict[str, str] = {}
        for clause, literal in _clauses(logic):
            subject, _, said = clause.partition(" ")
            atom = atom_of(literal)
            if atom and len(atom.args) == 1 and subject in (*names, "he", "she", "it"):
                phrase = _affirmed(said) if isinstance(literal, Not) else said
                if phrase and _PHRASE.fullmatch(phrase):
                    phrases.setdefault(atom.name, phrase)
        return cls(names, phrases)

    def say(self, formula: Formula) -> str | None:
        """A literal, or a rule between lists of them. None if the words for it are lacking."""
        match formula.body if isinstance(formula, Quantified) else formula:
            case Compound(Connective.IMPLIES, left, right):
                condition, result = self._clause(left), self._clause(right)
                if not (condition and result):
                    return None
                if isinstance(formula, Quantified):
                    condition, found = re.subn(r"^it\b", "something", condition)
                    if not found:
                        return None
                return sentence(f"if {condition}, then {result}")
        clause = self._clause(formula)
        return clause and sentence(clause)

    def _clause(self, formula: Formula) -> str | None:
        if isinstance(formula, Compound) and formula.connective is Connective.AND:
            left, right = self._clause(formula.left), self._clause(formula.right)
            return left and right and f"{left} and {right}"
        atom = atom_of(formula)
        if not atom or not atom.args or atom.name not in self.phrases:
            return None
        subject, *objects = map(self._name, atom.args)
        phrase = self.phrases[atom.name]
        return " ".join([subject, phrase if atom is formula else _denied(phrase), *objects])

    def _name(self, term: Term) -> str:
        return self.names.get(term.name, term.name.title()) if isinstance(term, Function) else "it"


def atom_of(literal: Formula) -> Atom | None:
    atom = literal.body if isinstance(literal, Not) else literal
    return atom if isinstance(atom, Atom) else None


def _pairs(logic: GoldLogic) -> list[tuple[str, Formula]]:
    return [*logic.premises, *filter(None, [logic.claim])]


def _clauses(logic: GoldLogic) -> Iterator[tuple[str, Formula]]:
    for text, formula in _pairs(logic):
        text = text.removesuffix(".")
        match formula, _CONDITIONAL.fullmatch(text):
            case Compound(Connective.IMPLIES, left, right), re.Match() as found:
                yield from zip(found.groups(), (left, right), strict=True)
            case _:
                yield text, formula


def _affirmed(denial: str) -> str | None:
    if found := re.fullmatch(r"does not (\w+)(.*)", denial):
        return third_person(found[1]) + found[2]
    found = re.fullmatch(r"(is|can|will) ?not( .+)", denial)
    return found[1] + found[2] if found else None


def _denied(phrase: str) -> str:
    verb, space, rest = phrase.partition(" ")
    base = re.sub(r"(ss|ch|sh|x|o)es$|s$", r"\1", re.sub("(?<=..)ies$", "y", verb))
    return _DENIALS.get(verb, f"does not {base}") + space + rest
