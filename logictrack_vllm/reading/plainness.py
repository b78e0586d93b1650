"""Which formulas count as read by `grammar`: those that their sentence spells, in one way only."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import pairwise

from logictrack_vllm.english.words import stems as word_stems
from logictrack_vllm.english.words import words
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    FormulaError,
    Quantified,
    Quantifier,
    Relation,
    constants,
    predicates,
    walk,
)
from logictrack_vllm.logic.shape import rename, symbols
from logictrack_vllm.reading.problem import Problem, ReadBy, Statement
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.glossary import Glossary, Translation
from logictrack_vllm.reading.translation.guards import obstacle
from logictrack_vllm.reading.translation.words import split, stems

_PERSONAL = frozenset(("he", "she", "him", "his", "her"))
_OPEN_TO_READING = (
    _PERSONAL
    | lexicon.PRONOUNS
    | lexicon.POSSESSIVES
    | lexicon.VAGUE
    | {"either", "never", "little"}
)
_PEOPLE = frozenset(
    words("everyone everybody anyone anybody someone somebody nobody whoever people")
)
_GENERAL = lexicon.UNIVERSAL | lexicon.EVERYONE | {"no", "nobody", "nothing", "only", "if"}
_JOINING = (
    lexicon.RELATIVES | set(words("and but nor if unless except with without some there")) | {","}
)


def closeness(problem: Problem) -> float:
    """The least share of a premise's words that come again. 0 if the claim has a word of its own.

    A puzzle is close, and chat is not: each of its sentences brings in something new.
    """
    premises = [word_stems(each.text) for each in problem.premises]
    if problem.claim is None or len(premises) < 2 or (problem.typed and problem.typed.unclear):
        return 0
    claim = word_stems(problem.claim.text)
    uses = Counter(word for sentence in (*premises, claim) for word in sentence)
    shares = [
        sum(uses[word] > 1 for word in each) / max(len(each), 1) for each in (claim, *premises)
    ]
    return min(shares) if shares[0] == 1 else 0


def looks_plain(problem: Problem) -> bool:
    """Whether a proof might use every word of it, and so need no calibrated model."""
    if closeness(problem) < 1:
        return False
    sentences = (split(each.text) for each in problem.statements if each.formula is None)
    return not any(
        obstacle(each) or _OPEN_TO_READING.intersection(word.text for word in each)
        for each in sentences
    )


def with_read_by(problem: Problem, literal: bool) -> Problem:
    """For a problem whose new formulas have all passed the phrasing guard."""
    names = {
        name for each in problem.statements if each.formula for name in constants(each.formula)
    }
    # The guard lets "everyone" cover "the car" too.
    has_things = any("the" in words(each.text)[:2] for each in problem.statements)

    def marked(each: Statement) -> Statement:
        if each.formula is None or each.read_by:
            return each
        plain = _has_one_reading(each.text, each.formula, literal, len(names))
        plain &= literal or not (has_things and _PEOPLE.intersection(words(each.text)))
        return replace(each, read_by=ReadBy.GRAMMAR if plain else ReadBy.MODEL)

    return problem.restated(map(marked, problem.statements))


def as_plain(typed: Problem, read: Problem, literal: bool) -> tuple[Problem, Glossary | None]:
    """The model's reading, marked. There is a glossary if it was the plain reading throughout.

    The guard may spell a symbol out in full. That counts only if it joins or parts no symbols.
    """
    given = (Translation(e.text, e.formula, reviewed=True) for e in typed.statements if e.formula)
    glossary = reduce(Glossary.add, given, Glossary())
    spelled: dict[str, Formula] = {}
    for each in read.statements:
        text = _sentence(each, typed, read)
        if each.read_by is ReadBy.MODEL and each.formula and not each.assumed:
            with suppress(FormulaError):
                spelled[text] = checked(each.formula, text, glossary)
                glossary = glossary.add(Translation(text, spelled[text]))

    def respelled(each: Statement) -> Statement:
        return each if each.formula else replace(each, formula=spelled.get(each.text))

    plain = typed.restated(map(respelled, typed.statements))
    is_clear = not (typed.typed and typed.typed.unclear)
    if is_clear and plain.goals and _is_renaming(read, plain):
        return with_read_by(plain, literal), glossary

    def marked(each: Statement) -> Statement:
        text = _sentence(each, typed, read)
        is_spelled = is_clear and each.formula and spelled.get(text) == each.formula
        if each.formula and is_spelled and _has_one_reading(text, each.formula, False, 0):
            return replace(each, read_by=ReadBy.GRAMMAR)
        return each

    return replace(read, premises=tuple(map(marked, read.premises))), None


def names_strangers(problem: Problem) -> bool:
    """Whether a goal has a symbol that no premise has, as a paraphrase would."""

    def names(statements: tuple[Statement, ...]) -> set[str]:
        formulas = [each.formula for each in statements if each.formula]
        return set().union(*map(predicates, formulas), *map(constants, formulas))

    read = tuple(each for each in problem.goals if each.read_by is not ReadBy.CLIENT)
    return not names(read) <= names(problem.premises)


def _sentence(each: Statement, typed: Problem, read: Problem) -> str:
    return typed.claim.text if each is read.claim and typed.claim else each.typed or each.text


def _is_renaming(read: Problem, plain: Problem) -> bool:
    if len(read.premises) != len(plain.premises) or len(read.statements) != len(plain.statements):
        return False
    pairs: set[tuple[str, str]] = set()
    for one, other in zip(read.statements, plain.statements, strict=True):
        if not (one.formula and other.formula) or _shape(one.formula) != _shape(other.formula):
            return False
        names = ([each.name for each in symbols(side)] for side in (one.formula, other.formula))
        pairs.update(zip(*names, strict=True))
    return len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values()))


def _shape(formula: Formula) -> Formula:
    return rename(formula, lambda _: "")


def _has_one_reading(text: str, formula: Formula, literal: bool, names: int) -> bool:
    """The guard shows that a formula is one way to read its sentence. There may be others."""
    said = [word.text for word in split(text)]
    if literal:
        return names <= 1 or _PERSONAL.isdisjoint(said)
    joined = sum(
        isinstance(node, Compound) and node.connective is Connective.AND for node in walk(formula)
    )
    # "Stone lions" need not be lions, and "Tom and Mara are a team" makes neither of them one.
    splits_a_phrase = joined > sum(word in _JOINING for word in said)
    spelled = Counter(stems(node.name)[-1] for node in walk(formula) if isinstance(node, Atom))
    shares_a_phrase = bool(spelled - Counter(part for word in said for part in stems(word)))
    return not (splits_a_phrase or shares_a_phrase or _is_loose(text, said, formula))


def _is_loose(text: str, said: list[str], formula: Formula) -> bool:
    """Whether it leans on a reading that the guard fixes, and that holds only in a puzzle."""
    is_general = isinstance(formula, Quantified) and formula.quantifier is Quantifier.FORALL
    # "Seats are available" need not be about all, nor "all are not" about none.
    unsure_of_all = is_general and (_GENERAL.isdisjoint(said) or ("all" in said and "not" in said))
    # The guard takes "is the owner" for "is an owner", and "may not" for a ban.
    respelt = said.count("a") > words(text).count("a") or ("may", "not") in pairwise(said)
    # Someone who has 3 tickets also has 2.
    counts = is_general and any(
        isinstance(node, Comparison) and node.relation is Relation.EQUAL for node in walk(formula)
    )
    return unsure_of_all or respelt or counts or not _OPEN_TO_READING.isdisjoint(said)
