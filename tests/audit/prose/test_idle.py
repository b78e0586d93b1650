"""What chat models write around an argument: filler, headings and answers."""

import pytest

from logictrack_vllm.audit.prose.splitter import split_chain
from logictrack_vllm.reading.problem import Statement
from tests.audit.prose.test_checker import GOOD, audited
from tests.audit.prose.test_splitter import POSED, PREMISES, said
from tests.scripted import problem


@pytest.mark.parametrize(
    "text",
    [
        "Let's work through this step by step.",
        "Sure! Let's break this down logically, one step at a time.",
        "Certainly! Here's the step-by-step reasoning:",
        "Great question. I'd be happy to help!",
        "To determine whether Bo is nice, let's analyze the given statements step by step.",
        "Let's take a closer look at the premises.",
        "### Step 2: Apply the rule",
        "### Step 1: Understanding the Problem",
        "**Step 1 - Identify what we know about Bo**",
        "Step 3: Apply rule 2 to the cat",
        "## Step 4\nDraw a conclusion",
        "**Given Information:**",
        "#### Logical Deduction",
        "We are given the following facts:",
        "Look at the cat.",
        "Is Bo nice?",
        "We need to decide whether the statement is true, false, or unknown.",
        "A) True\nB) False\nC) Cannot be determined",
        "I hope this helps! Let me know if you have any other questions.",
    ],
)
def test_filler_and_headings_are_skipped(text):
    assert said(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "### Step 2: Al is big",
        "**Conclusion: Al is big**",
        "Apply the rule that Al is big.",
        "To see this, Al is big.",
        "Let's use the fact that Al is big.",
        "Let's check whether Al is big. Certainly.",
        "Let's check whether Al is big. Sure.",
        "We know the answer.",
        "It follows.",
    ],
)
def test_what_looks_like_filler_and_says_something_is_a_claim(text):
    assert said(text)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Answer: Cannot be determined", "Unknown"),
        ("**Final Answer:** Not enough information.", "Unknown"),
        ("The answer is: it can't be determined from the given information.", "Unknown"),
        ("**A) True**", "True"),
        ("The answer is **Unknown** (cannot be determined).", "Unknown"),
        ("Result: True ✅", "True"),
        ("B. False", "False"),
        ("The correct option is: (C) Uncertain", "Unknown"),
        ('The answer is "No".', "False"),
        ("So the answer is:\n\n**B) False**", "False"),
        ("Let's check whether Al is big.\n### Final answer\nYes", "True"),
        ("A) True\nB) False\n\nAnswer:\nA) True", "True"),
    ],
)
def test_an_answer_is_read_however_it_is_worded(text, answer):
    assert (said(text), split_chain(text, POSED).answer.value) == ([f"answer: {answer}"], answer)


def test_a_lettered_option_answers_only_if_no_other_is_picked_out():
    posed = problem(PREMISES, None, options=(Statement("Bo is red."), Statement("Al is red.")))
    assert said("**B) Al is red.**", posed) == ["answer: B", "holds: Al is red."]
    assert split_chain("A) Bo is red.\nBo is big.\nB) Al is red.", posed).answer is None


async def test_a_sound_chain_in_chat_dress_is_verified():
    chain = f"Sure! Let's work through this step by step.\n### Step 1: Apply the rules\n{GOOD}"
    assert (await audited(f"{chain}\n\n### Answer\n**A) True**")).status == "verified"
