import pytest

from logictrack_vllm.reading.messages import read_problem


def doubts(sentence, question="Does Tom pay?"):
    text = f"Every employee pays. {sentence} Tom is an employee. {question}"
    return read_problem([{"role": "user", "content": text}], required=True).doubts


@pytest.mark.parametrize(
    "sentence",
    [
        "Interns are exempt.",
        "Interns are not included.",
        "Interns are an exception.",
        "However, interns get in free.",
        "Just kidding.",
        "The statement is false.",
        "Ann says the following.",
    ],
)
def test_a_sentence_that_may_lift_a_rule_is_doubted(sentence):
    (doubt,) = doubts(sentence)
    assert sentence in doubt


def test_an_exemption_that_is_asked_about_stands_for_itself():
    assert doubts("Interns are exempt.", "Is Tom exempt?") == ()
