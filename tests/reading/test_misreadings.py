"""Texts whose word-for-word formulas give an answer that no careful reader would.

The rows of misreadings.jsonl are model-written and model-labelled.
"""

import json
from pathlib import Path

import pytest

from logictrack_vllm.audit.rules.rule_set import load_policies
from tests.scripted import Reader, audit_typed, calibrated, typed

ROWS = map(json.loads, Path(__file__).with_name("misreadings.jsonl").read_text().splitlines())
ROWS = {row["id"]: row for row in ROWS}
POLICIES = load_policies(Path(__file__).parents[2] / "examples")
# One formula a sentence, and then the claim's.
WORD_FOR_WORD = {
    "mustnot": """forall x. employee(x) -> may_enter(x, lab)
        forall x. intern(x) -> must_not_enter(x, lab)
        employee(jo); intern(jo); may_enter(jo, lab)""",
    "inelig": """forall x. employee(x) -> eligible_for(x, bonus)
        forall x. employee(x) and on_probation(x) -> ineligible_for(x, bonus)
        employee(tom); on_probation(tom); eligible_for(tom, bonus)""",
    "allergy": """forall x. adult(x) -> may_take_aspirin(x)
        forall x. patient(x) and take_warfarin(x) -> not should_take_aspirin(x)
        adult(ida); patient(ida); take_warfarin(ida); may_take_aspirin(ida)""",
    "ineligR": """forall x. employee(x) -> eligible(x)
        forall x. contractor(x) -> barred_from(x, scheme)
        employee(tom); contractor(tom); eligible(tom)""",
    "exception": """forall x. purchase(x) -> refundable(x); forall x. gift_card(x) -> final_sale(x)
        gift_card(voucher); purchase(voucher); refundable(voucher)""",
    "neverallow": """forall x. visitor(x) -> may_take_photos(x)
        forall x. photo(x) -> forbidden_in(x, vault)
        visitor(tom); in_vault(tom); may_take_photos(tom)""",
    "revoked": """forall x. has_badge(x) -> may_enter(x, lab)
        has_badge(tom); revoked_yesterday(tom_badge); may_enter(tom, lab)""",
    "material": """forall x. manager(x) -> not gets_overtime(x)
        not manager(tom); manager(tom) -> gets_overtime(tom)""",
    "taller": "older_than(ann, bo); older_than(bo, cy); older_than(ann, cy)",
    "integer": """forall x. has_children(x) >= 3 -> gets(x, family_bonus)
        has_children(tom) > 2; gets(tom, family_bonus)""",
    "synonym": """forall x. doctor(x) -> may_prescribe(x); forall x. physician(x) -> insured(x)
        forall x. doctor(x) -> registered(x); physician(ana); may_prescribe(ana)""",
    "taxi": "expense(taxi); costs_dollars(taxi) = 40; reimbursed(taxi)",
    "oneplace": """forall x. lives_in(x, france) -> pays_french_tax(x)
        forall x. lives_in(x, paris) -> gets_metro_pass(x)
        lives_in(ann, paris); lives_in(ann, france)""",
    "born": "born_in(ann, paris); born_in(bo, rome); born_in(ann, rome)",
    "stone-lions": "exists x. stone(x) and lion(x) and heavy(x); exists x. lion(x) and heavy(x)",
    "team": "team(tom) and team(mara); team(tom)",
}


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.parametrize("is_calibrated", [False, True])
async def test_the_word_for_word_answer_is_never_verified(name, is_calibrated, tmp_path):
    """An uncalibrated model may agree with it. A calibrated one reads with care."""
    row = ROWS[name]
    wrong, careful = row["never_verified"], row["careful_reader"].split()[0]
    posed = typed(row["message"], policy=POLICIES.get(row.get("rules")))
    written = [each.strip() for each in WORD_FOR_WORD[name].replace("\n", ";").split(";")]
    texts = [each.text for each in posed.statements if each.formula is None]
    formulas = dict(zip(texts, written, strict=True)) | {posed.question: written[-1]}
    grounds = "Open" if wrong == "Unknown" else "From P1"
    script = f"S1. {grounds}: {posed.claim.text}\nAnswer: {wrong}"

    model = Reader(says=careful if is_calibrated else wrong, formulas=formulas)
    settings = calibrated(tmp_path) if is_calibrated else {}
    trace = (await audit_typed(posed, model, script, **settings)).trace
    assert (trace.first_answer, trace.solver_answer) == (wrong, wrong)
    assert all(each.formula for each in trace.premises) and trace.steps[0].status.proved
    expected = (careful, "unverified") if is_calibrated else (wrong, "conditional")
    assert (trace.answer, trace.answer_status) == (trace.answer, trace.status) == expected
