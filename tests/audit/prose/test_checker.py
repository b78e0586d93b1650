"""The verdicts on a free-form chain. Every audit must also replay."""

from contextlib import closing
from itertools import pairwise

import pytest

from logictrack_vllm.audit.prose.rates import Rates
from logictrack_vllm.audit.prose.report import Audit
from logictrack_vllm.audit.prose.splitter import split_chain
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.reading.model import ModelError
from logictrack_vllm.search.reflect import audit_prose
from logictrack_vllm.search.service import Job, Service
from logictrack_vllm.settings import Settings
from tests.scripted import (
    FORMULAS,
    HANG,
    PREMISES,
    Phrasebook,
    Scripted,
    calibrated,
    problem,
    roles,
)

RANKS = ["pilot", "captain", "major", "colonel", "general"]
RULES = [f"Every {a} is a {b}." for a, b in pairwise(RANKS)]
GOOD = "Since Mara is a pilot, she is a worker. Every worker is insured, so Mara is insured."


async def audited(reasoning, posed=None, *, phrases=None, reasoner=None, **settings):
    posed = posed or problem([*PREMISES, "Mara is rich."])
    with closing(Service(Settings(reading="literal", **settings))) as service:
        cast = roles(reasoner, Phrasebook(FORMULAS | (phrases or {})))
        job, prose = Job(posed, service.settings), split_chain(reasoning, posed)
        audit, _ = await audit_prose(service, job, cast, prose, reflect=reasoner is not None)
        assert await replay(service.pool, audit) == []
    assert Audit.model_validate_json(audit.model_dump_json()) == audit
    return audit


@pytest.mark.parametrize(
    "reasoning",
    [
        GOOD,
        f"Let's think step by step. {GOOD}\nAnswer: True",
        "Yes. Premise 1 says that every pilot is a worker. Mara is a worker, so the claim is true.",
        f"No premise states that Mara is a worker. We cannot prove that Mara is not rich. {GOOD}",
    ],
)
async def test_a_sound_chain_is_verified(reasoning):
    audit = await audited(reasoning)
    assert (audit.status, audit.answer, audit.first_bad) == ("verified", "True", None)


@pytest.mark.parametrize(
    ("sentence", "status", "reason"),
    [
        ("Mara is a cook.", "unsupported", "does not follow"),
        ("Mara is not a worker.", "contradicted", "the opposite follows"),
        ("Mara is a worker because Mara is a cook.", "unsupported", "does not follow"),
        ("Mara is a worker because Mara is rich.", "unsupported", "not for the reason given"),
        ("The answer is True because Mara is rich.", "unsupported", "not for the reason given"),
        ("Since Mara is rich, every pilot is a worker.", "unsupported", "not for the reason"),
        ("Premise 2 states that Mara is a worker.", "unsupported", "no premise says it"),
        ("Premise 1 states that every pilot is an adult.", "unsupported", "does not follow"),
        ("No premise states that Mara is a pilot.", "contradicted", "P3"),
        ("We cannot tell whether Mara is a worker.", "contradicted", "settle it"),
        ("Mara could be a cook. It is possible that Mara is not rich.", "contradicted", "settle"),
        ("The answer is False.", "contradicted", "another answer"),
    ],
)
async def test_a_right_answer_does_not_hide_a_bad_sentence(sentence, status, reason):
    audit = await audited(f"Mara is a pilot.\n{sentence}\n{GOOD}\nAnswer: True")
    assert (audit.status, audit.answer_status) == ("unverified", "verified")
    assert (audit.first_bad.line, audit.first_bad.status) == (2, status)
    assert reason in audit.first_bad.reason


@pytest.mark.parametrize("sentence", ["Most pilots lie.", "This is the only way.", "42."])
async def test_text_that_was_not_checked_is_named_and_is_not_called_wrong(sentence):
    audit = await audited(f"{sentence}\n{GOOD}")
    assert (audit.status, audit.first_bad) == ("unverified", None)
    assert audit.first_unchecked.sentence == sentence


async def test_a_failed_claim_fails_again_when_it_is_repeated():
    audit = await audited("Mara is a cook. Mara is a cook.")
    assert [each.status for each in audit.claims] == ["unsupported"] * 2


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


async def test_what_rests_on_a_proposed_premise_is_conditional():
    posed = problem(PREMISES, "Mara is an adult.")
    asked = f"Text: {' '.join(PREMISES)}\nStep: Mara is an adult."
    phrases = {asked: "Common sense: Every pilot is an adult."}
    audit = await audited("Mara is a pilot, so Mara is an adult.", posed, phrases=phrases)
    assert (audit.status, audit.answer) == ("conditional", "True")
    assert [(each.source, each.outcome) for each in audit.proposals] == [("common_sense", "used")]


async def test_claims_that_time_leaves_over_are_undecided():
    slow = "Mara usually works."
    audit = await audited(f"{slow} {GOOD}", phrases={slow: [HANG]}, time_budget=1.5)
    assert (audit.status, audit.budget) == ("unverified", "time")
    assert audit.first_unchecked.reason == "time ran out"


@pytest.mark.parametrize(
    ("sentence", "uncalibrated"),
    [("A worker is what Mara is.", "conditional"), ("A pilot is what Mara is.", "unverified")],
    ids=["a step", "no step"],
)
async def test_a_claim_that_only_a_model_can_read_needs_a_calibrated_one(
    sentence, uncalibrated, tmp_path
):
    audit = await audited(f"{sentence} {GOOD}")
    assert (audit.status, audit.first_bad) == (uncalibrated, None)
    assert [each.read_by for each in audit.claims[:2]] == ["model", "grammar"]
    assert "not calibrated" in audit.reason
    assert (await audited(f"{sentence} {GOOD}", **calibrated(tmp_path))).status == "verified"


async def test_reflection_gets_the_findings_and_leaves_the_first_status_alone():
    reasoner = Scripted(GOOD)
    audit = await audited("Mara is a cook, so Mara is insured.", reasoner=reasoner)
    assert '"Mara is a cook." is unsupported' in reasoner.messages[-1]["content"]
    assert (audit.status, audit.reflection.status) == ("unverified", "verified")


async def test_a_verified_chain_is_not_reflected_on():
    reasoner = Scripted()
    assert ((await audited(GOOD, reasoner=reasoner)).reflection, reasoner.submissions) == (None, [])


async def test_a_reasoner_that_is_down_costs_only_the_reflection():
    audit = await audited("Mara is a cook.", reasoner=Scripted([ModelError("down")]))
    assert (audit.first_bad.number, audit.reflection_error) == (1, "down")


def test_the_rates():
    assert Rates.of([True, True, False, False], [True, False, True, True]).shown() == {
        "Accuracy": "75.0% (3/4)",
        "Pass rate": "50.0% (2/4)",
        "Precision": "50.0% (1/2)",
        "VCAR": "25.0% (1/4)",
    }
