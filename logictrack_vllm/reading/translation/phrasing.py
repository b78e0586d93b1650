"""The ways in which English says a whole formula.

A translation is accepted only if its sentence is one of them. The formula leads and the sentence
must follow, word by word, so a construction that is not listed here is refused.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Connective,
    Formula,
    Not,
    Quantified,
    Quantifier,
    Term,
    Variable,
    rewrite,
    walk,
)
from logictrack_vllm.logic.shape import (
    AND,
    IFF,
    IMPLIES,
    OR,
    join,
    members,
    negate,
    normal,
    subject_of,
)
from logictrack_vllm.reading.translation import lexicon
from logictrack_vllm.reading.translation.atoms import COPULA, Scope, spelled
from logictrack_vllm.reading.translation.patterns import (
    EMPTY,
    NEVER,
    Pattern,
    after,
    before,
    chain,
    deferred,
    either,
    matches,
    maybe,
    one_of,
    say,
    where,
    word,
)
from logictrack_vllm.reading.translation.predicates import (
    COMMA,
    JOINERS,
    NOT_BOTH,
    OR_BOTH,
    TRANSITIVE,
    modifiers,
    nouns,
    verb,
)
from logictrack_vllm.reading.translation.words import Words, opens_class, stem, stems

_VERB = word(lambda w: w.verb or not (w.content or w.text in lexicon.INDEFINITE))
_NOUN_END = after(lambda w: w.plural or w.name or w.number is not None or not w.content)
_AFTER_NOUN = before(word(lambda w: w.text not in lexicon.SIGNS | {"with", "without"})) + (
    before(_VERB | TRANSITIVE)
    | (_NOUN_END | where(lambda words, at: _ends_plural_clause(words, at)))
    + before(word(lambda w: w.text not in lexicon.PREPOSITIONS))
)
"""Where a subject can end and its verb begin."""
_WHEN = where(lambda words, at: _is_present(words)) + say("when")
_IF = after(lambda w: w.stem not in lexicon.NO_CONDITION) + COMMA + (say("if") | _WHEN)
_MUTUAL = frozenset(map(stem, lexicon.MUTUAL))
_ONLY_ONE = after(lambda w: w.text != "both") + NOT_BOTH
_THERE_IS = say("there") + COPULA
_THEN = say(",", "then", ", then") | before(say("they", "he", "she"))
_DENIAL = say("it is not true that", "it is not a case that", "it is false that")


def says(words: Words, variants: Iterable[Formula]) -> bool:
    """Whether the words say one of the formulas."""
    # In "it is not true that Tom is rich, but Ann is", the denial ends at the comma.
    one_clause = not any(a.text == "," and b.text in ("but", "and") for a, b in pairwise(words))
    denial = (_DENIAL if one_clause else NEVER) | say("not") + before(
        one_of(lexicon.UNIVERSAL | lexicon.EVERYONE)
    )
    ways = (_statement(one) | denial + _statement(negate(one)) for one in map(normal, variants))
    return matches(words, ways)


def _statement(formula: Formula) -> Pattern:
    match formula:
        case Quantified(Quantifier.FORALL, variable, body):
            return _universal(Variable(variable), body) | _clause(formula, Scope())
        case Quantified(Quantifier.EXISTS, variable, body):
            return _existential(Variable(variable), body) | _clause(formula, Scope())
        case Compound(Connective.IMPLIES, left, Quantified() as right) if _is_general(right):
            return say("if") + _clause(left, Scope()) + _THEN + _statement(right)
    scope = Scope(topic=_topic(formula))
    return _clause(formula, scope) | _conditional(formula, scope, _Subjects())


def _is_general(formula: Quantified) -> bool:
    """Whether the variable is the subject, unlike the licence of "Mara holds a licence"."""
    return subject_of(formula) == Variable(formula.variable)


def _topic(formula: Formula) -> Term | None:
    """What a pronoun means, unless the sentence has two subjects to choose from."""
    subjects = {subject_of(node) for node in walk(formula) if isinstance(node, Atom | Comparison)}
    return subjects.pop() if len(subjects) == 1 else None


def _existential(topic: Variable, body: Formula) -> Pattern:
    if subject_of(body) != topic:
        return NEVER
    scope, facts = Scope(), members(body, AND)

    def subject(determiner: Pattern, kind: Sequence[Formula]) -> Pattern:
        return determiner + nouns(kind, scope) | one_of(lexicon.SOMEONE) + modifiers(kind, scope)

    return _THERE_IS + subject(maybe(say("a", "an", "some")), facts) | either(
        subject(say("some"), facts[:cut]) + _AFTER_NOUN + verb(join(facts[cut:]), scope)
        for cut in range(len(facts))
    )


def _universal(topic: Variable, body: Formula) -> Pattern:
    if not (isinstance(body, Compound) and body.connective is IMPLIES):
        return _about_kind(topic, [], body) | _absent(topic, [negate(body)])
    conditions, result = members(body.left, AND), body.right
    *kept, last = conditions
    return _absent(topic, [*conditions, *members(negate(result), AND)]) | either(
        _about_kind(topic, rule[:cut], _implied(rule[cut:], then))
        for rule, then in ((conditions, result), ([*kept, negate(result)], negate(last)))
        for cut in range(len(rule) + 1)
    )


def _absent(topic: Variable, kind: Sequence[Formula]) -> Pattern:
    """As in "there are no pilots who drink"."""
    if any(subject_of(condition) != topic for condition in kind):
        return NEVER
    nobody = say("nobody", "nothing") + modifiers(kind, Scope())
    return _THERE_IS + (say("no") + nouns(kind, Scope()) | nobody)


def _implied(conditions: list[Formula], result: Formula) -> Formula:
    return Compound(IMPLIES, join(conditions), result) if conditions else result


@dataclass(frozen=True)
class _Subjects:
    """How a sentence can bring in a variable. With no variable, subjects name themselves."""

    some: Pattern | None = None
    every: Pattern | None = None
    none: Pattern = NEVER


def _about_kind(topic: Variable, kind: Sequence[Formula], said: Formula) -> Pattern:
    """Of everything that is of some kind, something is said: plainly, or with an "if"."""
    if any(subject_of(condition) != topic for condition in kind):
        return NEVER
    scope = Scope(topic, kind[0].name if kind and isinstance(kind[0], Atom) else "")
    noun, described = nouns(kind, scope) + _AFTER_NOUN, modifiers(kind, scope) + _AFTER_NOUN
    plural = where(lambda words, at: opens_class(words[at:])) + noun + where(_ends_plural)
    singular = one_of(lexicon.INDEFINITE) + noun
    some = singular | plural | one_of(lexicon.SOMEONE) + described
    none = say("no") + noun | say("nobody", "nothing") + described
    generic = (plural | where(_states_rule) + singular) + where(_is_timeless)
    every = one_of(lexicon.UNIVERSAL) + noun | one_of(lexicon.EVERYONE) + described | generic
    pattern = _conditional(said, scope, _Subjects(some, every, none))
    class_ = one_of(lexicon.UNIVERSAL) + nouns(kind, scope) | one_of(lexicon.EVERYONE) + modifiers(
        kind, scope
    )
    again = (
        one_of(lexicon.SOMEONE)
        | say("a person")
        | say("a", "an") + chain(spelled(scope.noun or "person"))
    )
    about = _clause(said, scope) | either(
        _conditional(said, scope, _Subjects(s)) for s in (None, again)
    )
    pattern |= class_ + say(",") + about
    if subject_of(said) == topic:
        those = say("those") + modifiers(members(said, AND), scope)
        only = say("only") + (nouns(members(said, AND), scope) | those) + _AFTER_NOUN
        pattern |= every + verb(said, scope) | none + verb(negate(said), scope)
        pattern |= only + verb(join(kind), scope) if kind else NEVER
    return pattern


def _ends_plural(words: Words, at: int) -> bool:
    """Whether the subject that ends here is plural. The -s of "Mara sleeps" comes too late."""
    return any(w.plural or w.text in lexicon.GENERIC for w in words[:at]) or words[at].text == "are"


def _ends_plural_clause(words: Words, at: int) -> bool:
    """In "pilots who fly solo earn more", no -s shows where the second verb starts."""
    return not words[at].plural and any(
        (noun.plural or noun.text == "those")
        and link.text in lexicon.RELATIVES | lexicon.PREPOSITIONS | {"without"}
        for noun, link in pairwise(words[: at - 1])
    )


def _is_timeless(words: Words, at: int) -> bool:
    """Without "every", an event tells of some and not of all: "errors were found"."""
    first, *rest = words[at : at + 3]
    if rest and not any(w.text in lexicon.RELATIVES | {"if", "unless"} for w in words):
        # "Dogs are barking" is an event, and "dogs are living things" is not.
        ongoing = rest[0].text.endswith("ing") and not rest[-1].plural
        done = rest[0].past and not rest[-1].plural
        if (first.text == "are" and ongoing) or (first.text == "have" and done):
            return False
    return not first.past


def _is_present(words: Words) -> bool:
    """ "Tom falls when he runs" is a rule, and "Tom fell when he ran" is not."""
    auxiliaries = lexicon.COPULAS | {"be", "has", "have", "not"}
    return not any(w.past and earlier.text not in auxiliaries for earlier, w in pairwise(words))


def _states_rule(words: Words, at: int) -> bool:
    """Whether "a pilot" means any pilot. In "a pilot is late" it may well mean one."""
    cues = one_of(lexicon.MODALS | lexicon.RELATIVES) | say(
        "if", "when", "unless", "with", "either", "is a", "is an"
    )
    return bool(cues(words, set(range(at, len(words)))))


def _conditional(formula: Formula, scope: Scope, subjects: _Subjects) -> Pattern:
    if not isinstance(formula, Compound) or formula.connective not in (IMPLIES, IFF):
        return NEVER
    left, right = formula.left, formula.right
    some, every = subjects.some, subjects.every

    def clause(part: Formula, opening: Pattern | None = None) -> Pattern:
        return _clause(part, scope, opening)

    if formula.connective is IFF:
        anyone = (
            every | one_of(lexicon.SOMEONE) if every and subject_of(right) == scope.topic else every
        )
        return clause(left, anyone) + COMMA + say("if and only if") + clause(right)
    default = clause(right, every) | clause(negate(right), subjects.none)
    # In "Tom stays and Ann goes if it rains", Tom may stay whatever the weather.
    trailing = NEVER if isinstance(right, Compound) and subject_of(right) is None else _IF
    return (
        say("if") + clause(left, some) + _THEN + clause(right)
        | clause(right, every) + trailing + clause(left)
        | clause(right) + trailing + clause(left, some)
        | clause(left, every) + COMMA + say("only if") + clause(right)
        | default + COMMA + say("unless") + clause(negate(left))
        | say("unless") + clause(negate(left)) + _THEN + clause(right, every)
    )


@deferred
def _clause(formula: Formula, scope: Scope, opening: Pattern | None = None) -> Pattern:
    """Subjects with their verbs. `opening` brings in the topic, which must then come first."""
    if isinstance(formula, Compound) and formula.connective is Connective.XOR:
        return _clause(Compound(OR, formula.left, formula.right), scope, opening) + _ONLY_ONE
    if not isinstance(formula, Compound) or formula.connective not in JOINERS:
        return _simple_clause(formula, scope, opening)
    items, joiner = members(formula, formula.connective), JOINERS[formula.connective]
    marker = maybe(say("either" if formula.connective is OR else "both"))

    def listed(first: Formula, *rest: Formula) -> Pattern:
        head = _simple_clause(first, scope, opening)
        if rest and opening is None and subject_of(first):
            # "Ann either sings or she dances".
            head |= scope.mention(subject_of(first)) + marker + verb(first, scope)
        return _listed([head, *(_simple_clause(item, scope) for item in rest)], joiner)

    grouped = [join(list(group), formula.connective) for _, group in groupby(items, subject_of)]
    shared = _shared_verb(items, joiner, scope) if opening is None else NEVER
    ending = maybe(OR_BOTH) if formula.connective is OR else EMPTY
    pattern = marker + (listed(*items) | listed(*grouped) | shared) + ending
    if formula.connective is AND and opening is None and all(isinstance(i, Not) for i in items):
        denied = [negate(item) for item in items]
        pattern |= say("neither") + _shared_verb(denied, COMMA + say("nor"), scope)
    return pattern


def _listed(patterns: Sequence[Pattern], joiner: Pattern) -> Pattern:
    first, *rest = patterns
    middle = chain((joiner | say(",")) + pattern for pattern in rest[:-1])
    return first + middle + chain(joiner + last for last in rest[-1:])


@deferred
def _simple_clause(formula: Formula, scope: Scope, opening: Pattern | None = None) -> Pattern:
    subject = subject_of(formula)
    if subject is None:
        return _weather(formula) if opening is None else NEVER
    if opening is not None:
        return opening + verb(formula, scope) if subject == scope.topic else NEVER
    return scope.mention(subject) + verb(formula, scope)


@deferred
def _shared_verb(items: Sequence[Formula], joiner: Pattern, scope: Scope) -> Pattern:
    """As in "Tom and Mara are pilots"."""
    first = items[0]
    if isinstance(first, Compound) or len({_without_subject(item) for item in items}) > 1:
        return NEVER
    if isinstance(atom := first.body if isinstance(first, Not) else first, Atom):
        # "Tom and Ann are married" is not two facts, though "are married to doctors" is.
        said = stems(atom.name)
        if _MUTUAL.intersection(said) and {"of", "to", "with"}.isdisjoint(said):
            return NEVER
    return _listed([scope.mention(subject_of(item)) for item in items], joiner) + verb(first, scope)


def _without_subject(formula: Formula) -> Formula:
    subject = subject_of(formula)
    return rewrite(formula, lambda node: Variable("") if node == subject else node)


def _weather(formula: Formula) -> Pattern:
    """A proposition has no subject, so only an empty "it" can say one."""
    match formula:
        case Atom(name, ()) | Not(Atom(name, ())) if stem(name) in lexicon.WEATHER:
            denial = say("not") if isinstance(formula, Not) else EMPTY
            return say("it") + maybe(COPULA | say("does")) + denial + chain(spelled(name))
    return NEVER
