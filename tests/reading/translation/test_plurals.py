import pytest

from logictrack_vllm.audit.plurals import pronoun_doubts
from logictrack_vllm.audit.trace import Given
from tests.scripted import Phrasebook, Scripted, audit, problem

OPEN = {
    "If someone owns boats, they must be insured.": "forall x. owns_boats(x) -> must_be_insured(x)",
    "If someone owns the boats, they must be insured.": (
        "forall x. owns(x, boats) -> must_be_insured(x)"
    ),
    "If someone owns some boats, they must be insured.": (
        "forall x. (exists y. boat(y) and owns(x, y)) -> must_be_insured(x)"
    ),
    "If someone has at least 3 boats, they must be insured.": (
        "forall x. has_boats(x) >= 3 -> must_be_insured(x)"
    ),
    "If someone owns a boat and a car, they must be insured.": (
        "forall x. owns_boat(x) and owns_car(x) -> must_be_insured(x)"
    ),
    "If someone owns gold and silver, they must be insured.": (
        "forall x. owns_gold(x) and owns_silver(x) -> must_be_insured(x)"
    ),
    "If Tom owns boats, they must be insured.": "owns_boats(tom) -> must_be_insured(tom)",
    "Members may sail boats if they are insured.": (
        "forall x. member(x) and insured(x) -> may_sail_boats(x)"
    ),
    "Owners of boats must pay if they are old.": (
        "forall x. owner_of_boats(x) and old(x) -> must_pay(x)"
    ),
    "Unless they are insured, members must sell boats.": (
        "forall x. member(x) and not insured(x) -> must_sell_boats(x)"
    ),
}
CLEAR = {
    "If someone owns boats, they are a sailor.": "forall x. owns_boats(x) -> sailor(x)",
    "If someone sings and owns a boat, they must be insured.": (
        "forall x. sings(x) and owns_boat(x) -> must_be_insured(x)"
    ),
    "If someone owns a boat or a car, they must be insured.": (
        "forall x. owns_boat(x) or owns_car(x) -> must_be_insured(x)"
    ),
    "If someone can swim and dive, they may sail boats.": (
        "forall x. can_swim(x) and can_dive(x) -> may_sail_boats(x)"
    ),
    "If someone knows James, they are lucky.": "forall x. knows(x, james) -> lucky(x)",
    "If someone works at least 40 hours, they are tired.": (
        "forall x. works_hours(x) >= 40 -> tired(x)"
    ),
    "Night pilots must rest if they fly.": "forall x. night_pilot(x) and fly(x) -> must_rest(x)",
    "Unless they are insured, night pilots must rest.": (
        "forall x. night_pilot(x) and not insured(x) -> must_rest(x)"
    ),
    "Anyone who owns boats must be insured.": "forall x. owns_boats(x) -> must_be_insured(x)",
    "If you own boats, you must be insured.": "forall x. own_boats(x) -> must_be_insured(x)",
    "If someone owns boats, he or she must be insured.": (
        "forall x. owns_boats(x) -> must_be_insured(x)"
    ),
}


@pytest.mark.parametrize(("text", "formula"), [*OPEN.items(), *CLEAR.items()])
def test_they_is_doubted_where_it_could_mean_the_objects(text, formula):
    assert bool(pronoun_doubts([Given(text=text, formula=formula)])) == (text in OPEN)


@pytest.mark.parametrize(("reviewed", "status"), [(False, "conditional"), (True, "verified")])
async def test_the_doubt_caps_the_answer_unless_a_person_reviewed_the_formula(reviewed, status):
    rule = next(iter(OPEN.items()))
    claim = "Tom must be insured.", "must_be_insured(tom)"
    posed = problem([rule if reviewed else rule[0], ("Tom owns boats.", "owns_boats(tom)")], claim)
    reasoner = Scripted("S1. From P1, P2: Tom must be insured.\nAnswer: True")
    outcome = await audit(reasoner, posed, translator=Phrasebook(OPEN))
    assert outcome.trace.status == status
