import pytest


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("Mara is a pilot. All pilots fly. She’s tall.", "Mara is tall."),
        ("Mara lives in Paris. Her licence is valid.", "Mara's licence is valid."),
        ("Site engineers have keys. Yusuf is a developer. He is new.", "Yusuf is new."),
        ("People who run are fit. Graham runs. He is new.", "Graham is new."),
        ("The green jacket is a sale item. It is new.", "The green jacket is new."),
        ("Tom's order is late. It is small.", "Tom's order is small."),
        ("Mr. Okafor is ill. He lost his pass.", "Mr. Okafor lost his pass."),
        ("Tom is ill. He rests. If Jo sings, then she hums.", "If Jo sings, then Jo hums."),
        (
            "Jo is ill. She rests. Al is ill. It rains. If Jo eats, she hums.",
            "If Jo eats, Jo hums.",
        ),
        ("It rains. If Dr. Wu sings, she dances.", "If Dr. Wu sings, Dr. Wu dances."),
        ("It rains. If Thomas also sings, he hums.", "If Thomas also sings, Thomas hums."),
        (
            "If Jo is either a nurse or a doctor, she helps.",
            "If Jo is either a nurse or a doctor, Jo helps.",
        ),
        ("If Rex barks, then it is a dog.", "If Rex barks, then Rex is a dog."),
        ("If Rex chases cats, it wags its tail.", "If Rex chases cats, Rex wags its tail."),
        ("Ivy is green. If Ivy gets light, it is green.", "If Ivy gets light, Ivy is green."),
        ("Jo sings and her dogs bark.", "Jo sings and Jo's dogs bark."),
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
    "text",
    [
        "Tom is ill. If Mara cooks, then he eats.",
        "Tom is ill. It rains. If Mara cooks, he eats.",
        "Tom is ill. Mara is a cook. If Mara cooks, then he eats.",
        "Tom is ill. Mara is a cook. Mara cooks and he eats.",
        "Tom is ill. Either Mara rests or he eats.",
        "The baby is ill. If Mara cooks, then he eats.",
        "Mara eats. Tom is ill. If Mara cooks, he eats.",
        "Tom is ill. If Mara sings, then he hums. If Mara cooks, then he eats.",
        "Tom is ill. He rests. Mara is a cook. If Mara cooks, then he eats.",
        "Mara is a cook. She hums. If Mara cooks, he eats.",
        "Mara is a cook. She hums. Ann is ill. If Mara cooks, then she eats.",
    ],
)
def test_a_pronoun_that_could_mean_someone_else_is_replaced_and_doubted(read, text):
    problem = read(f"{text} Is Zed tall?", required=True)
    assert problem.premises[-1].text.endswith("Mara eats.")
    assert "may not mean Mara" in problem.doubts[-1]


@pytest.mark.parametrize(
    "turns",
    [
        ["Tom is ill. If Mara cooks, does he eat?"],
        ["Is Tom ill?", ("assistant", "Yes."), "Mara cooks. Does he eat?"],
    ],
)
def test_a_pronoun_of_the_claim_could_mean_someone_else_too(read, turns):
    problem = read(*turns, required=True)
    assert problem.claim.text == "Mara eats."
    assert "may not mean Mara" in problem.doubts[-1]


def test_an_earlier_question_about_someone_named_later_casts_no_doubt(read):
    first = "Mara is a pilot. She flies. Tom is a cook. Is Tom a pilot?"
    assert not read(first, ("assistant", "Unknown."), "Does Mara fly?", required=True).doubts


@pytest.mark.parametrize(
    "sentence",
    [
        "If someone is cold then they are red.",
        "Whenever a laptop is lost, IT wipes it.",
        "Customers get a refund if they keep their receipt.",
        "Every pilot carries his or her licence.",
        "If it rains, the match is off.",
        "It is not true that Tom flies.",
        "It is a known fact that all cats purr.",
        "It is also true that some cats bite.",
        "It is certain that Tom flies.",
        "It must be the case that Tom flies.",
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
        "If Jo meets Sam, then she is happy.",
        "If Jo has a sister, then she is happy.",
        "If Jo helps someone, then she is happy.",
        "If Jo is a nurse and a doctor calls, then she helps.",
        "Tom is tall. Mara asks if he flies.",
        "Tom is tall. Mara sings and he dances.",
        "If Rex finds a bone, then it is buried.",
        "If Jo drinks milk, it is fresh.",
        "Jo is red. If Jo has a car, it is red.",
        "If Mara resigns, it is a problem.",
        "The laptop is new. If Mara travels, it is encrypted.",
        "The rumour is new. It is a fact that matters.",
        "Mara is his sister.",
        "Tom is a pilot. All pilots fly. Mara likes his car.",
        "Anyone who washes their car is tidy. Tom has a car. Cars rust. Mara washes his car.",
        "The twins are here. Mara takes their coats.",
        "Jo finds coins and studies their age.",
        "Sue is poor. Mara gives her money.",
        "Tom said guests must pay. Ann is late. He is new.",
        "Tom loves Ann. If Ann leaves, then he is sad.",
        "Tom is ill. If Mara cooks, he eats.",
        "If Ann drives, it is dangerous.",
        "Anyone who crashed their car is liable. Tom is a driver. Ann crashed his car.",
    ],
)
def test_an_unclear_pronoun_is_left_and_doubted(read, text):
    problem = read(f"{text} Is Zed tall?", required=True)
    assert problem.premises[-1].typed is None
    assert problem.doubts


@pytest.mark.parametrize(
    "text",
    [
        "Angie shares her expertise.",
        "Bob is tall. Anyone who shares their expertise is kind. Angie shares her expertise.",
        "If Angie sings, she hums. Bob is tall. Angie works hard and shares her expertise.",
        "Bob is tall. Angie does her own repairs.",
        "Bob is tall. Angie admires herself.",
        "Angie shares their expertise.",
        "The teacher shares her notes.",
        "The laptop loses its charge.",
        "Mara and Tom love their jobs.",
    ],
)
def test_a_possessive_of_its_own_clauses_subject_stays(read, text):
    problem = read(f"{text} Is Zed tall?", required=True)
    assert problem.premises[-1].typed is None
    assert not problem.doubts
