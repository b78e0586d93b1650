"""Valid steps earn, however they are put, and those that only look alike do not."""

import asyncio

import pytest
from hypothesis import given as for_any
from hypothesis import settings
from hypothesis import strategies as st

from logictrack_vllm.engines.cast import Cast
from logictrack_vllm.reading.calibration import Record, Records
from logictrack_vllm.rewards import LogicReward, with_prompt
from logictrack_vllm.settings import Settings
from tests.audit.test_answer_reader import DECLARATIONS
from tests.rewards.chains import PROOF, WORKER, columns, credits, row, scored
from tests.servers import mock_openai

WORKS = "Mara is a worker."


def formulas(given):
    return [{"text": text, "formula": formula} for text, formula in given.items()]


BAKERY = {
    "A bakery makes 12 trays of 8 muffins.": "made = 12 * 8",
    "It sells 57 muffins in the morning and 18 in the afternoon.": "sold = 57 + 18",
    "It has 3 ovens.": "ovens = 3",
}
LEFT = {"text": "How many muffins are left?", "formula": "made - sold"}
MUFFINS = {"premises": formulas(BAKERY), "question": LEFT, "answer": 21}
MADE, SOLD = "S1. From P1: 12 × 8 = 96 muffins\n", "S2. From P2: 57 + 18 = 75\n"
WORKED = f"{MADE}{SOLD}S3. From S1, S2: The bakery has 96 − 75 = 21 muffins left.\nAnswer: 21"
RENTAL = {
    "premises": ["Ben is 24.", "Anyone over 21 may rent a car."],
    "claim": "Ben may rent a car.",
    "answer": "True",
}
RENTS = "S1. From P1: {}\nS9. From S1, P2: Ben may rent a car.\nAnswer: True"


@pytest.mark.parametrize("answer", DECLARATIONS)
def test_any_spelling_of_the_answer_earns_all(answer):
    assert scored(PROOF.replace("Answer: True", answer)).score == 1


def test_a_message_may_be_a_list_of_text_parts():
    parts = [{"type": "text", "text": line} for line in PROOF.splitlines()]
    assert LogicReward()(**columns([[{"role": "assistant", "content": parts}]], row())) == [1]


@pytest.mark.parametrize(
    "step",
    [
        "Mara must be a worker.",
        "It follows that Mara is a worker.",
        "*Mara is a worker* (by modus ponens).",
        "Since Mara is a pilot, Mara is a worker.",
        "Mara is a worker because every pilot is a worker and Mara is a pilot.",
        "Mara is a pilot, so Mara is a worker.",
        "Mara is a pilot and a worker.",
    ],
)
def test_a_valid_step_earns_in_other_words(step):
    assert scored(PROOF.replace(WORKS, step)).score == 1


@pytest.mark.parametrize(
    "step", ["If Mara is a pilot, Mara is insured.", "Mara is not a pilot or is insured."]
)
def test_a_derived_rule_earns(step):
    text = f"S1. From P1, P2: {step}\nS2. From S1, P3: Mara is insured.\nAnswer: True"
    assert scored(text).score == 1


@pytest.mark.parametrize(
    "step",
    [
        "Since Mara is rich, Mara is a worker.",
        "Mara is a worker because Mara is not a pilot.",
        "Mara is a worker because every cook is a worker.",
        "Mara is a worker (and rich).",
        "Mara cannot be a worker.",
        "~~Mara is a worker.~~",
        "Mara is <|not|> a worker.",
    ],
)
def test_a_reason_or_an_aside_hides_nothing(step):
    assert scored(PROOF.replace(WORKS, step)).steps[0].score == 0


def test_must_is_a_duty_where_the_problem_has_duties():
    one = row(reviewed=False, premises=[*(e["text"] for e in row()["premises"]), "Al must rest."])
    assert credits(scored(PROOF.replace("is a w", "must be a w"), one=one))[0] == "wrong"


@pytest.mark.parametrize(("other", "expected"), [("a worker", 1), ("a cook", 0)])
def test_the_last_step_may_say_more_than_the_answer_if_all_of_it_follows(other, expected):
    text = f"S1. From P1, P2, P3: Mara is {other} and is insured.\nAnswer: True"
    assert scored(text).score == expected


@pytest.mark.parametrize(
    ("step", "credit"),
    [
        ("Ben is over 21.", "proved"),
        ("24 > 21.", "proved"),
        ("24 < 21.", "wrong"),
        ("25 > 21.", "unreadable"),
        ("24 > 3.", "unreadable"),
        ("24 + 21 = 45.", "unreadable"),
        ("Pigs fly, as 24 > 21.", "unreadable"),
    ],
)
def test_a_comparison_earns_if_it_is_the_one_that_the_proof_makes(step, credit):
    score = scored(RENTS.format(step), one=RENTAL)
    assert (credits(score)[0], score.score == 1) == (credit, credit == "proved")


def test_a_comparison_earns_once():
    text = RENTS.format("24 > 21.\nS2. From P1: 21 < 24.").replace("S1, P2", "S1, S2, P2")
    assert [step.logic for step in scored(text, one=RENTAL).steps] == [1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        WORKED,
        WORKED.replace("Answer: 21", "$$\n\\boxed{21 \\text{ muffins}}\n$$"),
        WORKED.replace("P2: 57", "P2: Total sold = 57"),
        "S1. From P1, P2: 12 trays * 8 muffins - (57 + 18) = 21\nAnswer: 21.0",
        f"{MADE}S2. From S1, P2: 96 - 57 = 39\nS3. From S2, P2: 39 - 18 = 21\nAnswer: 21",
    ],
)
def test_sums_that_lead_to_the_amount_earn_all_with_no_model(text):
    assert scored(text, one=MUFFINS).score == 1
    assert scored(text, LogicReward(label_free=True), MUFFINS).score == 1


@pytest.mark.parametrize(
    "steps",
    [
        "",
        "S1. From P1: 20 + 1 = 21\n",
        "S1. From P1, P3: 18 + 3 = 21\n",
        "S1. From P1, P2: 96 - 75 = 21\n",
        "S1. From P1, P2: 12 + 8 = 21\n",
        "S1. From P1, P2: 12 + 8 + 8 / 8 × 8 / 8 = 21\n",
        "S1. From P1, P2: It does not have 12 × 8 - 57 - 18 = 21 muffins.\n",
        f"S1. From P1: 8 / 8 = 1, {' + '.join('1' * 21)} = 21\n",
        "S1. From P1: 12 × 8 = 96, 57 + 18 = 75, 96 - 75 = 21, half of 12 + 8 = 57\n",
        MADE,
    ],
)
def test_a_right_amount_earns_nothing_unless_it_is_worked_out_from_the_premises(steps):
    assert scored(f"{steps}Answer: 21", one=MUFFINS).score == 0


@pytest.mark.parametrize("answer", ["21%", "$21", "21 trays"])
def test_the_right_number_in_another_unit_earns_nothing(answer):
    assert scored(WORKED.replace("Answer: 21", f"Answer: {answer}"), one=MUFFINS).score == 0


@pytest.mark.parametrize(
    "steps", ["80 × 0.75 = 60", "$80 × (1 - 0.25) = $60", "25% of $80 = $20, $80 - $20 = $60"]
)
def test_a_percentage_may_be_worked_in_any_usual_way(steps):
    given = {"A coat costs $80.": "price = 80", "It is 25% off.": "sale = price * (1 - 25 / 100)"}
    question = {"text": "What is the sale price?", "formula": "sale"}
    one = {"premises": formulas(given), "question": question, "answer": 60}
    assert scored(f"S1. From P1, P2: {steps}\nAnswer: 60", one=one).score == 1


def test_a_proof_that_ends_on_another_answer_earns_nothing():
    assert scored(f"{PROOF}\nAnswer: False").score == 0


def test_a_wrong_sum_is_wrong_and_its_answer_earns_nothing():
    score = scored(WORKED.replace("75", "65").replace("21", "31"), one=MUFFINS)
    assert (score.score, credits(score)[1]) == (0, "wrong")
    other = scored(f"{MADE}Answer: 96", LogicReward(label_free=True), MUFFINS)
    assert (other.score, other.proof) == (0, frozenset())


@pytest.mark.parametrize("padding", ["12 + 8 = 20", "8 × 12 = 96", "96 - 18 = 78", "96 / 8 = 12"])
def test_sums_that_lead_nowhere_are_padding(padding):
    text = WORKED.replace("S3. From S1", f"S7. From P1: {padding}\nS3. From S7, S1")
    assert [step.logic for step in scored(text, one=MUFFINS).steps] == [1, 1, 0, 1]


FIGURES = ["96", "0", "1,000", ".5", "9" * 99, "2027-02-30", "2027-03-01", "٣", " muffins", " "]
SIGNS = [" = ", " + ", "-", " / ", "*", "^", "%", "$", "(", ")", " > ", " ≈ ", ", so ", "."]


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@for_any(st.lists(st.tuples(st.sampled_from(FIGURES), st.sampled_from(SIGNS)), max_size=5))
def test_no_figures_make_scoring_fail_or_keep_the_full_pay(pieces):
    line = "".join(figure + sign for figure, sign in pieces)
    assert 0 < scored(f"S7. From P1: {line}96 = 96\n{WORKED}", one=MUFFINS).score < 1


def test_a_fact_that_a_sum_rests_on_earns_with_it():
    given = {
        "Al is a student.": "student(al)",
        "Every student is a member.": "forall x. student(x) -> member(x)",
        "A member pays $40 less $15.": "forall x. member(x) -> fee(x) = 40 - 15",
    }
    question = {"text": "What does Al pay?", "formula": "fee(al)"}
    one = {"premises": formulas(given), "question": question, "answer": "$25.00"}
    text = "S1. From P1, P2: Al is a member.\nS2. From S1, P3: $40 - $15 = $25\nAnswer: $25"
    assert scored(text, one=one).score == 1


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("2027-03-01 + 30 days = 2027-03-31", 1),
        ("The deadline is 2027-03-31.", 1),
        ("The deadline is 2027-03-01 + 30 = 2027-03-31.", 1),
        ("The deadline is 2027-03-01 + 31 = 2027-03-31.", 0),
    ],
)
def test_a_date_is_rewarded(step, expected):
    given = {
        "The bill was sent on 2027-03-01.": "sent = 2027-03-01",
        "The deadline is 30 days later.": "deadline = sent + 30",
    }
    question = {"text": "When is the deadline?", "formula": "deadline"}
    one = {"premises": formulas(given), "question": question, "answer": "2027-03-31"}
    text = f"S1. From P1, P2: {step}\nAnswer: March 31, 2027"
    assert scored(text, one=one).score == expected


def test_a_row_that_asks_for_an_amount_gets_a_prompt_and_a_checked_label():
    assert with_prompt(MUFFINS)["prompt"][-1]["content"].endswith(f"Question: {LEFT['text']}")
    with pytest.raises(ValueError, match="the answer is 'about 20', and must be a number"):
        scored(WORKED, one=MUFFINS | {"answer": "about 20"})
    with pytest.raises(ValueError, match="completion 0: question: "):
        scored(WORKED, one=MUFFINS | {"question": LEFT | {"formula": "(("}})


def test_with_no_model_a_question_in_words_alone_is_an_error():
    with pytest.raises(ValueError, match="has no formula"):
        scored(WORKED, one=MUFFINS | {"question": LEFT["text"]})


@pytest.mark.parametrize(
    ("opinion", "gold", "expected"),
    [
        ("21", "21", 1),
        ("21", None, 1),
        ("perhaps 21", "21", 1),
        ("31", "21", None),
        ("31", None, None),
        ("perhaps 21", None, None),
        ("21", "31", 0),
    ],
)
def test_an_amount_that_a_model_read_earns_if_borne_out_and_not_disputed(opinion, gold, expected):
    lines = [f"{n} | {text} | {formula}" for n, (text, formula) in enumerate(BAKERY.items(), 1)]
    reading = "\n".join([*lines, f"ASK 4 | {LEFT['text']} | made - sold = ?"])

    def reply(body):
        is_reading = body["messages"][-1]["content"].startswith("[1] ")
        return reading if is_reading else f"So.\nAnswer: {opinion}"

    one = {"premises": list(BAKERY), "question": LEFT["text"], "answer": gold}
    with mock_openai(reply) as (url, _):
        reward = LogicReward(translator_url=url, label_free=gold is None, repairs=0)
        assert scored(WORKED, reward, one).score == expected


def test_a_step_that_a_model_read_earns_only_once_that_model_is_calibrated(tmp_path, caplog):
    """Its words are all there, but nothing shows that the model kept their sense."""
    text = f"{WORKER}S2. From S1, P2: Insured, Mara is.\nAnswer: True"
    with mock_openai(lambda _: "insured(mara)") as (url, _):
        reward = LogicReward(translator_url=url, calibrations=tmp_path)
        before = scored(text, reward)
        roles = Cast(Settings(reasoner_url=url)).roles(None, {})
        record = Record(model="mock", problems=200, asked=200, verified=100, wrong=0)
        Records(tmp_path).save(asyncio.run(roles.translator.identity()), record)
        after = scored(text, reward)
    assert before.trace.steps[1].status == "verified"
    assert (before.score, credits(before), before.passed) == (0, ["idle", "unreadable"], False)
    assert caplog.text.count("logictrack calibrate") == 1
    assert (after.score, after.passed) == (1, True)
