"""Verb phrases that say one atom, or deny it."""

from collections.abc import Callable

from logictrack_benchmarks.generated import amounts
from logictrack_benchmarks.generated.english import participle, past, plural_of, with_s
from logictrack_benchmarks.generated.phrase import Phrase, atom, signed
from logictrack_benchmarks.generated.scene import Scene
from logictrack_vllm.logic.formula import Not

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
    finite = verb if plural else with_s(verb)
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
PRESENT: Forms = COPULAR | {_present: 26, _possesses: 8, amounts.bound: 11}
_EVENTS: Forms = {_past: 7, _perfect: 4, _past_passive: 3}

PERMISSIONS: Forms = {_is_able: 10}
MODAL: Forms = PERMISSIONS | {_is_obliged: 9}
DENIABLE: Forms = PRESENT | _EVENTS | {_is_able: 7}
"""Safe in a condition or after "no", unlike "must": "nobody must pay" has two readings."""
LASTING: Forms = PRESENT | {_is_able: 16, _is_obliged: 14, _habitually: 3}
"""What makes a rule of a bare plural. "Guests paid" is about some guests."""
ANY: Forms = LASTING | _EVENTS | {_is_able: 10, _is_obliged: 6}
