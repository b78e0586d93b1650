"""Right claims, which may go unchecked but are never called faults."""

import pytest

from tests.audit.prose.test_checker import GOOD, audited
from tests.audit.prose.test_splitter import said

CONTRARY = {
    "If Mara is not insured then Mara is not a worker.": "not insured(mara) -> not worker(mara)",
    "If Mara is a cook then Mara is a pilot.": "cook(mara) -> pilot(mara)",
    "If Mara is rich then Mara is a cook.": "rich(mara) -> cook(mara)",
    "If Mara is rich then Mara is a worker.": "rich(mara) -> worker(mara)",
}
BY_CONTRADICTION = "Then Mara is not a worker. So Mara is not a pilot. That is a contradiction."


@pytest.mark.parametrize(
    ("sentence", "claim"),
    [
        ("Bo is not necessarily red.", "unprovable: Bo is red."),
        ("Bo isn't definitely red.", "unprovable: Bo is red."),
        ("Bo is definitely not red.", "holds: Bo is not red."),
        ("The dog does not necessarily chase the cat.", "unprovable: The dog chases the cat."),
        ("Bo is big, but not necessarily red.", "unprovable: Bo is red."),
        ("Bo would not necessarily be red.", "unprovable: Bo is red."),
        ("It may or may not be true that Bo is red.", "open: Bo is red."),
        ("Bo need not be red.", "unprovable: Bo is red."),
        ("Bo does not have to be red.", "unprovable: Bo is red."),
        ("Bo may not be red.", "unprovable: Bo is red."),
        ("It is not necessarily the case that Bo is red.", "unprovable: Bo is red."),
        ("This does not necessarily mean that Bo is red.", "unprovable: Bo is red."),
        ("Just because Bo is big doesn't mean Bo is red.", "unprovable: Bo is red."),
        ("Bo may or may not be red.", "open: Bo is red."),
        ("The dog might or might not chase the cat.", "open: The dog chases the cat."),
        ("Bo may still be red.", "possible: Bo is red."),
        (
            "Not all big things are necessarily red.",
            "unread: Not all big things are necessarily red.",
        ),
        ("No big thing is certainly red.", "unread: No big thing is certainly red."),
        ("Bo must never be red.", "unread: Bo must never be red."),
        ("Bo may or might be red.", "unread: Bo may or might be red."),
    ],
)
def test_a_hedge_keeps_its_force(sentence, claim):
    assert said(sentence)[-1] == claim


@pytest.mark.parametrize(
    "sentence",
    [
        "Mara is not necessarily a cook.",
        "Mara may or may not be a cook.",
        "Mara is rich, but that does not necessarily mean that she is a cook.",
        "Being rich does not necessarily mean that Mara is a cook.",
    ],
)
async def test_a_right_hedge_is_not_faulted(sentence):
    audit = await audited(f"{sentence}\n{GOOD}", phrases=CONTRARY)
    assert (audit.first_bad, audit.first_unchecked) == (None, None)


@pytest.mark.parametrize(
    "sentence",
    [
        "Mara is rich. This does not necessarily mean that Mara is a worker.",
        "Being rich does not necessarily mean that Mara is a worker.",
        "Just because Mara is rich, it does not mean that she is a worker.",
        "From premise 4, we cannot conclude that Mara is a worker.",
    ],
)
async def test_one_ground_may_not_show_what_others_do(sentence):
    audit = await audited(f"{sentence}\n{GOOD}", phrases=CONTRARY)
    assert (audit.first_bad, audit.first_unchecked.status) == (None, "undecided")


@pytest.mark.parametrize(
    "proof",
    [
        f"Suppose that Mara is not insured. {BY_CONTRADICTION}",
        f"Assume, for contradiction, that Mara is not insured. {BY_CONTRADICTION}",
        f"Let's say Mara is not insured. {BY_CONTRADICTION}",
        "If Mara were not insured, Mara would not be a worker. Then she would not be a pilot.",
        "If Mara is not insured, then Mara is not a worker. So Mara is not a pilot. Absurd!",
        "If Mara is not insured, then Mara is not a worker, and so Mara is not a pilot.",
        "Assuming that Mara is not a worker, Mara is not a pilot.",
        "Case 1: Mara is a cook.\nMara is a cook, so Mara is a worker.\n"
        "Case 2: Mara is not a cook.\nMara is not a cook. Either way, Mara is a worker.",
        "Suppose Mara is a cook. Suppose Mara is not rich. Contradiction. So Mara is a cook.",
        "Suppose Mara is not a worker. Then the statement is false. So the answer is False.",
    ],
)
async def test_what_is_said_under_a_supposition_is_no_fault(proof):
    audit = await audited(f"{proof}\nSo Mara is insured.\nAnswer: True", phrases=CONTRARY)
    assert (audit.is_faulted, audit.status, audit.answer_status) == (
        False,
        "unverified",
        "verified",
    )
    assert all(step.status.proved for step in audit.steps)


@pytest.mark.parametrize(
    "chain",
    [
        f"Mara is a cook. Suppose that Mara is not insured. {BY_CONTRADICTION}",
        f"Suppose that Mara is not insured. {BY_CONTRADICTION} Mara is a cook.",
        "Case 1: Mara is rich. Case 2: Mara is not rich. Either way, insured. Mara is a cook.",
        "We cannot assume that Mara is an adult. Mara is a cook.",
        "If Mara is a cook then Mara is a pilot. Mara is a cook.",
    ],
)
async def test_a_supposition_excuses_nothing_outside_it(chain):
    assert (await audited(chain, phrases=CONTRARY)).first_bad.text == "Mara is a cook."
