"""The ways in which English says something of one subject: verb phrases and noun phrases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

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
from logictrack_vllm.logic.shape import AND, OR, members, negate, subject_of, symbols
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.atoms import (
    ARTICLE,
    AUXILIARY,
    COPULA,
    NOT,
    Scope,
    completed,
    literal,
    spelled,
)
from logictrack_vllm.reading.translation.patterns import (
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
from logictrack_vllm.reading.translation.words import Word, Words, parts, stems

COMMA = maybe(say(","))
JOINERS = {AND: COMMA + say("and", "but"), OR: COMMA + say("or")}
OR_BOTH = say("or both")
NOT_BOTH = JOINERS[AND] + say("not both")
TRANSITIVE = word(lambda w: w.content and w.text not in lexicon.PREPOSITIONS) + word(
    lambda w: w.name or w.number is not None or w.text in lexicon.INDEFINITE | lexicon.SIGNS
)
"""A verb, known by the object that follows it."""

_LONGEST_HEAD = 4
_GENERIC = word(lambda w: not w.content and w.text in lexicon.GENERIC)
_AS_A_PERSON = after(lambda w: w.stem not in lexicon.ANIMATE) + _GENERIC
"""A calm person is calm, but a dog person is no dog."""
_ONE_WHO = (say("someone", "something") | ARTICLE + _GENERIC) + one_of(lexicon.RELATIVES)
_MODIFIER = one_of(lexicon.PREPOSITIONS | lexicon.SIGNS | {"without"}) | word(
    lambda w: w.text.endswith(("ed", "ing"))
)
"""What can follow a noun with no "who"."""
_GOVERNING = (lexicon.FINITE | {"to"}) - {"has", "have"}
"""Words that reach over a list of bare verbs: "wants to sing and dance"."""
_OUTSCOPING = (
    lexicon.OUTSCOPES_NOT | lexicon.HEDGES | lexicon.REFUSING | lexicon.GRANTING | {"than"}
)
_CHOOSING = (lexicon.MODALS | _OUTSCOPING) - {"will", "would"}


@deferred
def verb(formula: Formula, scope: Scope) -> Pattern:
    """What follows the subject: "is a pilot and does not drink"."""
    match formula:
        case Compound(Connective.AND):
            return _conjunction(members(formula, AND), scope)
        case Compound(Connective.OR):
            items = members(formula, OR)
            not_both = maybe(AUXILIARY) + say("not both") + _list(_denied(items), AND, scope)
            return _list(items, OR, scope) + maybe(OR_BOTH) | not_both
        case Compound(Connective.XOR, left, right):
            return _list([left, right], OR, scope) + NOT_BOTH
        case Quantified():
            return _quantified(formula, scope)
    said = literal(formula, scope)
    plain = maybe(AUXILIARY) + said
    being = COPULA | before(one_of(lexicon.INDEFINITE))
    return plain | being + said + _AS_A_PERSON | maybe(COPULA) + _ONE_WHO + plain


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
    those = say("those", "anyone") + modifiers([negate(first)], scope)
    excepted = _head([negate(first)], scope) | those
    exception = COMMA + say("except", "except for") + excepted + COMMA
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
    denying = lexicon.NEGATIONS | lexicon.REFUSING
    return isinstance(formula, Atom) and not denying.isdisjoint(stems(formula.name))


def _alternatives(items: Sequence[Formula], scope: Scope) -> Pattern:
    return chain(JOINERS[OR] + _elided(a, b, scope) for a, b in pairwise(items))


def _none_of(items: Sequence[Formula], scope: Scope) -> Pattern:
    """As in "neither red nor big", "not red or big" and "may not drink or smoke"."""
    first, *rest = (verb(item, scope) for item in items)
    neither = say("neither") + first + chain(COMMA + say("nor") + other for other in rest)
    others = _alternatives(items, scope)
    modal = before(one_of(lexicon.FINITE) + NOT) + verb(negate(items[0]), scope) + others
    inner = _marked_within(items, say("neither"), say("nor"), scope)
    return neither | inner | NOT + _list(items, OR, scope) | modal


@deferred
def _marked_within(
    items: Sequence[Formula], marker: Pattern, joiner: Pattern, scope: Scope
) -> Pattern:
    """A list that opens after its verb: "has neither a car nor a bike", "calls both Al and Bo"."""
    first = items[0]
    if not isinstance(first, Atom) or not _OUTSCOPING.isdisjoint(stems(first.name)):
        return NEVER
    objects = [marker, *map(scope.mention, first.args[1:])]
    rest = (COMMA + joiner + _elided(a, b, scope) for a, b in pairwise(items))
    return maybe(AUXILIARY) + completed(spelled(first.name), objects) + chain(rest)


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
    joiner = _distributes(items[0], connective) + JOINERS[connective]
    return chain(links) | _marked_within(items, marker, joiner, scope)


def _distributes(first: Formula, connective: Connective) -> Pattern:
    """Where a shared verb holds of each item. "May swim or dive" allows both, save in an "if"."""
    if _forbids(first):
        return NEVER
    if connective is AND or not isinstance(first, Atom) or _CHOOSING.isdisjoint(stems(first.name)):
        return EMPTY
    return (
        where(_in_condition) | where(_is_either_ability)
        if parts(first.name)[0] in ("can", "may")
        else NEVER
    )


def _is_either_ability(words: Words, at: int) -> bool:
    """ "Can either swim or dive" may allow both too, which the audit tries as another reading."""
    return any((a.text, b.text) == ("either", "can") for a, b in pairwise(words[:at]))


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
    if lexicon.HEDGES.intersection(said):
        # "Usually sings and dances".
        return restated
    if _GOVERNING.intersection(said):
        return restated | before(word(lambda w: w.verb and w.plural) + word(_completes))
    if isinstance(previous, Not | Compound):
        return restated | before(NOT) | after(lambda w: w.text == "but")
    if isinstance(previous, Atom) and len(parts(previous.name)) == len(previous.args) == 1:
        return EMPTY
    prepositional = word(lambda w: w.content) + one_of(lexicon.PREPOSITIONS)
    phrase = where(partial(_may_start_verb, stems(said[0])[0])) + word(_is_plain) + word(_completes)
    complete = before(NOT | TRANSITIVE | prepositional | phrase)
    return restated | complete | where(_follows_complement) | where(_is_either_complement)


def _may_start_verb(previous: str, words: Words, at: int) -> bool:
    """After "hires", the next verb of a list has an -s too. After "hire", nothing marks it."""
    bare = any(w.stem == previous and (w.text == "have" or not w.verb) for w in words[:at])
    return at < len(words) and (words[at].verb or (bare and not words[at].text.endswith("ing")))


def _is_plain(word: Word) -> bool:
    return word.content and not (word.name or word.leans or word.text in lexicon.PREPOSITIONS)


def _completes(word: Word) -> bool:
    """Whether the word can go on from a verb, so that the two need not be an object."""
    return word.content or word.text in lexicon.OBJECTS


def _is_either_complement(words: Words, at: int) -> bool:
    """In "is either fond of dogs or a vet", the place of "either" shows what the "or" joins."""
    marks = [place for place in range(1, at) if words[place].text == "either"]
    return bool(marks) and words[marks[-1] - 1].text in lexicon.COPULAS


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
