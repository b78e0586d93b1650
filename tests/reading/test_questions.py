import pytest

PREMISES = "Every pilot is a worker. The bald eagle is big. Mara is a pilot."


@pytest.mark.parametrize(
    ("question", "claim"),
    [
        ("Does Mara hold a licence?", "Mara holds a licence."),
        ("Does Mara qualify?", "Mara qualifies."),
        ("Does Mara have a pass?", "Mara has a pass."),
        ("Does Mara sing and dance?", "Mara does sing and dance."),
        ("Did Dr. Lee leave?", "Dr. Lee did leave."),
        ("Does the bald eagle chase Mara?", "The bald eagle chases Mara."),
        ("Are all workers pilots?", "All workers are pilots."),
        ("Based on the above, is Mara in the office?", "Mara is in the office."),
        ("does mara fly", "Mara flies."),
    ],
)
def test_a_yes_or_no_question_becomes_a_statement(read, question, claim):
    problem = read(f"{PREMISES} {question}", required=True)
    assert (problem.claim.text, problem.claim.typed) == (claim, question)
    assert problem.question == question
    assert not (problem.doubts or problem.typed.unclear)


@pytest.mark.parametrize(
    "asking",
    [
        "Is it true that Mara is a worker?",
        "True or false: Mara is a worker.",
        "Does it follow that Mara is a worker?",
        "Is the following statement true, false or unknown? Mara is a worker.",
        "True or false? Mara is a worker.\nA) True\nB) False\nC) Unknown",
        "Therefore Mara is a worker. Is this valid?",
        "Claim: Mara is a worker.",
    ],
)
def test_every_way_of_asking_gives_the_same_problem(read, asking):
    problem = read(f"{PREMISES} {asking}")
    assert problem.claim.text == "Mara is a worker."
    assert len(problem.premises) == 3
    assert not problem.options
    assert not (problem.doubts or problem.typed.unclear)


@pytest.mark.parametrize(
    "text",
    [
        "Does Tom purr? All cats purr. Tom is a cat.",
        "All cats purr. Does Tom purr? Tom is a cat.",
        "Does Tom purr?\na) All cats purr.\nb) Tom is a cat.",
    ],
)
def test_the_question_may_come_anywhere(read, text):
    problem = read(text)
    assert [premise.text for premise in problem.premises] == ["All cats purr.", "Tom is a cat."]
    assert problem.claim.text == "Tom purrs."


@pytest.mark.parametrize(
    "question",
    [
        "Is a pilot who flies at night a worker?",
        "Is Mara from accounts eligible?",
        "Does Mara the pilot work?",
        "Does the bald eagle keeper fly?",
        "Is anyone a worker?",
    ],
)
def test_a_question_that_might_be_garbled_is_kept_whole(read, question):
    text = f"{PREMISES} Tom pays the bald eagle keeper. {question}"
    assert read(text, required=True).claim.text == question


@pytest.mark.parametrize(
    "question",
    [
        "Who is a worker?",
        "Is Mara a worker? Is Tom a pilot?",
    ],
)
def test_what_has_no_single_yes_or_no_is_an_open_question(read, question):
    problem = read(f"{PREMISES} {question}", required=True)
    assert (problem.claim, problem.question) == (None, question)


@pytest.mark.parametrize(
    "asking",
    [
        "Isn't Mara a worker?",
        "Can Mara fly, or not?",
        "Is Mara a worker or a cook?",
        "Is Mara a worker, and does she fly?",
        "Can you tell me whether Mara is a worker?",
        "Tell me whether Mara is a worker.",
        "Mara is a worker, isn’t she?",
        "So Mara is a worker, right?",
        "Based only on the rules above, is Mara a worker? (yes or no)",
        "If Tom is a pilot, is he a worker?",
        "Can we conclude anything about Mara?",
        "Is Mara not a worker?",
        "Is Tom a worker if Tom flies?",
        "If not, is Mara a worker?",
        "Without the rules, is Mara a worker?",
        "Tom is a pilot, so Tom is a worker, right?",
        "Could Tom be a pilot?",
        "Claim: Mara is a worker. Mara is paid.",
    ],
)
def test_a_question_with_a_second_reading_is_left_to_the_model(read, asking):
    assert read(f"{PREMISES} {asking}", required=True).typed.unclear


@pytest.mark.parametrize(
    "asking",
    [
        "Which is true?\nA) Mara is a worker.\nB) Tom is a worker.",
        "Which of the following follows? (a) Mara is a worker. (b) Tom is a worker.",
    ],
)
def test_options_become_statements(read, asking):
    problem = read(f"{PREMISES}\n{asking}")
    assert [option.text for option in problem.options] == ["Mara is a worker.", "Tom is a worker."]
    assert len(problem.premises) == 3
    assert not (problem.doubts or problem.typed.unclear)


@pytest.mark.parametrize(
    "asking",
    [
        "Which is false?\nA) Mara is a worker.\nB) Tom is a worker.",
        "Who is a worker?\nA) Mara\nB) None of the above",
    ],
)
def test_a_choice_that_is_not_about_what_follows_is_left_to_the_model(read, asking):
    assert read(f"{PREMISES}\n{asking}", required=True).typed.unclear
