import pytest

from logictrack_benchmarks.generated import words
from logictrack_benchmarks.generated.phrases import atom
from logictrack_vllm.logic.text import to_text


@pytest.mark.parametrize(
    "forms",
    [
        "carry carried carried",
        "pay paid paid",
        "watch watched watched",
        "stop stopped stopped",
        "submit submitted submitted",
        "visit visited visited",
        "drive drove driven",
    ],
)
def test_verbs_are_inflected(forms):
    verb, *rest = forms.split()
    assert [words.past(verb), words.participle(verb)] == rest


def test_the_article_follows_the_sound():
    text = words.sentence("a intern wears a uniform for a hour")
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
