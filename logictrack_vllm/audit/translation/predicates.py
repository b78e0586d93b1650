"""The ways in which English says something of one subject: verb phrases and noun phrases."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.atoms import (
    ARTICLE,
    AUXILIARY,
    COPULA,
    NOT,
    Scope,
    completed,
    literal,
    spelled,
)
from logictrack_vllm.audit.translation.patterns import (
    EMPTY,
    NEVER,
    Pattern,
    after,
    before,
    chain,
    deferred,
    either,
    maybe,
    one_of,
    say,
    where,
    word,
)
from logictrack_vllm.audit.translation.shape import AND, OR, members, negate, subject_of, symbols
from logictrack_vllm.audit.translation.words import Words, parts
from logictrack_vllm.logic.formula import (
    Atom,
    Compound,
    Connective,
    Formula,
    Not,
    Quantified,
    Quantifier,
    Variable,
)

COMMA = maybe(say(","))
JOINERS = {AND: COMMA + say("and", "but"), OR: COMMA + say("or")}
TRANSITIVE = word(lambda w: w.content and w.text not in lexicon.PREPOSITIONS) + word(
    lambda w: w.name or w.number is not None or w.text in lexicon.INDEFINITE | lexicon.SIGNS
)
"""A verb, known by the object that follows it."""

_LONGEST_HEAD = 4
_GENERIC = word(lambda w: not w.content and w.text in lexicon.GENERIC)
_MODIFIER = one_of(lexicon.PREPOSITIONS | lexicon.SIGNS | {"without"}) | word(
    lambda w: w.text.endswith(("ed", "ing"))
)
"""What can follow a noun with no "who"."""
_SCOPING = (lexicon.FINITE | lexicon.LEANING | {"to"}) - {"has", "have"}
"""Words that may reach over a whole list: "usually sings and dances"."""


@deferred
def verb(formula: Formula, scope: Scope) -> Pattern:
    """What follows the subject: "is a pilot and does not drink"."""
    match formula:
        case Compound(Connective.AND):
            return _conjunction(members(formula, AND), scope)
        case Compound(Connective.OR):
            items = members(formula, OR)
            not_both = maybe(AUXILIARY) + say("not both") + _list(_denied(items), AND, scope)
            return _list(items, OR, scope) | not_both
        case Compound(Connective.XOR, left, right):
            return _list([left, right], OR, scope) + JOINERS[AND] + say("not both")
        case Quantified():
            return _quantified(formula, scope)
    return maybe(AUXILIARY) + literal(formula, scope)


@deferred
def nouns(conditions: Sequence[Formula], scope: Scope) -> Pattern:
    """What follows a determiner: "big, red things", "pilot who holds a licence"."""
    return either(
        _head(conditions[:cut], scope) + modifiers(conditions[cut:], scope)
        for cut in range(min(len(conditions), _LONGEST_HEAD) + 1)
    )


@deferred
def modifiers(conditions: Sequence[Formula], scope: Scope) -> Pattern:
    """What follows a noun: "who holds a licence", "with a badge", "except interns"."""
    if not conditions:
        return EMPTY
    first, *rest = conditions
    listed = _list(conditions, AND, scope)
    relative = COMMA + one_of(lexicon.RELATIVES) + listed + COMMA
    exception = COMMA + say("except", "except for") + _head([negate(first)], scope) + COMMA
    single = before(_MODIFIER) + verb(first, scope) | exception
    return relative | before(_MODIFIER) + listed | single + modifiers(rest, scope)


@deferred
def _head(conditions: Sequence[Formula], scope: Scope) -> Pattern:
    if not conditions:
        return _GENERIC
    *first, last = (_noun(condition, scope) for condition in conditions)
    adjectives = chain(noun + COMMA + maybe(say("and")) for noun in first)
    stacked = chain(noun + COMMA + where(_stacks) for noun in first)
    return adjectives + last + _GENERIC | stacked + last


def _noun(formula: Formula, scope: Scope) -> Pattern:
    match formula:
        case Atom():
            return before(word(lambda w: w.text not in lexicon.VAGUE)) + literal(formula, scope)
        case Compound(Connective.OR):
            first, *others, last = (_noun(item, scope) for item in members(formula, OR))
            # "Pilots and nurses" are either, but "big and red things" are both.
            joiner = JOINERS[OR] | after(lambda w: w.plural) + COMMA + say("and")
            return first + chain(say(",", "or") + noun for noun in others) + joiner + last
    return NEVER


def _stacks(words: Words, at: int) -> bool:
    """Whether one noun phrase runs on, as in "senior|pilots" and not in "every pilot|flies"."""
    if at == len(words) or words[at - 1].plural:
        return False
    determiner = next((w.text for w in reversed(words[:at]) if not w.content), "")
    is_verb = words[at].plural and determiner in ("a", "an", "every", "each")
    opens_phrase = words[at].text in lexicon.INDEFINITE | lexicon.FINITE | lexicon.PREPOSITIONS
    return not (is_verb or opens_phrase)


def _conjunction(items: Sequence[Formula], scope: Scope) -> Pattern:
    described = COPULA + ARTICLE + nouns(items, scope)
    return _list(items, AND, scope) | described | maybe(AUXILIARY) + _none_of(_denied(items), scope)


def _none_of(items: Sequence[Formula], scope: Scope) -> Pattern:
    """As in "neither red nor big", "not red or big" and "may not drink or smoke"."""
    first, *rest = (verb(item, scope) for item in items)
    neither = say("neither") + first + chain(COMMA + say("nor") + other for other in rest)
    others = chain(JOINERS[OR] + _elided(a, b, scope) for a, b in pairwise(items))
    modal = before(one_of(lexicon.FINITE) + NOT) + verb(negate(items[0]), scope) + others
    return neither | NOT + _list(items, OR, scope) | modal


def _denied(items: Sequence[Formula]) -> list[Formula]:
    return [negate(item) for item in items]


@deferred
def _list(items: Sequence[Formula], connective: Connective, scope: Scope) -> Pattern:
    if len(items) == 1:
        return verb(items[0], scope)
    marker = say("either" if connective is OR else "both")
    links = [maybe(maybe(AUXILIARY) + marker), _item(items[0], scope)]
    for count, (previous, item) in enumerate(pairwise(items), start=2):
        links.append(JOINERS[connective] | (say(",") if count < len(items) else NEVER))
        links.append(_afresh(previous) + _item(item, scope) | _elided(previous, item, scope))
    return chain(links)


@deferred
def _item(formula: Formula, scope: Scope) -> Pattern:
    """In "A and B or C" nothing shows the brackets. In "A and either B or C" a word does."""
    marked = before(maybe(AUXILIARY) + say("either", "neither", "both", "not both"))
    return (marked if isinstance(formula, Compound) else EMPTY) + verb(formula, scope)


@deferred
def _afresh(previous: Formula) -> Pattern:
    """Where an item owes nothing to the one before, as "dive" does in "can swim and dive"."""
    restated = before(AUXILIARY | one_of(lexicon.FINITE))
    said = [part for symbol in symbols(previous) for part in parts(symbol.name)]
    if _SCOPING.intersection(said):
        return restated
    if isinstance(previous, Not | Compound):
        return restated | before(NOT) | after(lambda w: w.text == "but")
    if isinstance(previous, Atom) and len(parts(previous.name)) == len(previous.args) == 1:
        return EMPTY
    prepositional = word(lambda w: w.content) + one_of(lexicon.PREPOSITIONS)
    return restated | before(NOT | TRANSITIVE | prepositional) | where(_follows_complement)


def _follows_complement(words: Words, at: int) -> bool:
    """Whether the item before is like "is a crew member", which has no object to share a verb."""
    for earlier in reversed(words[:at]):
        if earlier.name or earlier.text in lexicon.PREPOSITIONS | lexicon.FINITE | lexicon.PRONOUNS:
            break
        if earlier.text in lexicon.COPULAS:
            return True
    return False


@deferred
def _elided(previous: Formula, item: Formula, scope: Scope) -> Pattern:
    """The second of "can swim and dive", or of "manages Tom and Ann"."""
    if not (isinstance(previous, Atom) and isinstance(item, Atom)):
        return NEVER
    said, wanted = parts(previous.name), parts(item.name)
    objects = [scope.mention(term) for term in item.args[1:]]
    return where(lambda words, at: not _follows_complement(words, at)) + either(
        completed(spelled(item.name)[shared:], objects)
        for shared in range(1, len(wanted) + bool(objects))
        # In "made in Peru or Chile" the "in" is shared too.
        if said[:shared] == wanted[:shared]
        and (said[0] in lexicon.MODALS or lexicon.PREPOSITIONS.isdisjoint(said[shared:]))
    )


def _quantified(formula: Quantified, scope: Scope) -> Pattern:
    """A verb whose object is quantified: "holds a licence", "passed every test"."""
    variable = Variable(formula.variable)
    match formula:
        case Quantified(Quantifier.EXISTS, _, body):
            *kind, relation = members(body, AND)
            determiner = say("a", "an", "some", ">= 1") if kind else one_of(lexicon.SOMEONE)
        case Quantified(_, _, Compound(Connective.IMPLIES, condition, relation)):
            kind, determiner = members(condition, AND), say("every", "each", "all")
        case Quantified(_, _, relation):
            kind, determiner = [], say("everyone", "everybody", "everything")
    if not isinstance(relation, Atom) or relation.args[1:].count(variable) != 1:
        return NEVER
    if any(subject_of(condition) != variable for condition in kind):
        return NEVER
    phrase = determiner + (nouns(kind, Scope()) if kind else EMPTY)
    return verb(relation, replace(scope, bound=(variable, phrase)))
