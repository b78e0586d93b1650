"""Texts whose word-for-word formulas give an answer that no careful reader would.

The rows of misreadings.jsonl are model-written and model-labelled.
"""

import json
from pathlib import Path

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.policies.rule_set import load_policies
from logictrack_vllm.reading.problem import Problem, Statement
from logictrack_vllm.reading.translator import read_plainly
from tests.scripted import FORMULAS, Reader, audit_typed, calibrated, typed
from tests.stories import AMOUNT, LOOSE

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


RULE, FACT, ASK = "Every pilot is a worker.", "Mara is a pilot.", "Is Mara a worker?"


@pytest.mark.parametrize(
    ("text", "system"),
    [
        (f"{RULE} <del>{FACT}</del> {ASK}", None),
        (f"{RULE}\nFalse answer:\n{FACT}\n{ASK}", None),
        (f"{RULE} {ASK}\nYour answer:\n{FACT}", None),
        (f"{RULE}\n{FACT} ❌\n{ASK}", None),
        (f"{RULE} {ASK}", f"Hypothesis: {FACT}"),
    ],
)
async def test_what_takes_a_sentence_back_is_no_wrapper(text, system):
    script = "S1. From P1, P2: Mara is a worker.\nAnswer: True"
    assert (await audit_typed(typed(text, system), Reader(), script)).trace.status != "verified"


@pytest.mark.parametrize(
    ("fact", "formula"),
    [
        ("Tom is not the owner.", None),
        ("Tom is never late.", None),
        ("The parcel may not arrive.", "not may_arrive(parcel)"),
        ("Seats are available.", "forall x. seat(x) -> available(x)"),
        ("All employees are not managers.", "forall x. employee(x) -> not manager(x)"),
        ("Everyone who has 2 tickets may enter.", "forall x. has_tickets(x) = 2 -> may_enter(x)"),
    ],
)
def test_a_reading_that_holds_only_in_a_puzzle_is_not_the_grammars(fact, formula):
    problem = Problem((Statement(fact),))
    read = [read_plainly(problem, literal=each)[0].premises[0].formula for each in (False, True)]
    assert read == [None, formula and parse(formula)]


@pytest.mark.parametrize("question", ["Which of these is false?", "Which of these never follows?"])
async def test_the_option_that_follows_does_not_answer_which_is_false(question):
    premises = [Statement.given(each, parse(FORMULAS[each])) for each in (RULE, FACT)]
    texts = "Mara is a worker.", "Mara is not a worker."
    options = [Statement.given(each, parse(FORMULAS[each])) for each in texts]
    posed = typed(question, premises=premises, options=options)
    script = "S1. From P1, P2: Mara is a worker.\nAnswer: A"
    assert (await audit_typed(posed, Reader(), script)).trace.status == "conditional"


async def test_a_sentence_that_only_the_readers_question_cites_is_set_aside():
    claim = Statement.given("The taxi is not a gift.", parse("gift(taxi) or not gift(taxi)"))
    posed = typed("The rules were suspended yesterday.", policy=POLICIES["expenses"], claim=claim)
    trace = (await audit_typed(posed, Reader("ASK 1-2 | Is it? | gift(taxi)"), "")).trace
    assert [each.text for each in trace.set_aside] == ["The rules were suspended yesterday."]


@pytest.mark.parametrize(
    ("story", "says"),
    [(LOOSE, "Yes, unless she left"), (AMOUNT, "more than 1255"), (AMOUNT, "1255 thousands")],
)
async def test_a_hedged_opinion_confirms_nothing(story, says, tmp_path):
    trace = (await story.audit(reader=story.reader(says=says), **calibrated(tmp_path))).trace
    assert (trace.status, trace.second_opinion) == ("conditional", None)


async def test_an_amount_that_no_premise_gives_is_the_models_guess_twice(tmp_path):
    model = Reader("ASK 2 | How many eggs? | 12 = ?", says="12")
    outcome = await audit_typed(
        "I bought eggs. How many?", model, "Answer: 12", **calibrated(tmp_path)
    )
    assert (outcome.trace.status, outcome.trace.solver_answer) == ("conditional", "12")


async def test_a_step_cannot_pass_for_its_number_a_hundred_times_smaller():
    model = AMOUNT.reader(formulas={"The user pays $125500.": "total = 1255"})
    outcome = await AMOUNT.audit("S1. From P1, P2: The user pays $125500.\n", reader=model)
    assert [each.status for each in outcome.trace.rejected][:1] == ["untranslatable"]


def test_everyone_does_not_plainly_cover_a_thing():
    problem = Problem((Statement("The laptop is damaged."),), Statement("Someone is damaged."))
    assert read_plainly(problem, literal=False)[0].claim.formula is None


@pytest.mark.parametrize(
    "message",
    [
        "The link carries 100 Mbps. Does the link carry more than 50 MBps?",
        "Bo lost 10 pounds. Anyone who lost more than £5 is refunded. Is Bo refunded?",
        "The car costs €12.500. Does the car cost less than €100?",
        "Nobody is allowed. Is smoking allowed?",
        "Everything is for sale. Is Mara for sale?",
    ],
)
def test_the_grammar_leaves_unclear_units_and_bare_universals_to_a_model(message):
    def is_read(*, literal):
        read, _ = read_plainly(typed(message), literal=literal)
        return all(each.formula for each in read.statements)

    assert (is_read(literal=False), is_read(literal=True)) == (False, True)
