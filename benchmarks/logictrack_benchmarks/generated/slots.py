"""What fills the slots of a frame: nouns, and verb phrases that say one thing or several."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from logictrack_benchmarks.generated import phrases
from logictrack_benchmarks.generated.phrases import Phrase, Scene, atom, joined, signed
from logictrack_benchmarks.generated.words import listed, participle, past, plural_of
from logictrack_vllm.english.inflection import third_person
from logictrack_vllm.logic.formula import Connective, Not

Form = Callable[[Scene, bool, bool], Phrase]
"""Given whether the subject is plural, and whether to negate."""
Forms = dict[Form, int]
"""With their weights."""


def draw(scene: Scene, forms: Forms, plural: bool, negated: bool = False) -> Phrase:
    [form] = scene.random.choices(list(forms), list(forms.values()))
    return form(scene, plural, negated)


def be(plural: bool) -> str:
    return "are" if plural else "is"


def member(scene: Scene, plural: bool) -> Phrase:
    noun = scene.noun()
    return Phrase(plural_of(noun) if plural and scene.is_group else f"a {noun}", atom(noun))


def adjective(scene: Scene, plural: bool) -> Phrase:
    word = scene.fresh(scene.topic.adjectives)
    return Phrase(word, atom(word))


def _after_be(complement: Phrase, plural: bool, negated: bool) -> Phrase:
    text = f"{be(plural)} {'not ' * negated}{complement.text}"
    return Phrase(text, signed(complement.formula, negated), reaches=negated)


def _is_member(scene: Scene, plural: bool, negated: bool) -> Phrase:
    return _after_be(member(scene, plural), plural, negated)


def _has_quality(scene: Scene, plural: bool, negated: bool) -> Phrase:
    return _after_be(adjective(scene, plural), plural, negated)


def _is_in_state(scene: Scene, plural: bool, negated: bool) -> Phrase:
    state = scene.fresh(scene.topic.states if scene.chance(0.7) else scene.topic.passives)
    return _after_be(Phrase(state, atom(state)), plural, negated)


def _present(scene: Scene, plural: bool, negated: bool) -> Phrase:
    return _conjugated(scene, *scene.action(plural), plural, negated)


def _possesses(scene: Scene, plural: bool, negated: bool) -> Phrase:
    return _conjugated(scene, "have", scene.fresh(scene.topic.possessions), plural, negated)


def _conjugated(scene: Scene, verb: str, rest: str, plural: bool, negated: bool) -> Phrase:
    finite = verb if plural else third_person(verb)
    said = f"{finite} {rest}".strip()
    if not negated:
        return Phrase(said, atom(said))
    if scene.chance(0.5 if verb == "have" else 0.1 * rest.startswith("a ")):
        bare = rest.removeprefix("a ")
        return Phrase(f"{finite} no {bare}", Not(atom(said)), reaches=True)
    if verb != "have" and scene.chance(0.25):
        return Phrase(f"never {said}", Not(atom(said)), reaches=True)
    base = f"{verb} {rest}".strip()
    return Phrase(f"{'do' if plural else 'does'} not {base}", Not(atom(base)), reaches=True)


def _with_auxiliary(auxiliary: str, rest: str, negated: bool) -> Phrase:
    text = f"{auxiliary} {'not ' * negated}{rest}".replace("can not", "cannot").strip()
    return Phrase(text, signed(atom(f"{auxiliary} {rest}"), negated), reaches=True)


def infinitive(scene: Scene, plural: bool) -> str:
    if scene.chance(0.15):
        return f"be {scene.fresh(scene.topic.passives)}"
    return " ".join(scene.action(plural)).strip()


def _is_able(scene: Scene, plural: bool, negated: bool) -> Phrase:
    modal = scene.one_of("can", "can", "can", "may", "may", "will")
    return _with_auxiliary(modal, infinitive(scene, plural), negated)


def _is_obliged(scene: Scene, plural: bool, negated: bool) -> Phrase:
    """The "not" of "must not" stays in the name: it is a duty, and not the lack of one."""
    denial = scene.one_of("not ", "not ", "not ", "never ") * negated
    has = not negated and scene.chance(0.15)
    rest = f"have {scene.fresh(scene.topic.possessions)}" if has else infinitive(scene, plural)
    return _with_auxiliary(scene.one_of("must", "must", "must", "should"), denial + rest, False)


def _habitually(scene: Scene, plural: bool, negated: bool) -> Phrase:
    habit = _present(scene, plural, negated)
    if negated:
        return habit
    text = f"{scene.one_of('always', 'always', 'always', 'usually', 'often')} {habit.text}"
    return Phrase(text, atom(text), reaches=True)


def _past(scene: Scene, plural: bool, negated: bool) -> Phrase:
    verb, rest = scene.action(plural)
    said = f"{past(verb)} {rest}".strip()
    text = f"did not {verb} {rest}".strip() if negated else said
    return Phrase(text, signed(atom(said), negated), reaches=negated)


def _perfect(scene: Scene, plural: bool, negated: bool) -> Phrase:
    verb, _, rest = infinitive(scene, plural).partition(" ")
    done = "been" if verb == "be" else participle(verb)
    return _with_auxiliary("have" if plural else "has", f"{done} {rest}", negated)


def _past_passive(scene: Scene, plural: bool, negated: bool) -> Phrase:
    done = scene.fresh(scene.topic.passives if scene.chance(0.8) else scene.topic.adjectives)
    return _with_auxiliary("were" if plural else "was", done, negated)


COPULAR: Forms = {_is_member: 13, _has_quality: 15, _is_in_state: 9}
PRESENT: Forms = COPULAR | {_present: 26, _possesses: 8, phrases.bound: 11}
_EVENTS: Forms = {_past: 7, _perfect: 4, _past_passive: 3}

PERMISSIONS: Forms = {_is_able: 10}
MODAL: Forms = PERMISSIONS | {_is_obliged: 9}
DENIABLE: Forms = PRESENT | _EVENTS | {_is_able: 7}
"""Safe in a condition or after "no", unlike "must": "nobody must pay" has two readings."""
LASTING: Forms = PRESENT | {_is_able: 16, _is_obliged: 14, _habitually: 3}
"""What makes a rule of a bare plural. "Guests paid" is about some guests."""
ANY: Forms = LASTING | _EVENTS | {_is_able: 10, _is_obliged: 6}


_STARTS_AFRESH = re.compile(r"(?:is|are|was|were|has|do|does|did|can|cannot|may|must|will|should) ")


def conjunction(scene: Scene, plural: bool, forms: Forms, negation: float) -> Phrase:
    count = 3 if scene.chance(0.2) else 2
    if scene.chance(0.35):
        verb, items = _sharing_verb(scene, plural, count, modal=True)
        opening = f"{verb} both" if count == 2 and scene.chance(0.2) else verb
    else:
        opening, items = "", _separate(scene, forms, plural, count, negation)
    contrasts = count == 2 and sum(isinstance(item.formula, Not) for item in items) == 1
    joiner = "but" if contrasts and scene.chance(0.6) else "and"
    return Phrase(_text(scene, opening, items, joiner), joined(item.formula for item in items))


def disjunction(scene: Scene, plural: bool, forms: Forms = DENIABLE) -> Phrase:
    count = 3 if scene.chance(0.12) else 2
    text, items = _alternatives(scene, forms, plural, count, scene.one_of("", "either"))
    return Phrase(text, joined((item.formula for item in items), Connective.OR))


def qualified_disjunction(scene: Scene, plural: bool) -> Phrase:
    """It says whether both may hold, and so has to end its clause."""
    marker = scene.one_of("", "either", "either")
    text, items = _alternatives(scene, DENIABLE, plural, 2, marker)
    ending = scene.one_of(", but not both", ", but not both", " (but not both)", " (or both)")
    connective = Connective.XOR if "not" in ending else Connective.OR
    return Phrase(text + ending, joined((item.formula for item in items), connective))


def denial(scene: Scene, plural: bool, forms: Forms = DENIABLE) -> Phrase:
    """As in "neither swims nor dives" and "is not both big and red"."""
    if scene.chance(0.2):
        items = [adjective(scene, plural) for _ in range(2)]
        text = _text(scene, f"{be(plural)} not both", items, "and")
        return Phrase(text, Not(joined(item.formula for item in items)))
    text, items = _alternatives(scene, forms, plural, 2, "neither")
    return Phrase(text, joined(Not(item.formula) for item in items))


def prohibition(scene: Scene, plural: bool) -> Phrase:
    """As in "may not drink or smoke", which forbids both."""
    modal, acts = scene.one_of("can", "may", "must"), _acts(scene, plural, 2)
    text = f"{modal} not {listed(acts, 'or')}".replace("can not", "cannot")
    if modal == "must":
        return Phrase(text, joined(atom(f"must not {act}") for act in acts))
    return Phrase(text, joined(Not(atom(f"{modal} {act}")) for act in acts))


def _alternatives(
    scene: Scene, forms: Forms, plural: bool, count: int, marker: str
) -> tuple[str, list[Phrase]]:
    """No modal is shared, since "may swim or dive" allows both."""
    copula = f"{be(plural)} "
    if scene.chance(0.5):
        verb, items = _sharing_verb(scene, plural, count, modal=False)
    else:
        deniable = {form: weight for form, weight in forms.items() if form in DENIABLE}
        verb, items = "", _separate(scene, deniable, plural, count, negation=0)
        if marker and all(item.text.startswith(copula) for item in items):
            verb, items = copula, [replace(i, text=i.text.removeprefix(copula)) for i in items]
    return _text(scene, f"{verb} {marker}", items, "nor" if marker == "neither" else "or"), items


def _text(scene: Scene, opening: str, items: list[Phrase], joiner: str) -> str:
    return f"{opening} {listed([item.text for item in items], joiner, scene.chance(0.5))}".strip()


def _separate(
    scene: Scene, forms: Forms, plural: bool, count: int, negation: float
) -> list[Phrase]:
    items: list[Phrase] = []
    while len(items) < count:
        item = draw(scene, forms, plural, scene.chance(negation))
        if not items or _stands_apart(items[-1], item):
            items.append(item)
    return items


def _stands_apart(previous: Phrase, item: Phrase) -> bool:
    """Unlike the last words of "can swim and dive", "sells nails and paints", "is fit and paid"."""
    if _STARTS_AFRESH.match(item.text):
        return True
    verb, _, rest = item.text.partition(" ")
    like_adjective = previous.text.startswith(("is ", "are ")) and verb.endswith(("d", "t"))
    like_object = not rest and " " in previous.text
    return not (previous.reaches or like_adjective or like_object)


def _sharing_verb(scene: Scene, plural: bool, count: int, modal: bool) -> tuple[str, list[Phrase]]:
    """One verb, and the things that complete it. Each one's formula includes the verb."""
    if scene.chance(0.55):
        complement = adjective if scene.chance(0.6) else member
        return be(plural), [complement(scene, plural) for _ in range(count)]
    if modal and scene.chance(0.4):
        verb, rests = scene.one_of("can", "may"), _acts(scene, plural, count)
    else:
        base, rests = _objects(scene, count)
        verb = base if plural else third_person(base)
    return verb, [Phrase(rest, atom(f"{verb} {rest}")) for rest in rests]


def _acts(scene: Scene, plural: bool, count: int) -> list[str]:
    """The shortest first, so that a bare verb is not taken for a second object."""
    return sorted((" ".join(scene.action(plural)).strip() for _ in range(count)), key=len)


def _objects(scene: Scene, count: int) -> tuple[str, list[str]]:
    if scene.chance(0.5) and not scene.has_pronoun:
        verbs = [relation for relation in scene.topic.relations if " " not in relation]
        return scene.fresh(verbs), [scene.name() for _ in range(count)]
    return "have", [scene.fresh(scene.topic.possessions) for _ in range(count)]


Slot = Callable[[Scene, bool], Phrase]
"""Given whether the subject is plural."""

_NEGATION = 0.25


def _noun(scene: Scene, plural: bool) -> Phrase:
    noun = scene.noun()
    return Phrase(plural_of(noun) if plural else noun, atom(noun))


def _adjectives(scene: Scene, plural: bool) -> Phrase:
    items = [adjective(scene, plural) for _ in range(scene.random.choice([1, 1, 2]))]
    text = scene.one_of(", ", " and ").join(item.text for item in items)
    return Phrase(text, joined(item.formula for item in items))


def _restriction(scene: Scene, plural: bool) -> Phrase:
    """What narrows a noun: "who swims", "without a badge", "under 18"."""
    if scene.chance(0.1):
        return phrases.limit(scene)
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
    return draw(scene, forms, plural, scene.chance(negation))


def _predicate(scene: Scene, plural: bool, forms: Forms, negation: float = _NEGATION) -> Phrase:
    if scene.chance(0.76):
        return _literal(scene, plural, forms, negation)
    if scene.chance(0.55):
        return conjunction(scene, plural, forms, negation)
    if negation and scene.chance(0.25):
        return denial(scene, plural, forms)
    return disjunction(scene, plural, forms)


def _condition(scene: Scene, plural: bool) -> Phrase:
    return _predicate(scene, plural, DENIABLE)


SLOTS: dict[str, Slot] = {
    "noun": _noun,
    "narrowed": _narrowed,
    "kind": _kind,
    "restriction": _restriction,
    "adjectives": _adjectives,
    "literal": partial(_literal, forms=ANY, negation=0.33),
    "positive": partial(_literal, forms=DENIABLE, negation=0),
    "negative": partial(_literal, forms=DENIABLE, negation=1),
    "test": partial(_literal, forms=DENIABLE),
    "copular": partial(_literal, forms=COPULAR, negation=0),
    "present": partial(_literal, forms=PRESENT, negation=0),
    "modal": partial(_literal, forms=MODAL),
    "permission": partial(_literal, forms=PERMISSIONS, negation=0),
    "condition": _condition,
    "said": partial(_predicate, forms=ANY),
    "affirmed": partial(_predicate, forms=ANY, negation=0),
    "rule": partial(_predicate, forms=LASTING),
    "lasting": partial(_literal, forms=LASTING),
    "granted": partial(_literal, forms=LASTING, negation=0),
    "all_of": partial(conjunction, forms=ANY, negation=_NEGATION),
    "any_of": disjunction,
    "one_of": qualified_disjunction,
    "none_of": denial,
    "banned": prohibition,
    "figure": phrases.figure,
    "reading": phrases.reading,
}
