from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.english.grammar import NotPlain
from logictrack_vllm.english.readback import to_english
from logictrack_vllm.english.vocabulary import Vocabulary
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.text import to_text

LINES = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()
CASES = [(line[0], *line[2:].partition(" | ")[::2]) for line in LINES if line[:1] not in ("", "#")]
WORDS = sorted({word for _, sentence, _ in CASES for word in sentence.rstrip(".").split()})


def read(sentence, *others, literal=True):
    try:
        return Vocabulary([sentence, *others], literal=literal).read(sentence)
    except NotPlain:
        return None


@pytest.mark.parametrize(("mark", "sentence", "formula"), CASES)
def test_a_sentence_has_its_one_formula_or_none(mark, sentence, formula):
    expected = parse(formula) if formula else None
    assert read(sentence) == expected
    assert read(sentence, literal=False) == (expected if mark == "=" else None)


@pytest.mark.parametrize(
    ("sentence", "other", "formula"),
    [
        ("Mara drinks tea.", "Mara is calm.", "drinks_tea(mara)"),
        ("Mara drinks tea.", "Mara sleeps well.", "drinks_tea(mara)"),
        ("Old dogs bark.", "Rex is an old dog.", "forall x. old_dog(x) -> barks(x)"),
        ("James can vote.", "Ann likes James.", "can_vote(james)"),
        ("Adults can vote.", "Ann is an adult.", "forall x. adult(x) -> can_vote(x)"),
        ("Movies are fun.", "Up is a movie.", "forall x. movie(x) -> fun(x)"),
        ("If Raj is ill, he rests.", "Raj is ill.", "ill(raj) -> rests(raj)"),
        ("If Raj is ill, he rests.", "Tom is a nurse.", None),
    ],
)
def test_the_rest_of_the_text_shows_which_words_are_names(sentence, other, formula):
    assert read(sentence, other) == (formula and parse(formula))


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(
    st.sampled_from(CASES),
    st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["", *WORDS])), max_size=3),
)
def test_any_words_give_a_refusal_or_a_formula_that_can_be_saved_and_shown(case, edits):
    words = case[1].split()
    for at, word in edits:
        words[at : at + 1] = [word]
    with suppress(NotPlain):
        formula = Vocabulary([" ".join(words)], literal=True).read(" ".join(words))
        assert parse(to_text(formula)) == formula
        assert to_english(formula, " ".join(words)).endswith(".")


def test_a_long_sentence_is_refused_at_once():
    with pytest.raises(NotPlain, match="more than 60 words"):
        Vocabulary([], literal=True).read("Tom is red" + " and big" * 30)
