"""A problem's gold facts in English, in the words of the problem's own sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from logictrack_benchmarks.data import GoldLogic
from logictrack_benchmarks.generated import sentence, with_s
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Quantified,
    Term,
)
from logictrack_vllm.logic.shape import is_constant, symbols

_CONDITIONAL = re.compile(r"If (.+?), then (.+)")
_PHRASE = re.compile(
    r"(?!.*(?:,|\b(?:not|no|never|and|or|nor|but|either|if|always|sometimes)\b))"
    r"(?:is|can|will|has(?! \w+e[dn]\b)|[a-z]+[^aisu]s)\b.*"
)
"""One thing that is said of a subject, which a "not" would plainly deny."""
_DENIALS = {"is": "is not", "can": "cannot", "will": "will not", "has": "does not have"}


@dataclass(frozen=True)
class Wording:
    """`names` has each constant's words, and `phrases` what each predicate says of a subject."""

    names: dict[str, str]
    phrases: dict[str, str]

    @classmethod
    def of_templates(cls, logic: GoldLogic) -> "Wording":
        text = " ".join(text.lower() for text, _ in _pairs(logic))
        names, phrases = {}, {}
        for symbol in (symbol for _, formula in _pairs(logic) for symbol in symbols(formula)):
            word = symbol.name.replace("_", " ")
            if is_constant(symbol):
                names[symbol.name] = f"the {word}" if f"the {word}" in text else word.title()
            elif len(symbol.args) > 1:
                phrases[symbol.name] = with_s(word)
            else:
                is_noun = re.search(rf"\b(?:an?|every|each) {word}\b|\b{word}es\b", text)
                phrases[symbol.name] = f"is a {word}" if is_noun else f"is {word}"
        return cls(names, phrases)

    @classmethod
    def of_published(cls, logic: GoldLogic) -> "Wording":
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
        return with_s(found[1]) + found[2]
    found = re.fullmatch(r"(is|can|will) ?not( .+)", denial)
    return found[1] + found[2] if found else None


def _denied(phrase: str) -> str:
    verb, space, rest = phrase.partition(" ")
    base = re.sub(r"(ss|ch|sh|x|o)es$|s$", r"\1", re.sub("(?<=..)ies$", "y", verb))
    return _DENIALS.get(verb, f"does not {base}") + space + rest
