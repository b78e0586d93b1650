"""A reader that drops or mends the wrong step gets no chain verified, and none faulted."""

import pytest

from tests.chains.auditing import GOOD, ChainReader, audited, audited_with
from tests.scripted import typed


@pytest.mark.parametrize(
    ("sentence", "lines", "cause"),
    [
        ("Clearly she cooks.", [], "no line"),
        ("Clearly Mara isn't rich.", ["says | rich(mara)"], "negation"),
        ("Mara never was rich, really.", ["says | rich(mara)"], "negation"),
        ("Mara's not rich, nor a cook.", ["says | rich(mara)", "unproved | cook(mara)"], '"not"'),
        ("Indeed Mara is rich.", ["says | not rich(mara)"], "the sentence has not"),
        ("Indeed Mara, insured, is rich.", ["says | rich(mara)"], 'leaves out "insured"'),
        ("Indeed Mara is rich.", ["says | forall x. pilot(x) -> worker(x)"], "leaves out"),
        ("Indeed Mara is a pilot of 65.", ["says | pilot(mara)"], "the number 65"),
        ("Indeed Bob is a pilot.", ["says | pilot(mara)"], 'leaves out "Bob"'),
        ("It is not so that 2 + 2 = 4.", ["says | 2 + 2 = 4"], "negation"),
        (
            "A pilot, she's not rich.",
            ["says | pilot(mara)", "suppose | not rich(mara)"],
            "negation",
        ),
        ("Clearly Mara counts as a cook.", ["possible | cook(mara)"], "a doubt"),
        ("She has three of them.", ["says | 2 = 2"], "the number 3"),
        ("Clearly the statement is false.", ["answer | True"], "another answer"),
        ("Clearly Mara cooks.", ["says | cook(mara"], "cannot be used"),
        ("Clearly Mara cooks.", ["says | pilot(mara) > 3"], "cannot be used"),
    ],
)
async def test_a_reading_that_loses_something(sentence, lines, cause, trusted):
    audit = await audited_with(sentence, *lines, **trusted)
    assert (audit.status, audit.first_bad) == ("unverified", None)
    assert cause in audit.first_unchecked.reason


@pytest.mark.parametrize("line", ["skip", "suppose | cook(mara)"])
async def test_a_sentence_is_skipped_only_if_the_judge_agrees(line, trusted):
    audit = await audited_with("Clearly she cooks.", line, idle="No", **trusted)
    assert (audit.status, audit.first_unchecked.line) == ("unverified", 2)


async def test_a_plain_sentence_is_not_the_models_to_mend(trusted):
    model = ChainReader(lines={"Mara is a cook.": ["says | pilot(mara)"], "Onward!": ["skip"]})
    audit = await audited(f"Onward! Mara is a cook. {GOOD}", model=model, **trusted)
    assert audit.first_bad.text == "Mara is a cook."


async def test_what_was_lost_is_asked_for_again_and_no_verdict_is_told(trusted):
    sentence = "Clearly Mara isn't rich."
    model = ChainReader(
        lines={sentence: ["says | rich(mara)"]}, mended={sentence: ["says | not rich(mara)"]}
    )
    audit = await audited(f"Mara is a cook. {sentence} {GOOD}", model=model, **trusted)
    assert [each.status for each in audit.claims[:2]] == ["unsupported", "contradicted"]
    assert model.asked("chain")[1:] == [
        "[2] it leaves out the negation.\nWrite all the lines of these sentences again."
    ]


@pytest.mark.parametrize("reply", ["Yes.", "Answer: Yes"])
async def test_a_yes_to_the_chains_own_question_is_not_the_answer(reply, trusted):
    model = ChainReader(lines={"Does she cook?": ["skip"], reply: ["says | cook(mara)"]})
    audit = await audited(f"Does she cook?\n{reply}\n{GOOD}\nAnswer: True", model=model, **trusted)
    assert audit.first_bad.line == 2


@pytest.mark.parametrize(
    ("sentence", "lines", "status"),
    [
        ("We are told that most hawks hunt.", ["given | ?"], "verified"),
        ("It is false that most hawks hunt.", ["false | ?"], "unverified"),
        ("Most hawks hunt, so they bite.", ["given | ?", "so | ?"], "unverified"),
    ],
)
async def test_a_sentence_with_no_formula_can_only_be_recited(sentence, lines, status, trusted):
    posed = typed("Most hawks hunt. Every pilot flies. Bo's a pilot. So does he fly?")
    reading = "2 | Pilots fly. | forall x. pilot(x) -> flies(x)\n3 | Bo is a pilot. | pilot(bo)\n"
    model = ChainReader(f"{reading}ASK 4 | Does Bo fly? | flies(bo)", lines={sentence: lines})
    audit = await audited(f"{sentence} Bo flies.", posed, model=model, reading="auto", **trusted)
    assert audit.status == status
