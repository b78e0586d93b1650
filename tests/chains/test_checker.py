"""The verdicts on a free-form chain that was read faithfully."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from logictrack_vllm.chains.claims import Kind
from logictrack_vllm.chains.report import Audit, Rates
from logictrack_vllm.reading.model import ModelError
from tests.chains.auditing import GOOD, ChainReader, audited, audited_with
from tests.scripted import HANG, PREMISES, Scripted, calibrated, problem, typed

RANKS = ["pilot", "captain", "major", "colonel", "general"]
RULES = [f"Every {a} is a {b}." for a, b in pairwise(RANKS)]
HERE = Path(__file__).parent
MODERN = [json.loads(line) for line in (HERE / "chains.jsonl").read_text("utf-8").splitlines()]


async def test_a_chain_of_plain_sentences_needs_no_model():
    model = ChainReader()
    audit = await audited(f"Let's think step by step.\n- {GOOD}\n**Answer:** Yes", model=model)
    assert (audit.status, audit.answer, model.calls) == ("verified", "True", [])
    assert [each.text for each in audit.skipped] == ["Let's think step by step."]
    audit = await audited("S1. From P1, P3: Mara is a worker.\nS2. From S1: Mara is insured.")
    assert (audit.status, audit.claims[0].cited) == ("verified", ("P1", "P3"))


@pytest.mark.parametrize(
    ("sentence", "lines"),
    [
        ("As a pilot, she works.", ["says | pilot(mara)", "so | worker(mara)"]),
        ("Premise 1 has all pilots as workers.", ["given P1 | forall x. pilot(x) -> worker(x)"]),
        ("No premise states that Mara is a worker.", ["unstated | worker(mara)"]),
        ("We can't tell if Mara cooks.", ["open | cook(mara)"]),
        ("Mara isn't necessarily a cook.", ["unproved | cook(mara)"]),
        ("Mara could well be a cook.", ["possible | cook(mara)"]),
        ("It is wrong that Mara is not rich.", ["false | not rich(mara)"]),
        ("We only know that she is a rich pilot.", ["only | rich(mara) and pilot(mara)"]),
        ("Were she no worker, she'd be no pilot.", ["says | not worker(mara) -> not pilot(mara)"]),
        ("A share is 10 / 3 = 3.33 or so.", ["says | 10 / 3 = 3.33"]),
        ("The test: $42 ≥ $50 ❌", ["false | 42 >= 50"]),
        ("Now for the rules", ["skip"]),
    ],
)
async def test_a_right_sentence_is_verified_only_if_its_reader_is_calibrated(
    sentence, lines, trusted
):
    assert (await audited_with(sentence, *lines, **trusted)).status == "verified"
    audit = await audited_with(sentence, *lines)
    assert (audit.status, "not calibrated" in audit.reason) == ("conditional", True)


@pytest.mark.parametrize(
    ("sentence", "lines", "status", "reason"),
    [
        ("Mara is a cook.", [], "unsupported", "does not follow"),
        ("Mara is not a worker.", [], "contradicted", "the opposite follows"),
        ("57 + 18 = 65", [], "contradicted", "57 + 18 is 75"),
        ("She sold 57 + 18 = 65 in all.", ["says | 57 + 18 = 75"], "contradicted", "is 75"),
        ("She cooks, so she works.", ["says | cook(mara)", "so | worker(mara)"], "unsupported", ""),
        (
            "Being rich, she works.",
            ["says | rich(mara)", "so | worker(mara)"],
            "unsupported",
            "not for the reason given",
        ),
        (
            "It holds, as she's rich.",
            ["says | rich(mara)", "answer | True"],
            "unsupported",
            "reason",
        ),
        ("We're told she is insured.", ["given | insured(mara)"], "unsupported", "no premise says"),
        ("That 2 + 2 = 4 is false.", ["false | 2 + 2 = 4"], "contradicted", "the opposite"),
        ("As 57 + 18 = 75, 18 off 75 is 18.", ["so | 75 - 18 = 18"], "contradicted", "opposite"),
        ("With 2 + 2 = 4, 4 beats 7.", ["says | 4 > 7"], "contradicted", "the opposite"),
        ("No premise has her as a pilot.", ["unstated | pilot(mara)"], "contradicted", "P3"),
        ("We can't tell if she works.", ["open | worker(mara)"], "contradicted", "settle it"),
        ("She needn't work.", ["unproved | worker(mara)"], "contradicted", "P1, P3"),
        ("She may not be rich, perhaps.", ["possible | not rich(mara)"], "contradicted", "P4"),
        ("We only know that she is rich.", ["only | rich(mara)"], "contradicted", "P3"),
        ("The answer is False.", ["answer | False"], "contradicted", "the opposite follows"),
    ],
)
async def test_a_right_answer_does_not_hide_a_bad_sentence(
    sentence, lines, status, reason, trusted
):
    audit = await audited_with(sentence, *lines, **trusted)
    assert (audit.status, audit.answer_status) == ("unverified", "verified")
    assert (audit.first_bad.line, audit.first_bad.status) == (2, status)
    assert reason in audit.first_bad.reason


@pytest.mark.parametrize(
    ("sentence", "lines"),
    [
        ("Most pilots lie.", ["says | ?"]),
        ("This is the only way.", []),
        ("From premise 4 we can't conclude that she works.", ["unproved P4 | worker(mara)"]),
        ("A common mistake is 2 + 2 = 5.", ["says | 2 + 2 = 5", "says | ?"]),
    ],
)
async def test_what_may_be_right_is_named_and_is_not_called_wrong(sentence, lines, trusted):
    audit = await audited_with(sentence, *lines, **trusted)
    assert (audit.status, audit.first_bad) == ("unverified", None)
    assert audit.first_unchecked.sentence == sentence


async def test_a_proof_by_contradiction_is_followed(trusted):
    lines = {
        "Suppose Mara is not insured.": ["suppose | not insured(mara)"],
        "Then she is no worker.": ["so | not insured(mara) -> not worker(mara)"],
    }
    model = ChainReader(lines=lines)
    assert (await audited(" ".join([*lines, GOOD]), model=model, **trusted)).status == "verified"
    audit = await audited(" ".join([*lines, "Mara is not a pilot.", GOOD]), model=model, **trusted)
    assert (audit.first_bad, audit.first_unchecked.text) == (None, "Mara is not a pilot.")


async def test_a_sentence_that_the_reading_left_out_is_no_fault_to_use(trusted):
    posed = typed("Cy is a hawk, by the way. Every pilot flies. Bo's a pilot. So does he fly?")
    reading = "2 | Pilots fly. | forall x. pilot(x) -> flies(x)\n3 | Bo is a pilot. | pilot(bo)\n"
    sentence = "Cy counts as a hawk."
    model = ChainReader(
        f"{reading}ASK 4 | Does Bo fly? | flies(bo)",
        lines={sentence: ["says | hawk(cy)"]},
    )
    audit = await audited(sentence, posed, model=model, reading="auto", **trusted)
    assert (audit.first_bad, "left out" in audit.first_unchecked.reason) == (None, True)


@pytest.mark.parametrize(
    ("answer", "status"),
    [("$630", "verified"), ("630 USD", "verified"), ("€630", "unverified"), ("630%", "unverified")],
)
async def test_an_amount_is_worked_in_units_and_given_in_the_one_asked_for(answer, status, trusted):
    posed = typed("Bo's on $18 an hour for 35 hours. How many dollars does she get?")
    sentence = "Pay = $18/hour × 35 hours = $630."
    model = ChainReader(
        "1 | Bo gets $18 times 35. | pay = 18 * 35\nASK 2 | What does Bo get? | pay = ?",
        lines={sentence: ["says | 18 * 35 = 630", "so | pay = 630"]},
        says="630",
    )
    chain = f"{sentence}\n**Answer: {answer}**"
    audit = await audited(chain, posed, model=model, reading="auto", **trusted)
    assert (audit.status, audit.first_bad) == (status, None)


async def test_a_failed_claim_fails_again_when_it_is_repeated():
    audit = await audited("Mara is a cook. Mara is a cook.")
    assert [each.status for each in audit.claims] == ["unsupported"] * 2


@pytest.mark.parametrize("answer", ["Answer: ❌", "Answer: ⊥", r"\boxed{✗}"])
async def test_a_sign_in_place_of_an_answer_is_not_skipped(answer):
    assert (await audited(f"{GOOD}\n{answer}", model=ChainReader())).status != "verified"


async def test_a_wrong_answer_is_refuted():
    assert (await audited("Mara is a pilot.\nAnswer: False")).status == "refuted"


@pytest.mark.parametrize(
    ("reasoning", "status"),
    [
        ("Mara is a general.", "unverified"),
        (f"{' '.join(RULES)} So Mara is a general.", "verified"),
        ("Mara is a general. Mara is a major. So Mara is a general.", "verified"),
    ],
)
async def test_a_leap_stands_only_if_its_rules_are_recited_or_it_is_then_shown(reasoning, status):
    posed = problem(["Mara is a pilot.", *RULES], "Mara is a general.")
    assert (await audited(reasoning, posed)).status == status


@pytest.mark.parametrize(("order", "status"), [((0, 1, 2), "verified"), ((0, 2, 1), "unverified")])
async def test_an_ordering_is_brought_in_before_it_is_used(order, status, trusted):
    facts = [("Al tops Bo.", "height(al) > height(bo)"), ("Bo tops Cy.", "height(bo) > height(cy)")]
    posed = problem(facts, ("Al is taller than Cy.", "height(al) > height(cy)"))
    said = [facts[0][0], facts[1][0], "That puts Al over Cy."]
    model = ChainReader(lines={said[2]: ["so | height(al) > height(cy)"]})
    audit = await audited(" ".join(said[at] for at in order), posed, model=model, **trusted)
    assert (audit.status, bool(audit.first_bad)) == (status, status != "verified")


@pytest.mark.parametrize("opinion", ["Yes", "Unknown"])
async def test_what_rests_on_a_proposed_premise_is_conditional(opinion, trusted):
    posed = problem(PREMISES, ("Mara is an adult.", "adult(mara)"))
    proposes = "Common sense: Every pilot is an adult.\nText: Mara is a pilot."
    model = ChainReader(proposes=proposes, says=opinion)
    chain = "Mara is a pilot. So Mara is an adult."
    audit = await audited(chain, posed, model=model, reading="auto", **trusted)
    assert (audit.status, audit.answer) == ("conditional", "True")
    assert [each.outcome for each in audit.proposals] == ["used", "inadmissible"]


async def test_a_rule_of_common_knowledge_that_the_chain_states_is_a_premise(trusted):
    posed = problem(PREMISES, ("Mara is an adult.", "adult(mara)"))
    chain = "Every pilot is an adult. So Mara is an adult."
    audit = await audited(chain, posed, reading="auto", **trusted)
    assert [audit.status, *(each.status for each in audit.claims)] == ["conditional"] * 3
    assert [each.text for each in audit.steps[0].assumptions] == ["Every pilot is an adult."]


async def test_what_time_leaves_over_is_unchecked_and_its_sums_are_not():
    slow = "Mara usually works 2 + 2 = 5 days."
    model = ChainReader(lines={slow: [HANG]})
    audit = await audited(f"{slow} {GOOD}", model=model, time_budget=1.5)
    assert (audit.status, audit.budget, audit.first_bad.text) == ("unverified", "time", "2 + 2 = 5")
    assert audit.first_unchecked.reason == "time ran out"


async def test_a_reader_that_is_down_is_no_fault_of_the_chain():
    model = ChainReader(lines={"Off we go": [ModelError("down")]})
    audit = await audited(f"Off we go\n{GOOD}", model=model)
    assert (audit.status, audit.is_faulted, audit.claims[0].status) == (
        "unverified",
        False,
        "error",
    )


async def test_a_long_chain_is_read_in_stretches(trusted):
    model = ChainReader()
    chain = "Since Mara is a pilot, she is a worker.\n" * 60 + GOOD
    audit = await audited(chain, model=model, **trusted)
    assert (audit.status, len(audit.claims), len(model.asked("chain"))) == ("verified", 124, 3)


@pytest.mark.parametrize("row", MODERN, ids=lambda row: row["id"])
async def test_chains_in_a_modern_style(row, trusted):
    """`reading` and `lines` are a frontier model's replies."""
    model = ChainReader(row["reading"], lines=row["lines"], says=row["opinion"])
    audit = await audited(
        row["reasoning"], typed(row["context"]), model=model, reading="auto", **trusted
    )
    assert (audit.first_bad and audit.first_bad.line) == row["first_bad"]
    assert (audit.status == "verified") == (row["first_bad"] is None)


async def test_reflection_gets_the_findings_and_leaves_the_first_status_alone():
    reasoner = Scripted(GOOD)
    audit = await audited("Mara is a cook. So Mara is insured.", reasoner=reasoner)
    assert '"Mara is a cook." is unsupported' in reasoner.messages[-1]["content"]
    assert (audit.status, audit.reflection.status) == ("unverified", "verified")


async def test_a_verified_chain_is_not_reflected_on():
    reasoner = Scripted()
    assert ((await audited(GOOD, reasoner=reasoner)).reflection, reasoner.submissions) == (None, [])


async def test_a_reasoner_that_is_down_costs_only_the_reflection():
    audit = await audited("Mara is a cook.", reasoner=Scripted([ModelError("down")]))
    assert (audit.first_bad.number, audit.reflection_error) == (1, "down")


def test_an_audit_that_the_first_splitter_saved_opens_whole():
    saved = json.loads((HERE / "audit-saved.json").read_text())
    audit = Audit.model_validate(saved)
    assert {Kind.SILENT, Kind.MET} <= {each.kind for each in audit.claims}
    assert audit.model_dump(mode="json")["claims"] == saved["claims"]


def test_the_rates():
    assert Rates.of([True, True, False, False], [True, False, True, True]).shown() == {
        "Accuracy": "75.0% (3/4)",
        "Pass rate": "50.0% (2/4)",
        "Precision": "50.0% (1/2)",
        "VCAR": "25.0% (1/4)",
    }


async def test_a_model_that_passed_narrowly_does_not_verify_a_chain_that_it_read(tmp_path):
    narrow = calibrated(tmp_path, verified=50)
    audit = await audited_with("Mara could well be a cook.", "possible | cook(mara)", **narrow)
    assert (audit.status, "too narrowly" in audit.reason) == ("conditional", True)
