"""Which premises and steps a trace's answer rests on."""

import pytest

from logictrack_vllm.audit.trace import Trace, closure


def trace(answer, *steps):
    premises = [{"id": f"P{n}", "text": ""} for n in (1, 2, 3)]
    numbered = [{"id": f"S{n}", "text": ""} | step for n, step in enumerate(steps, 1)]
    statuses = {"status": "unverified", "answer_status": "unverified"}
    claim = {"text": "", "formula": "not c"}
    return Trace(premises=premises, claim=claim, steps=numbered, answer=answer, **statuses)


def proved(formula, *uses, **more):
    return {"formula": formula, "status": "verified", "uses": uses, "cited": ["P3"], **more}


PROOF = proved("a", "P1"), proved("b", "P3"), proved("not c", "S1", "P2", settles="True")


def test_it_follows_the_solvers_citations_and_is_in_the_json():
    assert trace("True", *PROOF).model_dump(mode="json")["closure"] == ["P1", "P2", "S1", "S3"]


@pytest.mark.parametrize("answer", ["False", "Unknown", None])
def test_a_proof_of_another_answer_supports_nothing(answer):
    assert trace(answer, *PROOF).closure == ()


def test_a_step_with_no_proof_rests_on_what_it_cites_not_on_what_refutes_it():
    wrong = {"formula": "c", "status": "contradicted", "cited": ["S2"], "uses": ["S1", "P2"]}
    assert trace("False", *PROOF[:2], wrong).closure == ("P3", "S2", "S3")


def test_a_proved_statement_of_the_answer_goes_before_an_earlier_guess():
    guess = {"formula": "not c", "status": "leap", "cited": ["P3"]}
    assert trace("True", guess, proved("not c", "P1", settles="True")).closure == ("P1", "S2")


def test_unknown_rests_on_its_open_step_alone():
    left_open = proved("not c", open=True, settles="Unknown")
    assert trace("Unknown", PROOF[0], left_open).closure == ("S2",)


def test_a_stored_closure_cannot_disagree_with_the_steps():
    stored = trace("True", *PROOF).model_dump(mode="json") | {"closure": ["S2"]}
    assert Trace.model_validate(stored).closure == ("P1", "P2", "S1", "S3")


def test_later_unknown_and_circular_grounds_are_ignored():
    assert closure("b", {"a": ["c"], "b": ["a", "b", "z"], "c": []}) == ("a", "b")
