import pytest

from logictrack_benchmarks.generated import english
from logictrack_benchmarks.generated.phrase import atom
from logictrack_vllm.logic.text import to_text


@pytest.mark.parametrize(
    "forms",
    [
        "carry carries carried carried",
        "pay pays paid paid",
        "watch watches watched watched",
        "stop stops stopped stopped",
        "submit submits submitted submitted",
        "visit visits visited visited",
        "drive drives drove driven",
    ],
)
def test_verbs_are_inflected(forms):
    verb, *rest = forms.split()
    assert [english.with_s(verb), english.past(verb), english.participle(verb)] == rest


def test_the_article_follows_the_sound():
    text = english.sentence("a intern wears a uniform for a hour")
    assert text == "An intern wears a uniform for an hour."


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("holds a current licence", "holds_current_licence(x)"),
        ("full-time pilot", "full_time_pilot(x)"),
        ("may enter the building at night", "may_enter_at_night(x, building)"),
        ("reports to Dr. Müller", "reports_to(x, dr_muller)"),
        ("controls Unit 7", "controls(x, unit_7)"),
    ],
)
def test_a_predicate_is_named_after_its_words(text, formula):
    assert to_text(atom(text)) == formula
