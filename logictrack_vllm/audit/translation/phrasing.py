"""The ways in which English says a whole formula.

A translation is accepted only if its sentence is one of them. The formula leads and the sentence
must follow, word by word, so a construction that is not listed here is refused.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from logictrack_vllm.audit.translation import lexicon
from logictrack_vllm.audit.translation.patterns import (
    EMPTY,
    NEVER,
    Pattern,
    after,
    before,
    chain,
    either,
    maybe,
    deferred,
    one_of,
    say,
    where,
    word,
)
from logictrack_vllm.audit.translation.predicates import COMMA, COPULA, JOINERS, Scope, spelled
from logictrack_vllm.audit.translation.shape import (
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
from logictrack_vllm.audit.translation.words import Words, opens_class, stem, stems
from logictrack_vllm.logic.formula import (
    Atom,
    Comparison,
    Compound,
    Formula,
    Not,
    Quantified,
    Quantifier,
    Term,
    Variable,
    rewrite,
    walk,
)

_VERB = word(lambda w: w.verb or not (w.content or w.text in lexicon.INDEFINITE))
_TRANSITIVE = word(lambda w: w.content and w.text not in lexicon.PREPOSITIONS) + word(
    lambda w: w.name or w.text in lexicon.INDEFINITE
)
_AFTER_NOUN = before(_VERB | _TRANSITIVE) | after(
    lambda w: w.plural or w.name or w.number is not None or not w.content
)
"""Where a subject can end and its verb begin."""
_THEN = say(",", "then", ", then")
_DENIAL = say("it is not true that", "it is not the case that", "it is false that")


def says(words: Words, formula: Formula) -> bool:
    formula = normal(formula)
    opposite = negate(formula)
    denial = _DENIAL | say("not") + before(one_of(lexicon.UNIVERSAL | lexicon.EVERYONE))
    return _statement(formula).matches(words) or (denial + _statement(opposite)).matches(words)


def _statement(formula: Formula) -> Pattern:
    match formula:
        case Quantified(Quantifier.FORALL, variable, body):
            return _universal(Variable(variable), body) | _clause(formula, Scope())
        case Quantified(Quantifier.EXISTS, variable, body):
            return _existential(Variable(variable), body) | _clause(formula, Scope())
    scope = Scope(topic=_topic(formula))
    return _clause(formula, scope) | _conditional(formula, scope)


def _topic(formula: Formula) -> Term | None:
    """What a pronoun means, unless the sentence has two subjects to choose from."""
    subjects = {subject_of(node) for node in walk(formula) if isinstance(node, Atom | Comparison)}
    return subjects.pop() if len(subjects) == 1 else None


def _existential(topic: Variable, body: Formula) -> Pattern:
    if subject_of(body) != topic:
        return NEVER
    scope, facts = Scope(), members(body, AND)
    someone = one_of(lexicon.SOMEONE)
    thing = maybe(say("a", "an", "some")) + scope.nouns(facts) | someone + scope.modifiers(facts)
    return say("there") + COPULA + thing | either(
        (say("some") + scope.nouns(facts[:cut]) | someone + scope.modifiers(facts[:cut]))
        + _AFTER_NOUN
        + scope.verb(join(facts[cut:]))
        for cut in range(len(facts))
    )


def _universal(topic: Variable, body: Formula) -> Pattern:
    if not (isinstance(body, Compound) and body.connective is IMPLIES):
        return _about_kind(topic, [], body)
    conditions, result = members(body.left, AND), body.right
    *kept, last = conditions
    return either(
        _about_kind(topic, rule[:cut], _implied(rule[cut:], then))
        for rule, then in ((conditions, result), ([*kept, negate(result)], negate(last)))
        for cut in range(len(rule) + 1)
    )


def _implied(conditions: list[Formula], result: Formula) -> Formula:
    return Compound(IMPLIES, join(conditions), result) if conditions else result


def _about_kind(topic: Variable, kind: Sequence[Formula], said: Formula) -> Pattern:
    """Of everything that is of some kind, something is said: plainly, or with an "if"."""
    if any(subject_of(condition) != topic for condition in kind):
        return NEVER
    scope = Scope(topic, stems(kind[0].name) if kind and isinstance(kind[0], Atom) else ())
    nouns, described = scope.nouns(kind) + _AFTER_NOUN, scope.modifiers(kind) + _AFTER_NOUN
    plural = where(lambda words, at: opens_class(words[at:])) + nouns
    every = one_of(lexicon.UNIVERSAL) + nouns | one_of(lexicon.EVERYONE) + described | plural
    none = say("no") + nouns | say("nobody", "nothing") + described
    some = one_of(lexicon.INDEFINITE) + nouns | one_of(lexicon.SOMEONE) + described | plural
    generic = where(_states_rule) + some
    pattern = _conditional(said, scope, _Openings(some, every | generic, none))
    if subject_of(said) != topic:
        return pattern
    pattern |= (every | generic) + scope.verb(said) | none + scope.verb(negate(said))
    if kind:
        only = say("only") + scope.nouns(members(said, AND)) + _AFTER_NOUN
        pattern |= only + scope.verb(join(kind))
    return pattern


def _states_rule(words: Words, at: int) -> bool:
    """Whether "a pilot" means any pilot. In "a pilot is late" it may well mean one."""
    cues = one_of(lexicon.MODALS | lexicon.RELATIVES) | say("if", "unless", "with", "is a", "is an")
    return bool(cues(words, set(range(at, len(words))))) and words[at].text != "someone"


@dataclass(frozen=True)
class _Openings:
    """How a variable can be brought in: in a condition, in a result, and in a denied result."""

    some: Pattern
    every: Pattern
    none: Pattern


def _conditional(formula: Formula, scope: Scope, opens: _Openings | None = None) -> Pattern:
    if not isinstance(formula, Compound) or formula.connective not in (IMPLIES, IFF):
        return NEVER
    left, right = formula.left, formula.right
    some, every = (opens.some, opens.every) if opens else (None, None)

    def clause(part: Formula, opening: Pattern | None = None) -> Pattern:
        return _clause(part, scope, opening)

    def main(part: Formula) -> Pattern:
        return clause(part, every) | (clause(negate(part), opens.none) if opens else NEVER)

    if formula.connective is IFF:
        return clause(left, every) + COMMA + say("if and only if") + clause(right)
    only_if = COMMA + say("only if")
    return (
        say("if") + clause(left, some) + _THEN + clause(right)
        | say("unless") + clause(negate(left), some) + _THEN + clause(right)
        | clause(right, every) + COMMA + say("if") + clause(left)
        | clause(right) + COMMA + say("if") + clause(left, some)
        | main(right) + COMMA + say("unless") + clause(negate(left))
        | clause(left, every) + only_if + clause(right)
    )


@deferred
def _clause(formula: Formula, scope: Scope, opening: Pattern | None = None) -> Pattern:
    """Subjects with their verbs. `opening` brings in the topic, which must then come first."""
    single = _simple_clause(formula, scope, opening)
    if not isinstance(formula, Compound) or formula.connective not in JOINERS:
        return single
    items, joiner = members(formula, formula.connective), JOINERS[formula.connective]
    groups = [list(group) for _, group in groupby(items, subject_of)]
    marker = maybe(say("either" if formula.connective is OR else "both"))
    return (
        single
        | marker + _shared_verb(items, joiner, scope)
        | marker
        + either(
            _simple_clause(first, scope, opening)
            + chain((joiner | say(",")) + _simple_clause(item, scope) for item in rest[:-1])
            + chain(joiner + _simple_clause(item, scope) for item in rest[-1:])
            for first, *rest in (items, [join(group, formula.connective) for group in groups])
        )
    )


@deferred
def _simple_clause(formula: Formula, scope: Scope, opening: Pattern | None = None) -> Pattern:
    subject = subject_of(formula)
    if subject is None:
        return _weather(formula) if opening is None else NEVER
    if opening is not None:
        return opening + scope.verb(formula) if subject == scope.topic else NEVER
    return scope.mention(subject) + scope.verb(formula)


@deferred
def _shared_verb(items: Sequence[Formula], joiner: Pattern, scope: Scope) -> Pattern:
    """As in "Tom and Mara are pilots"."""
    subjects = [subject_of(item) for item in items]
    blanked = {
        rewrite(item, lambda node, own=subject: Variable("") if node == own else node)
        for item, subject in zip(items, subjects, strict=True)
    }
    if len(blanked) > 1 or isinstance(items[0], Compound):
        return NEVER
    *first, last = map(scope.mention, subjects)
    listed = first[0] + chain(say(",") + name for name in first[1:]) + joiner + last
    return listed + scope.verb(items[0])


def _weather(formula: Formula) -> Pattern:
    """A proposition has no subject, so only an empty "it" can say one."""
    match formula:
        case Atom(name, ()) | Not(Atom(name, ())) if stem(name) in lexicon.WEATHER:
            denial = say("not") if isinstance(formula, Not) else EMPTY
            return say("it") + maybe(COPULA | say("does")) + denial + chain(spelled(name))
    return NEVER
