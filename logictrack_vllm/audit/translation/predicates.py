"""The ways in which English says something of one subject: verb phrases and noun phrases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.patterns import (
    EMPTY,
    NEVER,
    Pattern,
    before,
    chain,
    either,
    interleave,
    maybe,
    deferred,
    one_of,
    say,
    where,
    word,
)
from logictrack_vllm.audit.translation.shape import AND, OR, members, negate, subject_of
from logictrack_vllm.audit.translation.words import Words, parts, stem, stems
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Function,
    Not,
    Number,
    Quantified,
    Quantifier,
    Relation,
    Term,
    Variable,
)

COMMA = maybe(say(","))
COPULA = one_of(lexicon.COPULAS)
ARTICLE = maybe(one_of(lexicon.INDEFINITE))
JOINERS = {AND: COMMA + say("and", "but"), OR: COMMA + say("or")}
_AUXILIARY = COPULA | say("do", "does")
_NOT = say("not", "never", "no")
_GENERIC = word(lambda w: not w.content and w.text in lexicon.GENERIC)


def _is_complete(words: Words, at: int) -> bool:
    """Whether a symbol may end here, unlike "former|pilot" and "friend of|a pilot"."""
    if at == len(words):
        return True
    last, following = words[at - 1], words[at]
    opens_object = following.text in lexicon.INDEFINITE or (
        following.content and following.text not in lexicon.FINITE
    )
    return not (opens_object and (last.leans or last.text in lexicon.PREPOSITIONS))


COMPLETE = where(_is_complete)


def spelled(name: str) -> list[Pattern]:
    return [_content(part) for part in parts(name)]


def _content(text: str) -> Pattern:
    wanted = stem(text)
    # A capital that opens the sentence may be no name after all: "Adults vote".
    common = where(lambda words, at: at == 0 or not any(w.name for w in words[at : at + 1]))
    return ARTICLE + common + word(lambda w: w.content and w.stem == wanted)


def _pronoun(topic: Term | None) -> Pattern:
    """A pronoun that can mean nothing but the topic."""

    def is_clear(words: Words, at: int) -> bool:
        earlier, following = words[:at], words[at + 1 : at + 3]
        if words[at].text == "it" and (
            any(w.text in lexicon.WEATHER for w in following)
            or any(a.content and b.text in lexicon.INDEFINITE for a, b in pairwise(earlier))
        ):
            return False
        names = {w.text for w in earlier if w.name}
        return names == {topic.name} if isinstance(topic, Function) else bool(earlier)

    pronoun = one_of(lexicon.PRONOUNS)
    return before(pronoun) + where(is_clear) + pronoun


@dataclass(frozen=True)
class Scope:
    """What a term can be called: pronouns mean the `topic`, and so does "the" with its noun."""

    topic: Term | None = None
    noun: tuple[str, ...] = ()
    bound: tuple[Term, Pattern] | None = None
    """A variable that is quantified where it is mentioned, as in "holds every licence"."""

    def mention(self, term: Term | None) -> Pattern:
        if self.bound and term == self.bound[0]:
            return self.bound[1]
        # Names match letter for letter: Roberts is not the plural of Robert.
        named = word(lambda w: w.name and Function(w.text) == term)
        if term is None or term != self.topic:
            return named
        again = word(lambda w: w.name and not w.capital and stems(w.text) == self.noun)
        return named | _pronoun(term) | again | say("the person", "that person")

    @deferred
    def verb(self, formula: Formula) -> Pattern:
        """What follows the subject: "is a pilot and does not drink"."""
        match formula:
            case Compound(Connective.AND | Connective.OR):
                return self._coordinated(formula)
            case Compound(Connective.XOR, left, right):
                inclusive = self.verb(Compound(OR, left, right))
                return inclusive + JOINERS[AND] + say("not both")
            case Quantified():
                return self._quantified(formula)
        return maybe(_AUXILIARY) + self._literal(formula)

    @deferred
    def nouns(self, conditions: Sequence[Formula]) -> Pattern:
        """What follows a determiner: "big, red things", "pilot who holds a licence"."""
        return either(
            self._head(conditions[:cut]) + self.modifiers(conditions[cut:])
            for cut in range(min(len(conditions), 4) + 1)
        )

    @deferred
    def modifiers(self, conditions: Sequence[Formula]) -> Pattern:
        """What follows a noun: "who holds a licence", "with a badge", "except interns"."""
        if not conditions:
            return EMPTY
        first, *rest = conditions
        described = self._list(conditions, AND)
        relative = COMMA + one_of(lexicon.RELATIVES) + described + COMMA
        # With no "who", only a preposition, a participle or a comparison can start one.
        opening = word(
            lambda w: (
                w.text in lexicon.PREPOSITIONS | {"without"}
                or w.text.endswith(("ed", "ing", "=", "<", ">"))
            )
        )
        exception = COMMA + say("except", "except for") + self._head([negate(first)]) + COMMA
        reduced = before(opening) + self.verb(first) | exception
        return relative | before(opening) + described | reduced + self.modifiers(rest)

    @deferred
    def _head(self, conditions: Sequence[Formula]) -> Pattern:
        if not conditions:
            return _GENERIC
        nouns = [self._noun(condition) for condition in conditions]
        # "Big and red things" are both, but "pilots and nurses" are either.
        adjectives = chain(noun + COMMA + maybe(say("and")) for noun in nouns[:-1])
        stacked = chain(noun + COMMA + where(_stacks) for noun in nouns[:-1])
        return adjectives + nouns[-1] + _GENERIC | stacked + nouns[-1]

    def _noun(self, formula: Formula) -> Pattern:
        match formula:
            case Atom():
                return before(word(lambda w: w.text not in lexicon.VAGUE)) + self._literal(formula)
            case Compound(Connective.OR):
                *first, last = map(self._noun, members(formula, OR))
                listed = first[0] + chain(say(",", "or") + noun for noun in first[1:])
                return listed + COMMA + say("and", "or") + last
        return NEVER

    def _coordinated(self, formula: Compound) -> Pattern:
        items = members(formula, formula.connective)
        denied = [negate(item) for item in items]
        opening = maybe(_AUXILIARY)
        plain = self._list(items, formula.connective)
        if formula.connective is OR:
            return plain | opening + say("not both") + self._list(denied, AND)
        neither = chain(say("nor" if n else "neither") + self.verb(d) for n, d in enumerate(denied))
        not_or = _NOT + self._list(denied, OR)
        described = COPULA + ARTICLE + self.nouns(items)
        return plain | described | opening + (neither | not_or)

    @deferred
    def _list(self, items: Sequence[Formula], connective: Connective) -> Pattern:
        if len(items) == 1:
            return self.verb(items[0])
        marker = say("either" if connective is OR else "both")
        pattern = maybe(maybe(_AUXILIARY) + marker) + self._item(items[0])
        for count, (previous, item) in enumerate(pairwise(items), start=2):
            joiner = JOINERS[connective] if count == len(items) else JOINERS[connective] | say(",")
            fresh = _fresh_start(previous, item, connective) + self._item(item)
            pattern += joiner + (fresh | self._elided(previous, item))
        return pattern

    def _item(self, formula: Formula) -> Pattern:
        """In "A and B or C" nothing shows the brackets. In "A and either B or C" a word does."""
        if isinstance(formula, Compound):
            marked = maybe(_AUXILIARY) + say("either", "neither", "both", "not both")
            return before(marked) + self.verb(formula)
        return self.verb(formula)

    @deferred
    def _elided(self, previous: Formula, item: Formula) -> Pattern:
        """The second of "may swim and dive", or of "manages Tom and Ann"."""
        if not (isinstance(previous, Atom) and isinstance(item, Atom)):
            return NEVER
        said, wanted = parts(previous.name), parts(item.name)
        objects = [self.mention(arg) for arg in item.args[1:]]
        return either(
            interleave(spelled(item.name)[shared:], objects) + COMPLETE
            for shared in range(1, len(wanted) + bool(objects))
            if said[:shared] == wanted[:shared]
        )

    def _quantified(self, formula: Quantified) -> Pattern:
        variable, body = Variable(formula.variable), formula.body
        if formula.quantifier is Quantifier.EXISTS:
            *conditions, relation = members(body, AND)
            determiner, bare = say("a", "an", "some", ">= 1"), one_of(lexicon.SOMEONE)
        elif isinstance(body, Compound) and body.connective is Connective.IMPLIES:
            conditions, relation = members(body.left, AND), body.right
            determiner, bare = say("every", "each", "all"), NEVER
        else:
            conditions, relation = [], body
            determiner, bare = NEVER, say("everyone", "everybody", "everything")
        if not isinstance(relation, Atom) or any(subject_of(c) != variable for c in conditions):
            return NEVER
        phrase = determiner + Scope().nouns(conditions) if conditions else bare
        return replace(self, bound=(variable, phrase)).verb(relation)

    def _literal(self, formula: Formula) -> Pattern:
        negated = isinstance(formula, Not)
        match formula.body if isinstance(formula, Not) else formula:
            case Atom(name, (subject, *objects)) if subject not in objects:
                return _predicate(name, [self.mention(term) for term in objects], negated)
            case Comparison(relation, Function(name, (_,)), Number() as number):
                amount = _amount(relation, number)
                measured = maybe(_AUXILIARY) + (_NOT if negated else EMPTY) + amount
                # "Mara is 34" and "Mara is aged 34" give an age without the word.
                unnamed = (
                    maybe(say("aged")) + measured + maybe(say("age")) if name == "age" else NEVER
                )
                return _predicate(name, [amount], negated) | _predicate(name, [measured]) | unnamed
        return NEVER


def _stacks(words: Words, at: int) -> bool:
    """Whether one noun phrase runs on, as in "senior|pilots" and not in "every pilot|flies"."""
    if at == len(words) or words[at - 1].plural:
        return False
    determiner = next((w.text for w in reversed(words[:at]) if not w.content), "")
    is_verb = words[at].plural and determiner in ("a", "an", "every", "each")
    return not is_verb and words[at].text not in (
        lexicon.INDEFINITE | lexicon.FINITE | lexicon.PREPOSITIONS
    )


def _amount(relation: Relation, number: Number) -> Pattern:
    sign = maybe(say("=")) if relation is Relation.EQUAL else say(relation.value)
    return sign + word(lambda w: w.number == number.value)


def _predicate(name: str, objects: list[Pattern], negated: bool = False) -> Pattern:
    first, words = parts(name)[0], spelled(name)
    whole, tail = interleave(words, objects), interleave(words[1:], objects)
    if negated:
        # "Not" follows a modal, and "no" follows a verb.
        whole = _NOT + whole | words[0] + (_NOT if first in lexicon.FINITE else say("no")) + tail
    if stem(first) == "have":
        whole |= say("without" if negated else "with") + tail
    return whole + COMPLETE


def _fresh_start(previous: Formula, item: Formula, connective: Connective) -> Pattern:
    """Where `item` owes nothing to `previous`, unlike "may swim and dive" and "not red or big"."""
    restated = before(_AUXILIARY | one_of(lexicon.FINITE))
    last = previous.body if isinstance(previous, Not) else previous
    if isinstance(previous, Not) and connective is OR:
        return restated | before(_NOT)
    if not isinstance(last, Atom):
        return EMPTY
    texts = parts(last.name)
    if texts[0] in lexicon.MODALS:
        return restated
    if len(texts) == len(last.args) == 1:
        return EMPTY
    has_object = word(lambda w: w.content) + (
        one_of(lexicon.INDEFINITE | lexicon.PREPOSITIONS)
        | word(lambda w: w.name or w.number is not None or w.text in lexicon.SIGNS)
    )
    return restated | before(has_object | _NOT) | where(_follows_complement)


def _follows_complement(words: Words, at: int) -> bool:
    """Whether the phrase before this joiner is like "is a crew member", which has no object."""
    for earlier in reversed(words[:at]):
        if earlier.text in lexicon.COPULAS:
            return True
        if earlier.name or earlier.text in lexicon.PREPOSITIONS | lexicon.FINITE | lexicon.PRONOUNS:
            return False
    return False
