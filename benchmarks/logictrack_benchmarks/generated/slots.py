"""What each slot of a frame is filled with."""

from collections.abc import Callable
from functools import partial

from logictrack_benchmarks.generated import amounts, lists, literals
from logictrack_benchmarks.generated.english import plural_of
from logictrack_benchmarks.generated.literals import Forms
from logictrack_benchmarks.generated.phrase import Phrase, atom, joined, signed
from logictrack_benchmarks.generated.scene import Scene

Slot = Callable[[Scene, bool], Phrase]
"""Given whether the subject is plural."""

_NEGATION = 0.25


def _noun(scene: Scene, plural: bool) -> Phrase:
    noun = scene.noun()
    return Phrase(plural_of(noun) if plural else noun, atom(noun))


def _adjectives(scene: Scene, plural: bool) -> Phrase:
    items = [literals.adjective(scene, plural) for _ in range(scene.random.choice([1, 1, 2]))]
    text = scene.one_of(", ", " and ").join(item.text for item in items)
    return Phrase(text, joined(item.formula for item in items))


def _restriction(scene: Scene, plural: bool) -> Phrase:
    """What narrows a noun: "who swims", "without a badge", "under 18"."""
    if scene.chance(0.1):
        return amounts.limit(scene)
    if scene.chance(0.2):
        owned, lacks = scene.fresh(scene.topic.possessions), scene.chance(0.4)
        return Phrase(
            f"{'without' if lacks else 'with'} {owned}", signed(atom(f"has {owned}"), lacks)
        )
    clause = _condition(scene, plural)
    return Phrase(f"{scene.relative()} {clause.text}", clause.formula)


def _narrowed(scene: Scene, plural: bool) -> Phrase:
    noun, restriction = _noun(scene, plural), _restriction(scene, plural)
    return Phrase(f"{noun.text} {restriction.text}", joined([noun.formula, restriction.formula]))


def _kind(scene: Scene, plural: bool) -> Phrase:
    return _narrowed(scene, plural) if scene.chance(0.3) else _noun(scene, plural)


def _literal(scene: Scene, plural: bool, forms: Forms, negation: float = _NEGATION) -> Phrase:
    return literals.draw(scene, forms, plural, scene.chance(negation))


def _predicate(scene: Scene, plural: bool, forms: Forms, negation: float = _NEGATION) -> Phrase:
    if scene.chance(0.76):
        return _literal(scene, plural, forms, negation)
    if scene.chance(0.55):
        return lists.conjunction(scene, plural, forms, negation)
    if negation and scene.chance(0.25):
        return lists.denial(scene, plural, forms)
    return lists.disjunction(scene, plural, forms)


def _condition(scene: Scene, plural: bool) -> Phrase:
    return _predicate(scene, plural, literals.DENIABLE)


SLOTS: dict[str, Slot] = {
    "noun": _noun,
    "narrowed": _narrowed,
    "kind": _kind,
    "restriction": _restriction,
    "adjectives": _adjectives,
    "literal": partial(_literal, forms=literals.ANY, negation=0.33),
    "positive": partial(_literal, forms=literals.DENIABLE, negation=0),
    "negative": partial(_literal, forms=literals.DENIABLE, negation=1),
    "test": partial(_literal, forms=literals.DENIABLE),
    "copular": partial(_literal, forms=literals.COPULAR, negation=0),
    "present": partial(_literal, forms=literals.PRESENT, negation=0),
    "modal": partial(_literal, forms=literals.MODAL),
    "permission": partial(_literal, forms=literals.PERMISSIONS, negation=0),
    "condition": _condition,
    "said": partial(_predicate, forms=literals.ANY),
    "affirmed": partial(_predicate, forms=literals.ANY, negation=0),
    "rule": partial(_predicate, forms=literals.LASTING),
    "lasting": partial(_literal, forms=literals.LASTING),
    "granted": partial(_literal, forms=literals.LASTING, negation=0),
    "all_of": partial(lists.conjunction, forms=literals.ANY, negation=_NEGATION),
    "any_of": lists.disjunction,
    "one_of": lists.qualified_disjunction,
    "none_of": lists.denial,
    "banned": lists.prohibition,
    "figure": amounts.figure,
    "reading": amounts.reading,
}
