"""From a publisher's formula to what the translator is taught."""

import pytest

from logictrack_training.translator.alignment import aligned
from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.translation.words import split


@pytest.mark.parametrize(
    ("sentence", "published", "taught"),
    [
        ("Ann has a keen eye for art.", "has_keen_eye(Ann)", "has_keen_eye_for_art(ann)"),
        ("Ann loves the sea.", "love_sea(Ann)", "loves(ann, sea)"),
        ("Ann Lee is a calm person.", "Calm(annlee)", "calm(ann_lee)"),
        (
            "Any horse that trots well wins prizes.",
            "∀x (trots(x) → wins_prizes(x))",
            "forall x. horse(x) and trots_well(x) -> wins_prizes(x)",
        ),
        (
            "All foxes hunt mice.",
            "∀x (Fox(x) → Hunts(x))",
            "forall x. fox(x) -> hunt_mice(x)",
        ),
        (
            "Ann can either sing arias or write songs, but not both.",
            "write_songs(Ann) ⊕ sing_arias(Ann)",
            "can_sing_arias(ann) xor can_write_songs(ann)",
        ),
        ("Ann is either calm or shy.", "calm(Ann) ⊕ shy(Ann)", "calm(ann) or shy(ann)"),
    ],
)
def test_a_published_formula_takes_the_sentences_words(sentence, published, taught):
    assert aligned(split(sentence), parse(published)) == parse(taught)


@pytest.mark.parametrize(
    ("sentence", "published"),
    [
        ("Each building is tall.", "∀x (Building(x) → ¬Tall(x))"),
        ("If Ann is calm and shy, Ann sings.", "calm(Ann) → shy(Ann) ∧ sings(Ann)"),
        ("It is late.", "late"),
    ],
)
def test_a_published_formula_that_the_sentence_does_not_say_is_left_out(sentence, published):
    assert aligned(split(sentence), parse(published)) is None
