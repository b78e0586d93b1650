"""Verb phrases that say several things of one subject."""

import re
from dataclasses import replace

from logictrack_benchmarks.generated import literals
from logictrack_benchmarks.generated.english import listed, with_s
from logictrack_benchmarks.generated.literals import Forms
from logictrack_benchmarks.generated.phrase import Phrase, atom, joined
from logictrack_benchmarks.generated.scene import Scene
from logictrack_vllm.logic.formula import Connective, Not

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


def disjunction(scene: Scene, plural: bool, forms: Forms = literals.DENIABLE) -> Phrase:
    count = 3 if scene.chance(0.12) else 2
    text, items = _alternatives(scene, forms, plural, count, scene.one_of("", "either"))
    return Phrase(text, joined((item.formula for item in items), Connective.OR))


def qualified_disjunction(scene: Scene, plural: bool) -> Phrase:
    """It says whether both may hold, and so has to end its clause."""
    marker = scene.one_of("", "either", "either")
    text, items = _alternatives(scene, literals.DENIABLE, plural, 2, marker)
    ending = scene.one_of(", but not both", ", but not both", " (but not both)", " (or both)")
    connective = Connective.XOR if "not" in ending else Connective.OR
    return Phrase(text + ending, joined((item.formula for item in items), connective))


def denial(scene: Scene, plural: bool, forms: Forms = literals.DENIABLE) -> Phrase:
    """As in "neither swims nor dives" and "is not both big and red"."""
    if scene.chance(0.2):
        items = [literals.adjective(scene, plural) for _ in range(2)]
        text = _text(scene, f"{literals.be(plural)} not both", items, "and")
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
    copula = f"{literals.be(plural)} "
    if scene.chance(0.5):
        verb, items = _sharing_verb(scene, plural, count, modal=False)
    else:
        deniable = {form: weight for form, weight in forms.items() if form in literals.DENIABLE}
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
        item = literals.draw(scene, forms, plural, scene.chance(negation))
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
        complement = literals.adjective if scene.chance(0.6) else literals.member
        return literals.be(plural), [complement(scene, plural) for _ in range(count)]
    if modal and scene.chance(0.4):
        verb, rests = scene.one_of("can", "may"), _acts(scene, plural, count)
    else:
        base, rests = _objects(scene, count)
        verb = base if plural else with_s(base)
    return verb, [Phrase(rest, atom(f"{verb} {rest}")) for rest in rests]


def _acts(scene: Scene, plural: bool, count: int) -> list[str]:
    """The shortest first, so that a bare verb is not taken for a second object."""
    return sorted((" ".join(scene.action(plural)).strip() for _ in range(count)), key=len)


def _objects(scene: Scene, count: int) -> tuple[str, list[str]]:
    if scene.chance(0.5) and not scene.has_pronoun:
        verbs = [relation for relation in scene.topic.relations if " " not in relation]
        return scene.fresh(verbs), [scene.name() for _ in range(count)]
    return "have", [scene.fresh(scene.topic.possessions) for _ in range(count)]
