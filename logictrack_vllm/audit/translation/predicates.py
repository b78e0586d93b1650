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
_CHOOSING = (lexicon.MODALS | lexicon.LEANING) - {"will", "would", "his", "her", "its", "their"}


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
    said = literal(formula, scope)
    return maybe(AUXILIARY) + said | COPULA + said + say("thing", "things")


@deferred
def nouns(conditions: Sequence[Formula], scope: Scope, longest: int = _LONGEST_HEAD) -> Pattern:
    """What follows a determiner: "big, red things", "pilot who holds a licence"."""
    return either(
        _head(conditions[:cut], scope) + modifiers(conditions[cut:], scope)
        for cut in range(min(len(conditions), longest) + 1)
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
    single = before(_MODIFIER) + verb(first, scope)
    added = relative | before(_MODIFIER) + listed | single + modifiers(rest, scope)
    return where(_has_one_noun) + added | exception + modifiers(rest, scope)


def _has_one_noun(words: Words, at: int) -> bool:
    """Whether a modifier here has no rival to describe, as "under 5" has in "parents of boys"."""
    for earlier in reversed(words[:at]):
        if earlier.text in lexicon.PREPOSITIONS | lexicon.RELATIVES | {"without"}:
            return earlier.hyphen
        is_plain = earlier.content and not earlier.name and earlier.number is None
        if not (is_plain or earlier.text in lexicon.INDEFINITE | lexicon.GENERIC):
            break
    return True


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
            return before(word(lambda w: w.text not in lexicon.PARTIAL)) + literal(formula, scope)
        case Compound(Connective.OR):
            first, *others, last = (_noun(item, scope) for item in members(formula, OR))
            # "Pilots and nurses" are either, but "big and red things" are both.
            joiner = JOINERS[OR] | after(lambda w: w.plural) + COMMA + say("and")
            return first + chain(say(",", "or") + noun for noun in others) + joiner + last
    return NEVER


def _stacks(words: Words, at: int) -> bool:
    """Whether one noun phrase runs on, as in "senior|pilots" and not in "every pilot|flies"."""
    if at == len(words) or words[at - 1].plural or words[at - 1].number is not None:
        return False
    determiner = next((w.text for w in reversed(words[:at]) if not w.content), "")
    is_verb = words[at].plural and determiner in ("a", "an", "every", "each")
    opens_phrase = words[at].text in lexicon.INDEFINITE | lexicon.FINITE | lexicon.PREPOSITIONS
    return not (is_verb or opens_phrase)


def _conjunction(items: Sequence[Formula], scope: Scope) -> Pattern:
    # One noun only: a sea lion is no lion, and a big mouse is not big.
    described = COPULA + ARTICLE + nouns(items, scope, 1)
    denied = maybe(AUXILIARY) + _none_of(_denied(items), scope)
    if all(map(_forbids, items)):
        denied |= verb(items[0], scope) + _alternatives(items, scope)
    return _list(items, AND, scope) | described | denied


def _forbids(formula: Formula) -> bool:
    """As `must_not_drink` does. "Must not A or B" forbids both."""
    return isinstance(formula, Atom) and not lexicon.NEGATIONS.isdisjoint(parts(formula.name))


def _alternatives(items: Sequence[Formula], scope: Scope) -> Pattern:
    return chain(JOINERS[OR] + _elided(a, b, scope) for a, b in pairwise(items))


def _none_of(items: Sequence[Formula], scope: Scope) -> Pattern:
    """As in "neither red nor big", "not red or big" and "may not drink or smoke"."""
    first, *rest = (verb(item, scope) for item in items)
    neither = say("neither") + first + chain(COMMA + say("nor") + other for other in rest)
    others = _alternatives(items, scope)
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
        elided = _distributes(previous, connective) + _elided(previous, item, scope)
        links.append(_afresh(previous) + _item(item, scope) | elided)
    return chain(links)


def _distributes(first: Formula, connective: Connective) -> Pattern:
    """Where a shared verb holds of each item. "May swim or dive" allows both, save in an "if"."""
    if _forbids(first):
        return NEVER
    if connective is AND or not isinstance(first, Atom) or _CHOOSING.isdisjoint(parts(first.name)):
        return EMPTY
    return where(_in_condition) if parts(first.name)[0] in ("can", "may") else NEVER


def _in_condition(words: Words, at: int) -> bool:
    """Whether the last modal is part of a condition, or is denied as in "no guest may"."""
    if words[0].text in ("no", "nobody", "only"):
        return True
    modal = max((place for place in range(at) if words[place].text in lexicon.MODALS), default=0)
    return any(w.text in lexicon.RELATIVES for w in words[modal - 1 : modal]) or any(
        w.text == "if" for w in words[max(modal - 2, 0) : modal]
    )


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
        and lexicon.NEGATIONS.isdisjoint(said[shared:])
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
