import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from logictrack_vllm.logic.formula import FormulaError
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.translation.admission import checked
from logictrack_vllm.reading.translation.asking import read
from logictrack_vllm.reading.translation.glossary import Glossary
from logictrack_vllm.reading.translation.grammar import grammar
from logictrack_vllm.reading.translation.prompt import prompt
from logictrack_vllm.reading.translation.words import split

SEEDED = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
AWKWARD = (
    "Mara Zoë's Dr. X x True exists forall xor and or not no the a every some if only unless then "
    "it they is are can has who with over 18 -2.5 $5,000 3D non- pilots rains both , ( ? 日本 ²"
)
SENTENCES = st.lists(st.sampled_from(AWKWARD.split()), max_size=9).map(" ".join)


def allows(sentence, reply):
    return bool(re.fullmatch(grammar(split(sentence)), reply))


@settings(SEEDED, max_examples=150)
@given(SENTENCES, st.data())
def test_whatever_the_grammar_allows_parses_and_gets_a_verdict(sentence, data):
    if (pattern := grammar(split(sentence))) is None:
        return
    reply = data.draw(st.from_regex(pattern, fullmatch=True))
    parse(reply)
    try:
        checked(read(reply), sentence, Glossary())
    except FormulaError as refusal:
        assert str(refusal)


@settings(SEEDED, max_examples=200)
@given(st.text(max_size=30))
def test_any_text_has_a_valid_grammar_or_none(text):
    re.compile(grammar(split(text)) or "")


@pytest.mark.parametrize(
    "sentence",
    ["A if and only if", "only if", "unless", "Only", "except", "A if", "B if", "If a", "neither"],
)
def test_each_example_in_the_prompt_passes_its_own_grammar_and_guards(sentence):
    _, *turns, _ = (message["content"] for message in prompt(sentence, Glossary(), []))
    for text, formula in zip(turns[::2], turns[1::2], strict=True):
        assert allows(text, formula)
        assert checked(read(formula), text, Glossary()) == parse(formula)


@pytest.mark.parametrize(
    ("sentence", "reply"),
    [
        ("Charlie is a pilot.", "pilot(charles)"),
        ("Mara is a pilot.", "not pilot(mara)"),
        ("Mara is not a pilot.", "pilot(mara)"),
        ("Tom manages Ann.", "manages(ann, tom)"),
        ("Every pilot is brave.", "exists x. pilot(x) and brave(x)"),
        ("Adults can vote.", "adult(x) -> can_vote(x)"),
        ("Anyone over 18 may vote.", "forall x. age(x) >= 18 -> may_vote(x)"),
    ],
)
def test_the_grammar_rules_out_common_slips(sentence, reply):
    assert not allows(sentence, reply)
