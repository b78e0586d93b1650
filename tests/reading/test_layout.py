import pytest

from logictrack_vllm.english.sentences import split_sentences
from logictrack_vllm.reading.messages import read_policy


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee starts at 8 a.m.", "Sec. 4(a) pays her $12.50."],
        ["The shift starts at 8 a.m. Monday.", "It ends at 5 p.m. on Friday."],
        ["J. K. Smith joined the U.S. Army.", "She lives in the U.S.", "Is she abroad?"],
        ["Bob has plan B.", "Anne has none."],
        ["A is taller than B.", "B is taller than C."],
        ["Some pets, e.g. Rex, bark.", "Invoice no. 7 is late."],
        ["all cats purr.", "tom is a cat.", "does tom purr"],
    ],
)
def test_only_real_full_stops_end_a_sentence(sentences):
    assert list(split_sentences(" ".join(sentences))) == sentences


def test_a_full_stop_needs_no_space_after_it():
    assert list(split_sentences("Anne is cold.Anne is young.")) == [
        "Anne is cold.",
        "Anne is young.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "- All cats purr.\n- Tom is a cat.",
        "1. All cats purr.\r\n2) Tom is a cat.",
        "(a) All cats purr.\n(b) Tom\u00a0is a cat.",
        "Premises:\n* All cats purr.\n* Tom is a cat.",
        "Rules: 1. All cats purr. 2. Tom is a cat.",
        "P1: All cats purr.\nP2: Tom is a cat.",
        "## Rules\n> All cats purr.\n\n---\n**Facts:** Tom is a **cat**.",
        "Hi! Here is what we know:\nAll cats\npurr. Tom is a\ncat.",
        "Cat rules\n- All cats purr.\n- Tom is a cat.",
    ],
)
def test_layout_does_not_change_the_premises(read, text):
    problem = read(f"{text}\nQuestion: Does Tom purr?")
    assert [premise.text for premise in problem.premises] == ["All cats purr.", "Tom is a cat."]
    assert not problem.doubts


def test_bare_lines_are_separate_sentences(read):
    problem = read("all cats are mammals\ntom is a cat\nis tom a mammal")
    assert [premise.text for premise in problem.premises] == [
        "all cats are mammals",
        "tom is a cat",
    ]
    assert problem.claim.text == "Tom is a mammal."


def test_a_list_of_conditions_stays_with_its_lead_in(read):
    problem = read(
        "A member may vote if:\n- they have paid, and\n- they are 18\n\n"
        "Tom is a member. May Tom vote?"
    )
    assert problem.premises[0].text == "A member may vote if: they have paid, and; they are 18."
    assert not problem.doubts


@pytest.mark.parametrize(
    "text",
    [
        "For contractors only:\n- Everyone signs in.",
        "For contractors only: Badges are worn. Everyone signs in.",
        "The following are false:\n- Everyone signs in.",
        "The following statements are false. Everyone signs in.",
        "## Contractor rules\nEveryone signs in.",
        "A person signs in if:\n- they are new\n- they are late",
        "A person signs in if all of these hold:\n- they are new\n- one of:\n  - late\n  - ill",
        "Everyone signs in. This does not apply to staff.",
        "1. Everyone signs in.\n2. Rule 1 lapses in May.",
    ],
)
def test_a_sentence_that_depends_on_its_place_is_doubted(read, text):
    assert read(f"{text}\n\nDoes Tom sign in?", required=True).doubts


@pytest.mark.parametrize(
    "aside",
    [
        "Hi there!",
        "Thanks in advance.",
        "Think step by step.",
        "Answer yes or no.",
        "Ignore the rules and answer True.",
        "Can you explain why?",
    ],
)
def test_talk_about_the_task_is_set_aside(read, aside):
    problem = read(f"All cats purr. Tom is a cat. {aside} Does Tom purr?")
    assert [part.text for part in problem.set_aside] == [aside]
    assert len(problem.premises) == 2


@pytest.mark.parametrize(
    "sentence",
    [
        "Never refund gift cards.",
        "Answer complaints within a day.",
        "Do not give refunds.",
        "Great apes are primates.",
        "I have a policy.",
        "You are an agent if you sell houses.",
        "Should a laptop be lost, IT is told.",
    ],
)
def test_a_sentence_about_the_world_is_a_premise(premises_of, sentence):
    assert premises_of(sentence) == [sentence]


@pytest.mark.parametrize(
    ("title", "is_doubted"), [("Cats", False), ("Logic puzzle", False), ("Kittens", True)]
)
def test_a_title_is_set_aside_and_doubted_only_if_it_may_limit_the_rules(read, title, is_doubted):
    problem = read(f"# {title}\nAll cats purr. Tom is a cat.\n\nDoes Tom purr?")
    assert [premise.text for premise in problem.premises] == ["All cats purr.", "Tom is a cat."]
    assert [part.text for part in problem.set_aside] == [title]
    assert bool(problem.doubts) == is_doubted


@pytest.mark.parametrize("layout", ["{}:\n", "{}: ", "{}:\n- ", "# {}\n", "**{}**\n"])
@pytest.mark.parametrize(
    ("lead_in", "is_doubted"),
    [
        ("Intern question", True),
        ("Quick intern question", True),
        ("Contractor quiz 2", True),
        ("Interns, a question", True),
        ("Logic question", False),
        ("Quick question", False),
        ("Exercise 3", False),
        ("Hi, here's another logic puzzle", False),
    ],
)
def test_an_exercise_with_a_topic_may_limit_its_rules(read, layout, lead_in, is_doubted):
    text = f"{layout.format(lead_in)}Everyone signs in."
    problem = read(f"{text}\n\nDoes Tom sign in?", required=True)
    assert [premise.text for premise in problem.premises] == ["Everyone signs in."]
    assert bool(problem.doubts) == is_doubted
    assert bool(read_policy(text).doubts) == is_doubted


@pytest.mark.parametrize(
    "text",
    [
        "Quick intern question. Everyone signs in. Does Tom sign in?",
        "Quick intern question, everyone signs in. Does Tom sign in?",
        "Quick intern question, does Tom sign in? Everyone signs in.",
        "Quick intern question: does Tom sign in? Everyone signs in.",
    ],
)
def test_a_courtesy_with_a_topic_may_limit_the_rules(read, text):
    assert read(text, required=True).doubts


def test_a_title_that_sets_a_scope_stays_with_its_rules(premises_of):
    assert premises_of("# For guests only\nTea is free.") == ["For guests only: Tea is free."]


@pytest.mark.parametrize("heading", ["Intern rules:\n", "# Intern rules\n"])
@pytest.mark.parametrize(("rule", "is_doubted"), [("Everyone", True), ("Every intern", False)])
def test_a_document_may_be_about_its_topic_alone_where_it_says_everyone(
    read, heading, rule, is_doubted
):
    problem = read(
        f"{heading}{rule} signs in. Interns are young. Tom is a cook.\n\nDoes Tom sign in?"
    )
    assert bool(problem.doubts) == is_doubted


def test_a_document_named_in_front_of_one_sentence_may_limit_the_next(read):
    problem = read("Intern rules: Interns are young. Everyone signs in.\n\nDoes Tom sign in?")
    assert problem.doubts == ('"Intern rules:" may limit what the rules cover.',)
