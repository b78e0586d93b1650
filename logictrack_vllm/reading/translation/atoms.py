"""The ways in which English says one atom or comparison, and mentions the things in it."""

from dataclasses import dataclass
from itertools import pairwise

from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Formula,
    Function,
    Not,
    Number,
    Relation,
    Term,
)
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.patterns import (
    EMPTY,
    NEVER,
    Pattern,
    after,
    before,
    deferred,
    interleave,
    maybe,
    one_of,
    say,
    where,
    word,
)
from logictrack_vllm.reading.translation.words import Word, Words, parts, stem, stems

COPULA = one_of(lexicon.COPULAS)
AUXILIARY = COPULA | say("do", "does")
ARTICLE = maybe(one_of(lexicon.INDEFINITE))
NOT = word(lambda w: w.text in ("not", "never", "no") and not w.content)
_QUANTIFYING = lexicon.OBJECTS - lexicon.GENERIC - {"both"}


@dataclass(frozen=True)
class Scope:
    """What terms can be called. Pronouns mean the `topic`, and so does "the" with its `noun`."""

    topic: Term | None = None
    noun: str = ""
    bound: tuple[Term, Pattern] | None = None
    """A variable that is quantified where it is mentioned, as in "holds every licence"."""

    def mention(self, term: Term | None) -> Pattern:
        if self.bound and term == self.bound[0]:
            return self.bound[1]
        # Names match letter for letter: Roberts is not the plural of Robert.
        name = word(lambda w: w.name and Function(w.text) == term)
        named = before(name) + where(_is_new) + name
        if term is None or term != self.topic:
            return named
        again = word(lambda w: w.name and not w.capital and stems(w.text) == stems(self.noun))
        pronoun = one_of(lexicon.PRONOUNS)
        clear = before(pronoun) + where(lambda words, at: _can_mean(term, words, at)) + pronoun
        return named | again | clear | say("the person", "that person")


@deferred
def literal(formula: Formula, scope: Scope) -> Pattern:
    """An atom or a comparison, or its negation, without its subject."""
    negated = isinstance(formula, Not)
    match formula.body if isinstance(formula, Not) else formula:
        case Atom(name, (subject, *objects)) if _may_recur(subject) or subject not in objects:
            if negated and not _QUANTIFYING.isdisjoint(parts(name)):
                # "Does not trust someone" may mean that there is one whom they distrust.
                return NEVER
            # In "anyone who Tom manages", Tom is the subject.
            mentions = [_after_verb(name) + scope.mention(term) for term in objects]
            return _predicate(name, mentions, negated)
        case Comparison(relation, Function(name, (_,)), Number() as number):
            if parts(name)[0] in ("can", "could", "may", "might"):
                # What is allowed or possible is a range, and no one value.
                return NEVER
            own, amount = after(lambda w: _is_measured(name, w)), _amount(relation, number)
            stated = (NOT if negated else EMPTY) + amount
            pattern = _predicate(name, [own + amount], negated)
            pattern |= _predicate(name, [(AUXILIARY | own) + stated])
            # "Mara is 34" gives an age without the word.
            unnamed = maybe(say("aged")) + maybe(AUXILIARY) + stated + maybe(say("age"))
            return pattern | unnamed if name == "age" else pattern
    return NEVER


def _after_verb(name: str) -> Pattern:
    """Where an object can stand: after a word of the predicate, or after another object."""
    said = {*stems(name), "with", "without"}
    return after(lambda w: w.stem in said or w.name)


def _may_recur(subject: Term) -> bool:
    """ "The cat likes the cat" is plain, where "it likes it" is about two things."""
    return isinstance(subject, Function)


def spelled(name: str) -> list[Pattern]:
    first, *rest = stems(name)
    words = [_content(first), *(_content(wanted) | _object(wanted) for wanted in rest)]
    return [ARTICLE + where(_is_common) + one for one in words]


def completed(words: list[Pattern], objects: list[Pattern]) -> Pattern:
    """A predicate's words with its objects among them, up to a place where it can end."""
    return interleave(words, objects) + where(_can_end)


def _predicate(name: str, objects: list[Pattern], negated: bool = False) -> Pattern:
    first, words = parts(name)[0], spelled(name)
    pattern, tail = completed(words, objects), completed(words[1:], objects)
    if negated:
        # "Not" follows an auxiliary, and "no" follows a verb.
        pattern = NOT + pattern | words[0] + (NOT if first in lexicon.FINITE else say("no")) + tail
    if stem(first) == "have":
        pattern |= say("without" if negated else "with") + tail
    return pattern


def _amount(relation: Relation, number: Number) -> Pattern:
    bare = after(lambda w: w.counts) if relation is Relation.EQUAL else NEVER
    return (say(relation.value) | bare) + word(lambda w: w.number == number.value)


def _is_measured(name: str, last: Word) -> bool:
    """Whether an amount after this word is the subject's own, unlike "has a child under 5"."""
    said = stems(name)
    verbs = said[: 1 + (said[0] in lexicon.MODALS) + ("not" in said)]
    is_noun = last.stem in said and not (last.past or last.stem in verbs)
    return not is_noun or last.text in lexicon.PREPOSITIONS or last.stem in lexicon.MEASURES


def _content(wanted: str) -> Pattern:
    return word(lambda w: w.content and w.stem == wanted)


def _object(wanted: str) -> Pattern:
    return word(lambda w: w.text in lexicon.OBJECTS and w.stem == wanted)


def _is_common(words: Words, at: int) -> bool:
    """A predicate spells no name, though an opening capital may be none: "Adults vote"."""
    return at == 0 or not any(w.name for w in words[at : at + 1])


def _is_new(words: Words, at: int) -> bool:
    """Whether the name stands for one thing, unlike "the dog" after "anyone who has a dog"."""
    head = stems(words[at].text)[-1]
    return words[at].capital or not any(w.stem == head and not w.name for w in words[:at])


def _can_mean(topic: Term, words: Words, at: int) -> bool:
    """Whether the pronoun has nothing else to mean."""
    earlier = words[:at]
    empty = any(w.stem in lexicon.WEATHER for w in words[at + 1 : at + 3])
    rival = any(a.content and b.text in lexicon.INDEFINITE for a, b in pairwise(earlier))
    if words[at].text == "it" and (empty or rival):
        return False
    if not isinstance(topic, Function):
        return bool(earlier) and not _has_animate_object(earlier)
    # "They" after "Members" shows that it was a class, and no name.
    is_class = words[at].text == "they" and words[0].plural
    return {w.text for w in earlier if w.name} == {topic.name} and not is_class


def _has_animate_object(words: Words) -> bool:
    """As in "if someone has children", and not in "if a new student" or "if someone is a child"."""
    said = [word for word in words if word.text not in lexicon.INDEFINITE]
    return any(
        noun.stem in lexicon.ANIMATE
        and not noun.name
        and at > 0
        and (before.text in lexicon.PREPOSITIONS | lexicon.FINITE or before.plural or noun.plural)
        and before.content
        for at, (before, noun) in enumerate(pairwise(said))
    )


def _can_end(words: Words, at: int) -> bool:
    """Not within "former|pilot", nor "friend of|a pilot"."""
    if at == len(words):
        return True
    last, following = words[at - 1], words[at]
    goes_on = following.text in lexicon.INDEFINITE or (
        following.content and following.text not in lexicon.FINITE
    )
    return not (goes_on and (last.leans or last.text in lexicon.PREPOSITIONS))
