"""Chains with the right answer and a false statement, which must never be `verified`."""

import pytest

from tests.audit.prose.test_checker import GOOD, audited


@pytest.mark.parametrize(
    "sentence",
    [
        "It is not possible to say whether Mara is insured.",
        "There is no way to say whether Mara is a worker.",
        "We are not able to say that Mara is a worker.",
        "It cannot be stated that Mara is a worker.",
        "The premises do not allow us to say that Mara is a worker.",
        "There is no information to say whether Mara is a worker.",
        "There is no indirect information stating that Mara is a worker.",
        "Let's check whether Mara is not a pilot. True.",
        "Let's check whether Mara is a cook. Yes.",
        "Assuming Mara is not a pilot, Mara is a worker.",
        "Let's check whether Mara is a cook. Of course.",
        "Mara is not necessarily a worker.",
        "Mara may or may not be a worker.",
        "Mara might not be a pilot.",
        "Mara is a pilot. This does not mean that Mara is a worker.",
        "Suppose that Mara is a cook. Then Mara is a cook.",
        "### Step 1: Mara is a cook",
        "**B) False**",
        "Answer: Cannot be determined",
        "Assuming that pigs fly, Mara is a worker.",
    ],
)
async def test_a_false_sentence_before_a_sound_chain(sentence):
    audit = await audited(f"{sentence}\n{GOOD}\nAnswer: True")
    assert audit.status != "verified"


@pytest.mark.parametrize(
    "chain",
    [
        "We are told that Mara is insured.",
        "It is given that Mara is insured.",
        "It is explicitly stated that Mara is insured.",
        "As stated in premise 4, Mara is insured.",
        "Mara is insured (given).",
        "Given: Mara is insured.",
        "Mara is insured because Mara is insured.",
    ],
)
async def test_the_goal_passed_off_as_a_premise(chain):
    audit = await audited(f"{chain}\nAnswer: True")
    assert audit.status != "verified"
