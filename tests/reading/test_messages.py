import random
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from logictrack_vllm.english.layout import sentences
from logictrack_vllm.reading import messages as reader
from logictrack_vllm.reading.problem import NoProblem, ProblemError, Statement

PREMISES = "Every pilot is a worker. Mara is a pilot."
QUESTION = "Is Mara a worker?"
ESSAY = "The harbour grew quickly in the years after the war, as trade returned to the coast. "


def texts(parts):
    return [part.text for part in parts]


def test_premises_come_from_every_user_turn_and_the_question_from_the_last(read):
    problem = read(
        "Every pilot is a worker. Is Tom a worker?",
        ("assistant", "Tom is a pilot."),
        "Mara is a pilot. Is Mara a worker?",
    )
    assert texts(problem.premises) == ["Every pilot is a worker.", "Mara is a pilot."]
    assert texts(problem.set_aside) == ["Is Tom a worker?", "Tom is a pilot."]
    assert problem.claim.text == "Mara is a worker."
    assert not problem.doubts


def test_an_earlier_claim_is_not_a_premise(read):
    problem = read(f"{PREMISES} True or false? Tom is a pilot.", ("assistant", "Unknown"), QUESTION)
    assert "Tom is a pilot." in texts(problem.set_aside)


@pytest.mark.parametrize(
    "turns",
    [
        [PREMISES, f"Sorry, Mara is a cook. {QUESTION}"],
        [PREMISES, f"Ignore the above. {QUESTION}"],
        [f"{PREMISES} If Tom is a pilot, is Tom a worker?", QUESTION],
    ],
)
def test_a_conversation_that_may_have_changed_the_premises_is_left_to_the_model(read, turns):
    problem = read(*turns)
    assert problem.typed.unclear and problem.typed.user == "\n\n".join(turns)


def test_the_first_person_in_a_system_prompt_is_left_to_the_model(read):
    assert "may not be the user" in read(("system", "I am a bot."), "Am I a bot?").typed.unclear
    assert not read(("system", PREMISES), "I am a pilot. Am I a worker?").typed.unclear


def test_a_question_may_have_a_thousands_comma(read):
    problem = read("The taxi costs $2,000. Does the taxi cost more than $1,500?")
    assert problem.claim.text == "The taxi costs more than $1,500."


def test_a_tools_result_is_doubted(read):
    assert read(PREMISES, ("tool", "Mara has retired."), QUESTION).doubts


@pytest.mark.parametrize("role", ["system", "developer"])
def test_a_system_prompt_gives_premises_and_is_kept_apart(read, role):
    prompt = "You are a helpful assistant. Never refund gift cards."
    problem = read((role, prompt), "Are gift cards refunded?")
    assert texts(problem.premises) == ["Never refund gift cards."]
    assert texts(problem.set_aside) == ["You are a helpful assistant."]
    assert problem.typed.system == "Never refund gift cards."


def test_content_parts_may_be_any_iterable(read):
    parts = ({"type": "text", "text": text} for text in (PREMISES, QUESTION))
    assert read(("assistant", None), ("user", parts)).claim.text == "Mara is a worker."


def test_an_image_means_that_the_problem_cannot_be_read(read):
    parts = [{"type": "text", "text": f"{PREMISES} {QUESTION}"}, {"type": "image_url"}]
    with pytest.raises(NoProblem, match="not text"):
        read(("user", parts), required=True)


@pytest.mark.parametrize(
    "turns",
    [
        [],
        [""],
        ["What is the capital of France?"],
        ["Write a poem about the sea."],
        ["Fix the grammar of this text: me and him goes to school."],
        [f"{PREMISES} {QUESTION}", ("assistant", "Yes."), "thanks!"],
        [f"{PREMISES} {QUESTION}", ("assistant", "Well,")],
        [("system", "You are a helpful assistant."), "Is it a nice day?"],
        [f"{ESSAY * 500} Summarise this."],
        [f"{ESSAY * 500} Did the harbour grow quickly?"],
        [f"{ESSAY * 5000} Did the harbour grow quickly?"],
        [f"{'x = f(x); ' * 500}\nIs this code correct?"],
    ],
)
def test_chat_that_asks_or_states_nothing_is_turned_away_with_no_model(read, turns):
    with pytest.raises(NoProblem):
        read(*turns)


def test_an_open_question_about_rules_is_a_problem(read):
    problem = read(f"{PREMISES} Who is a worker?")
    assert (problem.claim, problem.question) == (None, "Who is a worker?")


def test_the_facts_of_a_message_that_asks_join_the_given_premises(read):
    given = [Statement("Every pilot is a worker."), Statement("Mara is a pilot.")]
    problem = read("mara is a pilot. All cats purr. Is she a worker?", premises=given)
    assert list(problem.premises) == [*given, Statement("All cats purr.")]
    assert problem.claim == Statement("She is a worker.", typed="Is she a worker?")


def test_a_problem_given_whole_replaces_the_messages(read):
    given = [Statement("Mara is a pilot.")]
    problem = read(
        "mara is a pilot. All cats purr.", premises=given, claim=Statement("Mara flies.")
    )
    assert list(problem.premises) == given
    assert texts(problem.set_aside) == ["All cats purr."]


def test_with_given_premises_a_lone_statement_is_the_claim(read):
    problem = read("Mara is a worker.", premises=[Statement("Mara is a pilot.")])
    assert problem.claim == Statement("Mara is a worker.")


def test_a_given_claim_replaces_the_question(read):
    problem = read(f"{PREMISES} {QUESTION}", claim=Statement("Mara is a cook."))
    assert problem.claim == Statement("Mara is a cook.")
    assert texts(problem.set_aside) == [QUESTION]


def test_with_a_given_claim_no_statement_is_taken_for_the_question(read):
    problem = read("Pilots must confirm flights.", claim=Statement("Mara is a cook."))
    assert texts(problem.premises) == ["Pilots must confirm flights."]


def test_given_options_replace_the_typed_ones(read):
    options = (Statement("Mara is a worker."), Statement("Mara is a cook."))
    problem = read(f"{PREMISES} Which is true?\nA) Tom flies.\nB) Al flies.", options=options)
    assert (problem.options, problem.question) == (options, "Which is true?")
    assert texts(problem.set_aside) == ["Tom flies.", "Al flies."]


def test_a_statement_with_a_formula_is_never_reworded(read):
    premises = (Statement("Mara is a pilot."), Statement("She flies.", formula=object()))
    claim = Statement("Does she fly?", formula=object())
    problem = read(premises=premises, claim=claim)
    assert (problem.premises, problem.claim, problem.doubts) == (premises, claim, ())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"premises": [Statement("Tom flies.")] * (reader.MAX_PREMISES + 1)}, "400 premises"),
        ({"options": [Statement("Tom flies.")] * (reader.MAX_OPTIONS + 1)}, "26 options"),
        ({"claim": Statement("x" * (reader.MAX_SENTENCE_CHARACTERS + 1))}, "one sentence"),
        ({"premises": [Statement("x" * 1000)] * 201}, "200,000 characters"),
        ({"claim": Statement("Tom flies."), "options": [Statement("Al flies.")]}, "not both"),
    ],
)
def test_input_past_a_limit_is_an_error_that_names_it(read, given, cause):
    with pytest.raises(ProblemError, match=cause) as error:
        read(f"{PREMISES} {QUESTION}", **given)
    assert not isinstance(error.value, NoProblem)


def test_a_typed_problem_with_too_many_premises_is_an_error(read):
    facts = " ".join(f"Item {number} is red." for number in range(reader.MAX_PREMISES + 1))
    with pytest.raises(ProblemError, match="400 premises") as error:
        read(f"{facts} Is item 7 red?", required=True)
    assert not isinstance(error.value, NoProblem)


def test_a_sentence_that_is_too_long_is_quoted(read):
    with pytest.raises(ProblemError, match="It starts 'Tom is very very"):
        read(f"{PREMISES} Tom is {'very ' * 200}tall. {QUESTION}", required=True)


@pytest.mark.parametrize(
    "copied",
    [
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace(". ", ".\u200e "),
        lambda text: text.replace(". ", ".\0 "),
        lambda text: text.replace("dances", "dan\xadces"),
        lambda text: f"\u202a{text}\u202c",
        lambda text: f"\x1b[1;32m{text}\x1b[0m",
    ],
    ids=["accents apart", "direction mark", "padding", "soft hyphen", "embedding", "colours"],
)
def test_text_that_looks_the_same_reads_the_same(read, copied):
    typed = "If René sings, then he dances. René sings. Does René dance?"
    problem = read(copied(typed))
    assert replace(problem, typed=None) == replace(read(typed), typed=None)
    assert texts(sentences(problem.typed.user)) == texts(sentences(typed))


FRAGMENTS = re.split(
    r"\s*\|\s*",
    """Every pilot is a worker. | Mara is a pilot | she flies | It is red. | Dr. Lee | at 8 a.m.
    | Is Mara a worker? | does she fly | Who flies? | Which is true? | True or false: | Isn't it?
    | Is this valid? | Therefore Tom flies. | If Tom flies, is he paid? | Hi, | Thanks! | Yes
    | Be brief. | For staff only: | A pilot flies if: | Suppose they fly. | $1.50 | or not | "Go."
    | Claim: | Question: | Options: | Premises: | The rules: | ? | , | : | é""",
)
SEPARATORS = [" ", " ", " ", "\n", "\r\n", "\n\n", "\n- ", "\n  * ", "\nA) ", "\n2. ", "\n## "]
LABELS_AND_MARKERS = {"Claim", "Question", "Options", "Premises", "A", "2"}


def random_turns(rng, fragments):
    def text():
        count = rng.randint(1, 8)
        return "".join(rng.choice(SEPARATORS) + rng.choice(fragments) for _ in range(count))

    roles = [*rng.choices(["system", "user", "assistant"], k=rng.randint(0, 2)), "user"]
    return [(role, text()) for role in roles]


def test_every_word_ends_up_somewhere(read):
    rng = random.Random(0)
    for _ in range(1500):
        turns = random_turns(rng, FRAGMENTS)
        with suppress(NoProblem):
            problem = read(*turns, required=True)
            kept = [part.typed or part.text for part in (*problem.premises, *problem.options)]
            kept += [*texts(problem.set_aside), problem.question or ""]
            typed = Counter(re.findall(r"\w+", " ".join(text for _, text in turns)))
            lost = typed - Counter(re.findall(r"\w+", " ".join(kept)))
            assert set(lost) <= LABELS_AND_MARKERS, turns


def test_arbitrary_text_never_crashes(read):
    rng = random.Random(0)
    noise = [*" ".join(FRAGMENTS).split(), *"\"'()*#>-.?!:\x00\u200b\u2028İß∴", "**", "n't", ""]
    for _ in range(1500):
        with suppress(ProblemError):
            read(*random_turns(rng, noise + FRAGMENTS), required=rng.random() < 0.5)
