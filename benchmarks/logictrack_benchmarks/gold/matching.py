"""A free sentence as a formula in a publisher's own symbols, where no guess is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import snowballstemmer

from logictrack_benchmarks.data.rows import GoldLogic
from logictrack_vllm.audit.actions.rules import negated
from logictrack_vllm.logic.formula import Atom, Comparison, Formula, Function, Not, constants, walk

_LEAD = re.compile(r"^(?:(?:therefore|thus|hence|so),? )?(?:it (?:is true|follows) that )?")
_SPELLED_OUT = {"cannot": "can not", "can't": "can not", "won't": "will not", "n't": " not"}


def plain(sentence: str) -> str:
    """In lower case, without contractions, spare spaces, the final stop or a leading "So"."""
    text = " ".join(sentence.lower().replace("’", "'").split()).removesuffix(".").strip()
    for short, long in _SPELLED_OUT.items():
        text = text.replace(short, long)
    return _LEAD.sub("", text)


Stems = tuple[str, ...]
Pairs = list[tuple[str, Formula]]

_DENIAL = re.compile(r"it is (?:false|not true|not the case) that (.+)")
# Not "must" or "may": "must not go" does not deny "must go".
_NOT = re.compile(r"\b(is|are|was|were|does|do|did|has|have|can|will) not\b")
_COMPLEX = re.compile(
    r"\b(?:not|no|never|and|or|nor|but|if|unless|because|when|whether|that|who|which"
    r"|all|every\w*|each|some\w*|any\w*|only)\b|[,;:?]"
)
_NOT_IN_NAMES = re.compile(r"(?<=[a-z])-(?=[a-z])|'s\b|^dr\b\.?")
_SILENT = {"a", "an", "the", "be", "is", "are", "does", "do"}
# Names of predicates often leave these out, yet "has a dog" is not `dog`.
_LINKS = {"have", "of", "in", "on", "at", "to", "for", "with", "from", "as", "can", "their"}
_ALIKE = {"has": "have"} | dict.fromkeys(("his", "her", "its"), "their")
_ALIKE |= dict.fromkeys(("himself", "herself", "itself"), "themselves")
# The stemmer alone would make one word of "employer" and "employed".
_ENDING = re.compile(r"(ed|ee|er|or|ful|able)s?$")


@dataclass(frozen=True)
class _Gist:
    stems: Stems
    negated: bool


def match(sentence: str, problem: GoldLogic) -> Formula | None:
    """The formula of a sentence of the problem, of its negation or of a fact, if only one fits."""
    text = plain(sentence)
    pairs = [(plain(t), formula) for t, formula in filter(None, (*problem.premises, problem.claim))]
    for readings in (_repeated, _denied, _reworded, _facts):
        if found := set(readings(text, pairs)):
            return found.pop() if len(found) == 1 else None
    return None


def _repeated(text: str, pairs: Pairs) -> Iterator[Formula]:
    return (formula for known, formula in pairs if known == text)


def _denied(text: str, pairs: Pairs) -> Iterator[Formula]:
    if denial := _DENIAL.fullmatch(text):
        yield from map(negated, _repeated(denial[1], pairs))


def _reworded(text: str, pairs: Pairs) -> Iterator[Formula]:
    """A "not" put in or taken out negates only a sentence that states a single fact."""
    clause = _clause(text)
    for known, formula in pairs:
        body = formula.body if isinstance(formula, Not) else formula
        is_fact = isinstance(body, Atom | Comparison)
        if is_fact and clause and (other := _clause(known)) and other.stems == clause.stems:
            yield formula if other.negated == clause.negated else negated(formula)


def _facts(text: str, pairs: Pairs) -> Iterator[Formula]:
    if clause := _clause(text):
        for atom in _ground_atoms(pairs):
            if _spells(clause.stems, atom, pairs):
                yield Not(atom) if clause.negated else atom


def _ground_atoms(pairs: Pairs) -> set[Atom]:
    """A relation is taken only as written, since its name does not give its arguments' order."""
    things = {Function(name) for _, formula in pairs for name in constants(formula)}
    atoms = {atom for _, formula in pairs for atom in _atoms(formula)}
    properties = {atom.name for atom in atoms if len(atom.args) == 1}
    written = {atom for atom in atoms if things.issuperset(atom.args)}
    return written | {Atom(name, (thing,)) for name in properties for thing in things}


def _spells(stems: Stems, atom: Atom, pairs: Pairs) -> bool:
    """Whether the stems are the atom's subject, predicate and objects, in that order."""
    names = [_name(thing.name) for thing in atom.args if isinstance(thing, Function)]
    subject = names[0] if names else ()
    if stems[: len(subject)] != subject:
        return False
    said, meant = stems[len(subject) :], sum(names[1:], _name(atom.name))
    if said == meant:
        return True
    return _content(said) == _content(meant) and _attested(said, atom.name, pairs)


def _attested(phrase: Stems, predicate: str, pairs: Pairs) -> bool:
    """Whether the problem itself has this phrase in a sentence about this predicate."""
    return any(
        f" {' '.join(phrase)} " in f" {' '.join(_stems(text))} "
        for text, formula in pairs
        if any(atom.name == predicate for atom in _atoms(formula))
    )


def _clause(text: str) -> _Gist | None:
    positive, negations = _NOT.subn(r"\1", text, count=1)
    return None if _COMPLEX.search(positive) else _Gist(_stems(positive), bool(negations))


def _content(stems: Stems) -> list[str]:
    return [stem for stem in stems if stem not in _LINKS]


def _name(symbol: str) -> Stems:
    return _stems(re.sub(r"(?<=[a-z])(?=[A-Z0-9])|_", " ", symbol).lower())


def _stems(text: str) -> Stems:
    # Signs count as words, so that "x < 5" does not pass for "x > 5".
    words = re.findall(r"\w+|[^\w\s,]", _NOT_IN_NAMES.sub(" ", text))
    return tuple(_stem(_ALIKE.get(word, word)) for word in words if word not in _SILENT)


@lru_cache(maxsize=10_000)
def _stem(word: str) -> str:
    stem: str = snowballstemmer.stemmer("english").stemWord(word)
    ending = _ENDING.search(word)
    return f"{stem}+{ending[1]}" if ending else stem


def _atoms(formula: Formula) -> Iterator[Atom]:
    return (node for node in walk(formula) if isinstance(node, Atom))
