import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from logictrack_vllm.audit.answer_reader import AnswerReader, amount_in, reply_text

CLAIM = AnswerReader(claim=True)
CHOICE = AnswerReader(options={"A": "Al is red.", "B": "Bo is red.", "C": "Cy is red."})
AMOUNT = AnswerReader(quantity=True, units="how many muffins are left, or not?")
OPEN = AnswerReader()


def value(answer):
    return answer and answer.value


@pytest.mark.parametrize(
    ("reader", "text", "expected"),
    [
        (CLAIM, "yes.", "True"),
        (CLAIM, "A) True", "True"),
        (CLAIM, '"No"', "False"),
        (CLAIM, "Yes (True)", "True"),
        (CLAIM, "It cannot be determined from the information given.", "Unknown"),
        (CLAIM, "No way to tell", "Unknown"),
        (CLAIM, "Uncertain (cannot be determined)", "Unknown"),
        (CHOICE, "(B)", "B"),
        (CHOICE, "option c", "C"),
        (CHOICE, "B) Bo is red", "B"),
        (CHOICE, "Bo is red.", "B"),
        (AMOUNT, "$1,250.00", "1250"),
        (AMOUNT, r"\$1{,}250.50", "1250.5"),
        (AMOUNT, "-$5", "-5"),
        (AMOUNT, "−.5", "-0.5"),
        (AMOUNT, "3/4", "0.75"),
        (AMOUNT, r"-\dfrac{1}{3}", "-1/3"),
        (AMOUNT, r"2\frac12", "2.5"),
        (AMOUNT, r"15\%", "15"),
        (AMOUNT, r"31 \text{ muffins}", "31"),
        (AMOUNT, "x = 31 days", "31"),
        (AMOUNT, "$2.5 million", "2500000"),
        (AMOUNT, "2027-03-31", "2027-03-31"),
        (AMOUNT, "March 31st, 2027", "2027-03-31"),
        (AMOUNT, "1st of August 2027", "2027-08-01"),
        (AMOUNT, "unknown", "Unknown"),
        (AnswerReader(claim=True, aliases={"c": "Unknown"}), "(C)", "Unknown"),
    ],
)
def test_a_value_has_many_spellings(reader, text, expected):
    assert value(reader.value(text)) == value(reader.leading(text)) == expected
    assert value(reader.bare(f"Answer: {text}")) == expected


@pytest.mark.parametrize(
    ("reader", "texts"),
    [
        (CLAIM, ["Yes no", "not true", "No idea", "True?", "~~True~~", "Yes ❌", "(C)", "31"]),
        (CLAIM, [r"\neg\text{True}", "True/False", "True or False", ""]),
        (CHOICE, ["D", "A or B", "A bear", "True"]),
        (
            AMOUNT,
            ["135 or more", "at least 3", "31 not", "25, or 26", "3*4", "2^{3}", "1/0", "No"],
        ),
        (AMOUNT, [r"\sqrt{4}", "≈ 3", "0,500", "15 March", "03/04/2027", "2027-02-30", "5k"]),
    ],
)
def test_what_is_hedged_or_ambiguous_is_no_value(reader, texts):
    assert [text for text in texts if reader.value(text) or reader.leading(text)] == []


DECLARATIONS = [
    r"\boxed{\text{True}}",
    r"Answer: $\boxed{\textbf{True}}$",
    r"Answer: \boxed{True}",
    r"**Final Answer:** \(\boxed{\mathrm{\text{Yes}}}\).",
    "<answer>\nTrue\n</answer>",
    "Therefore, the answer is True.",
    "So the correct option is: A) True",
    "Answer:\nTrue",
    "### Final Answer\n\n**True**",
    "Answer: True<|im_end|>",
    "Answer: True</s>\n<|endoftext|>",
    "\\[\n\\boxed{True}\n\\]",
    "The final answer is:\n$$\n\\boxed{\\text{True}}\n$$",
    "**Answer: Yes** ✅",
    "- __Answer__: `true`",
    "ANSWER:\tTrue",
]


@pytest.mark.parametrize("text", DECLARATIONS)
def test_a_declaration_is_bare_and_is_found_whole(text):
    assert value(CLAIM.bare(text)) == "True"
    reply = f"<think>\nAnswer: False\n</think>\nMara is insured.\n{text}"
    found = CLAIM.final(reply)
    assert (found.answer.value, reply[slice(*found.span)], found.is_bare) == ("True", text, True)


@pytest.mark.parametrize("text", DECLARATIONS)
def test_the_answer_to_an_open_question_can_be_read_once_its_kind_is_known(text):
    answer = OPEN.final(text).answer
    assert (answer.value, value(CLAIM.value(answer.text))) == (None, "True")


@pytest.mark.parametrize(
    ("reader", "text", "expected"),
    [
        (CLAIM, "**Final answer: Yes**, Theo is a manager.", "True"),
        (CLAIM, "Answer: Yes, unless she left", "True"),
        (CLAIM, "Answer: No because she left", "False"),
        (CLAIM, r"Pigs fly, so \boxed{True}", "True"),
        (CHOICE, "The answer is (B) Al is red", "B"),
        (AMOUNT, r"\boxed{135} or more", "135"),
        (AMOUNT, "Answer: By 2027-04-01.", "2027-04-01"),
        (AMOUNT, "Answer: 31 pigs fly", "31"),
    ],
)
def test_any_further_word_makes_an_answer_not_bare(reader, text, expected):
    found = reader.final(text)
    assert (reader.bare(text), found.answer.value, found.is_bare) == (None, expected, False)


def test_under_an_open_question_only_a_declaration_or_a_value_is_an_answer():
    assert OPEN.bare("Answer: the butler").text == "the butler"
    assert OPEN.bare(r"$$\boxed{31}$$").text == OPEN.bare("31").text == "31"
    others = ["Mara is rich.", "Conclusion: Mara is rich.", "Answer the question first."]
    assert not any(map(OPEN.bare, [*others, r"Pigs fly, so \boxed{31}"]))


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (r"\boxed{A} or rather \boxed{ B }", "B"),
        ("The answer is A. <answer>\nC\n</answer>", "C"),
        ("Bo is red. So the answer is (B).", "B"),
        ("Answer: B\nA) Al is red.\nB) Bo is red.\nC) Cy is red.", "B"),
        ("\\boxed{B}\nThe answer is correct.", "B"),
        ("Answer: B\nAnswer: none of them", None),
        ("Perhaps the answer is A\nbut\nthen\nagain", None),
        (r"\boxed{}", None),
        ("Nobody answered.", None),
    ],
)
def test_the_last_declaration_is_the_final_answer(reply, expected):
    found = CHOICE.final(reply)
    assert (found and found.answer.value) == expected


def test_a_reply_may_be_messages_or_parts():
    parts = [{"type": "reasoning", "text": "Hm."}, {"type": "text", "text": "So."}, "Answer: No"]
    assert reply_text([{"role": "assistant", "content": parts}]) == "So.\nAnswer: No"
    assert reply_text([{"role": "assistant"}]) == reply_text([]) == reply_text(None) == ""


PIECES = ["Answer:", "answer is ", "\\boxed{", "}", "<answer>", "\n", " ", "1", "/", "*", "$", "-"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_no_text_makes_reading_fail(text):
    for reader in (CLAIM, CHOICE, AMOUNT, OPEN):
        if found := reader.final(text):
            assert 0 <= found.span.start < found.span.end <= len(text)


@pytest.mark.parametrize("piece", [*PIECES, "a, ", "( ", "so "])
def test_a_long_repetition_is_read_quickly(piece):
    began = time.process_time()
    for size in (9_000, 50_000):
        AMOUNT.final("Answer: " + piece * (size // len(piece)) + "x")
    assert time.process_time() - began < 3


@pytest.mark.parametrize("said", ["- 21", "–5", "5²", "5π", "√25"])
def test_a_sign_or_a_power_is_not_dropped_from_an_amount(said):
    assert AnswerReader(quantity=True).final(f"Answer: {said}") is None


def test_an_amount_in_brackets_may_be_negative_and_is_not_read():
    assert (amount_in("4"), amount_in("(4)"), amount_in("($4.00)")) == ("4", None, None)
