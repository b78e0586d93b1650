import pytest

from logictrack_vllm.audit.extraction import extract_answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"\boxed{A} or rather \boxed{ B }", "B"),
        (r"\boxed{\text{\textbf{not-entailment}}}", "not-entailment"),
        (r"<answer>no</answer> \boxed{yes}", "yes"),
        ("The answer is A. <answer>\nC\n</answer>", "C"),
        ("So the answer is: **neutral**.", "neutral"),
        ("**Answer:** maybe", "maybe"),
        ("The answer is A\nbut\nthen\nagain", None),
        (r"\boxed{}", None),
        ("Nobody answered.", None),
    ],
)
def test_a_box_comes_before_a_tag_and_a_tag_before_a_closing_phrase(text, answer):
    assert extract_answer(text) == answer
