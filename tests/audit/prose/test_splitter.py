"""From a free-form chain to its claims."""

import random
import time

import pytest

from logictrack_vllm.audit.prose.splitter import MAX_CHARACTERS, MAX_CLAIMS, split_chain
from logictrack_vllm.reading.problem import ProblemError, Statement
from tests.scripted import problem

PREMISES = ["Bo is big.", "All big, red things are nice.", "The cat chases the dog.", "Al is red."]
POSED = problem(PREMISES, "Bo is nice.")


def said(reasoning, posed=POSED):
    return [f"{each.kind}: {each.text}" for each in split_chain(reasoning, posed).claims]


@pytest.mark.parametrize(
    ("sentence", "claims"),
    [
        ("Therefore, Bo must also be red.", ["holds: Bo is red."]),
        ("**Step 2:** From P1, S1: Bo is red.", ["holds: Bo is red."]),
        ("- We know from the premises that Bo is red (premise 4).", ["holds: Bo is red."]),
        ("Bo is nice because Bo is red.", ["holds: Bo is red.", "holds: Bo is nice."]),
        ("Since Bo is big, he is red.", ["holds: Bo is big.", "holds: Bo is red."]),
        ("The cat is big, and so red.", ["holds: The cat is big.", "holds: The cat is red."]),
        (
            'By the rule "All big, red things are nice", Bo is nice.',
            ["quoted: All big, red things are nice.", "holds: Bo is nice."],
        ),
        ("If Bo is big, we know that Al is nice.", ["holds: If Bo is big then Al is nice."]),
        ("All big and red things are nice.", ["holds: All big and red things are nice."]),
        ("Bo is red and red things are big.", ["holds: Bo is red.", "holds: Red things are big."]),
        ("Bo, who is red, is nice.", ["holds: Bo is red.", "holds: Bo is nice."]),
        ("The cat is chased by the dog.", ["holds: The dog chases the cat."]),
        ("The dog doesn't chase itself.", ["holds: The dog does not chase the dog."]),
        ("So the statement is false.", ["denied: Bo is nice."]),
        ('The claim "Al is not red" is false.', ["denied: Al is not red."]),
        ("We can't tell whether or not Al is big.", ["open: Al is big."]),
        (
            "There is no information about the dog chasing the cat.",
            ["open: The dog chases the cat."],
        ),
        ("We cannot conclude that Al is big.", ["unprovable: Al is big."]),
        ("No premise states that Al is big.", ["unstated: Al is big."]),
        ("It does not follow that Al is big.", ["unprovable: Al is big."]),
        ("We cannot say that if Al is big, Bo is.", ["unprovable: If Al is big then Bo is."]),
        ("Al is big. This is given in premise 2.", ["holds: Al is big.", "quoted: Al is big."]),
        ("Because of this, Al is big.", ["holds: Al is big."]),
        ("There is no information given that Al is big.", ["unprovable: Al is big."]),
        (
            "Al is big, which directly contradicts the claim.",
            ["holds: Al is big.", "denied: Bo is nice."],
        ),
        ("Al could be big.", ["possible: Al is big."]),
        ("No premise links being red to being big.", ["unlinked: red and big"]),
        ("Yes, Bo is nice.", ["answer: True", "holds: Bo is nice."]),
        ("The answer is False.", ["answer: False"]),
        (r"\boxed{\text{Unknown}}", ["answer: Unknown"]),
    ],
)
def test_a_sentence_becomes_plain_claims(sentence, claims):
    assert said(sentence) == claims


@pytest.mark.parametrize(
    "sentence",
    [
        "There is no doubt that Al is big.",
        "We cannot deny that Al is big.",
        "There is no way that Al is big.",
        "It is not uncertain whether Al is big.",
        "Suppose that Al is big.",
        "Isn't Al big?",
        "Let's check whether Bo is nice, because Bo is not nice.",
        "Let's think about why pigs fly.",
        "The statement says that Al is big.",
        "No premise links big and red, Bo is red.",
        "The answer is probably True.",
    ],
)
def test_what_is_not_understood_is_neither_skipped_nor_guessed(sentence):
    prose = split_chain(sentence, POSED)
    assert not prose.skipped
    assert "unread" in {each.kind for each in prose.claims}


def test_only_what_asserts_nothing_is_skipped_and_it_is_listed():
    idle = ["Let's think step by step.", "We want to evaluate if Bo is nice.", "Conclusion:"]
    prose = split_chain("\r\n".join([*idle, "---", "Bo is big."]), POSED)
    assert [each.text for each in prose.skipped] == idle
    assert [(each.line, each.text) for each in prose.claims] == [(5, "Bo is big.")]


@pytest.mark.parametrize(
    "sentence",
    [
        "From premise 2, we know that Bo is red, so the statement is true.",
        "Since Bo is big and red, he must be nice, as stated in the premises.",
        'According to the premise "Bo is big", we cannot conclude that Al is big.',
        "Let's check whether Bo is nice.",
        "The answer is True.",
        "No premise links being red to being big.",
    ],
)
def test_a_foreign_word_anywhere_stays_in_a_claim_or_is_only_asked_about(sentence):
    words = sentence.split()
    for place in range(len(words)):
        prose = split_chain(" ".join([*words[:place], "zebra", *words[place:]]), POSED)
        kept = " ".join(each.text for each in prose.claims).lower()
        assert "zebra" in kept or " whether " in prose.skipped[0].text


def test_the_problems_own_modals_and_adverbs_are_kept():
    posed = problem(["Every pilot must rest.", "Mara also flies."], "Mara rests.")
    assert said("Mara must rest. Tom also flies.", posed) == [
        "holds: Mara must rest.",
        "holds: Tom also flies.",
    ]


def test_reasons_come_first_and_premise_numbers_are_kept():
    text = "Bo is nice because Bo is red, by the first and fourth premises."
    reason, conclusion = split_chain(text, POSED).claims
    assert (reason.cited, conclusion.because) == (("P1", "P4"), (1,))


def test_an_options_text_after_its_letter_is_a_claim():
    posed = problem(PREMISES, None, options=(Statement("Bo is red."), Statement("Al is red.")))
    assert said("So the answer is (B) Bo is red.", posed) == ["answer: B", "holds: Bo is red."]


@pytest.mark.parametrize(
    ("reasoning", "cause"),
    [("a" * (MAX_CHARACTERS + 1), "characters"), ("Bo is big. " * (MAX_CLAIMS + 1), "claims")],
    ids=["characters", "claims"],
)
def test_a_chain_past_a_limit_is_refused(reasoning, cause):
    with pytest.raises(ProblemError, match=cause):
        split_chain(reasoning, POSED)


def test_no_run_of_our_own_phrases_is_slow_or_raises():
    phrases = """uncertain|not|this information|the given premise,|first and|we know that|since|if
    |,|"|so|the statement|is false|because|from premise 1,|Bo is big|and|(|whether|being|then|it"""
    pieces, shuffler = [each.strip() for each in phrases.split("|")], random.Random(0)
    runs = [start + f"{each} " * 150 for each in pieces for start in ("", "Check ")]
    mixes = [" ".join(shuffler.choices(pieces, k=shuffler.randint(1, 40))) for _ in range(150)]
    start = time.process_time()
    for sentence in (*runs, *mixes):
        split_chain(f"{sentence[:990]} x", POSED)
    assert time.process_time() - start < 10
