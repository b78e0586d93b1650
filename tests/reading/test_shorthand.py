"""How a trained translator is asked, and how it writes."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading import shorthand

AWKWARD = (
    "Mara Zoë's Dr. X x xs True trues exists forall xor and And ors not Not no the a every some if "
    "it they is are can has who with over 18 -2.5 $5,000 3D non- pilots rains both , ( ? 日本 ²"
)
SENTENCES = st.lists(st.sampled_from(AWKWARD.split()), max_size=9).map(" ".join)


@pytest.mark.parametrize(
    ("sentence", "task", "formula", "reply"),
    [
        (
            "The bald eagle doesn't chase Dr. Ruiz.",
            "Bald Eagle does not chase Dr Ruiz",
            "not chase(bald_eagle, dr_ruiz)",
            " ~ chase( Bald Eagle, Dr Ruiz)",
        ),
        (
            "Anyone under eighteen must not drink.",
            "anyone < 18 must not drink",
            "forall x. age(x) < 18 -> must_not_drink(x)",
            " @ x. age( x) < 18 -> must not drink( x)",
        ),
    ],
)
def test_version_1_of_the_shorthand(sentence, task, formula, reply):
    assert [message["content"] for message in shorthand.prompt(sentence)] == ["", task]
    assert shorthand.write(parse(formula)) == reply
    assert shorthand.read(reply) == parse(formula)
    assert re.fullmatch(shorthand.grammar(sentence), reply)


@pytest.mark.parametrize(
    ("sentence", "task"),
    [
        ("None of the pilots fly.", "no pilots fly"),
        ("All of the pilots fly.", "all pilots fly"),
        ("Mrs. Ito flies provided that she is fit.", "Mrs Ito flies if she is fit"),
        ("Ann is calm or shy (but not both).", "Ann is calm or shy but not both"),
        ("Old boats have sails.", "old boats have sails"),
        ("Big, kind people sing.", "big , kind people sing"),
        ("Ann helps people.", "Ann helps people"),
    ],
)
def test_a_prompt_is_spelt_as_version_1_was_trained(sentence, task):
    assert shorthand.prompt(sentence)[-1]["content"] == task


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(SENTENCES | st.text(max_size=20), st.data())
def test_whatever_the_grammar_allows_parses(sentence, data):
    if pattern := shorthand.grammar(sentence):
        short = pattern.replace(")*", "){0,2}").replace(")+", "){1,2}")
        assert shorthand.read(data.draw(st.from_regex(short, fullmatch=True)))


@pytest.mark.parametrize("reply", ["pilot( Charles)", "nurse( Charlie)", "age( Charlie) = 3"])
def test_the_grammar_offers_only_the_sentences_words(reply):
    assert not re.fullmatch(shorthand.grammar("Charlie is a pilot."), reply)


@pytest.mark.parametrize(
    ("sentence", "reply"),
    [
        ("James often sings.", "often sings( James)"),
        ("Adults often vote.", "@ x. adult( x) -> often vote( x)"),
        ("Rex wags its tail.", "wags its tail( Rex)"),
    ],
)
def test_the_grammar_offers_a_first_word_as_a_name_or_a_class_and_keeps_a_possessive(
    sentence, reply
):
    assert re.fullmatch(shorthand.grammar(sentence), reply)
