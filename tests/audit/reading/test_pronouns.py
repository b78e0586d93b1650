import pytest


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Mara is a pilot. All pilots fly. She’s tall.", "Mara is tall."),
        ("Mara lives in Paris. Her licence is valid.", "Mara's licence is valid."),
        ("Mr. Okafor is ill. He lost his pass.", "Mr. Okafor lost Mr. Okafor's pass."),
        ("mara is a pilot. she flies.", "Mara flies."),
        ("If Bob is kind then he is happy.", "If Bob is kind then Bob is happy."),
        ("The laptop is new. It is encrypted.", "The laptop is encrypted."),
        ("My laptop is lost. IT wipes it.", "IT wipes my laptop."),
        ("The wine is a gift. It costs $9.", "The wine costs $9."),
        ("Mara and Tom are pilots. They fly.", "Mara and Tom fly."),
    ],
)
def test_a_pronoun_with_one_antecedent_is_replaced(read, text, last):
    problem = read(f"{text} Is Zed tall?", required=True)
    assert problem.premises[-1].text == last
    assert text.replace("’", "'").endswith(problem.premises[-1].typed)
    assert not problem.doubts


@pytest.mark.parametrize(
    "sentence",
    [
        "If someone is cold then they are red.",
        "Whenever a laptop is lost, IT wipes it.",
        "Customers get a refund if they keep their receipt.",
        "Every pilot carries his or her licence.",
        "If it rains, the match is off.",
        "It is not true that Tom flies.",
    ],
)
def test_bound_and_dummy_pronouns_are_left_alone(read, sentence):
    problem = read(f"Mara is a pilot. {sentence} Is Zed tall?", required=True)
    assert problem.premises[-1].text == sentence
    assert not problem.doubts


@pytest.mark.parametrize(
    "text",
    [
        "Tom is a pilot. Mara is a nurse. He is tall.",
        "Mara is a pilot. James can vote. He is tall.",
        "Mara has a daughter. She is five.",
        "Mara is a pilot. She flies. He cooks.",
        "Mara likes her.",
        "Mara is a nurse. If anyone is ill, she helps.",
        "The laptop is in a bag. It is red.",
        "The shop is shut. It is late.",
        "The film is new. Everyone saw it.",
        "They are late.",
    ],
)
def test_an_unclear_pronoun_is_left_and_doubted(read, text):
    problem = read(f"{text} Is Zed tall?", required=True)
    assert problem.premises[-1].typed is None
    assert problem.doubts
