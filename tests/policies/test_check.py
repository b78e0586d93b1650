import pytest

from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.policies.check import check_rules
from logictrack_vllm.policies.rule_set import RuleSet

GUESS = "no vocabulary says what staff may state"
FLY = "forall x. pilot(x) -> fly(x)"


async def findings(*rules, version=2, guesses=False, **fields):
    entries = [
        {"text": "A rule.", "reviewed": True}
        | (each if isinstance(each, dict) else {"formula": each})
        for each in rules
    ]
    with SolverPool() as pool:
        found = await check_rules(pool, RuleSet(version=version, rules=entries, **fields))
    return [(each.message, each.fault) for each in found if guesses or GUESS not in each.message]


@pytest.mark.parametrize(
    ("rules", "faults"),
    [
        ([FLY, "pilot(mara)"], []),
        ([FLY, "tall(tom)", "pilot(mara)", "not fly(mara)"], ["P1, P3, P4 contradict each other"]),
        (["forall x. age(x) > 65 and age(x) < 18 -> free(x)"], ["P1 can never apply"]),
        (["not rain", "rain -> wet"], ["P2 can never apply, given P1"]),
        (
            [FLY, "forall x. pilot(x) and old(x) -> not fly(x)"],
            ["P2 can never apply, given P1"],
        ),
        ([{"formula": FLY, "reviewed": False}], ["not reviewed: P1"]),
        (
            [{"formula": "not tall(tom)", "english": "Tom is tall."}],
            ['the `english` of P1 is out of date; its formula says "Tom is not tall."'],
        ),
    ],
)
async def test_faults(rules, faults):
    assert [message for message, fault in await findings(*rules) if fault] == faults


async def test_in_a_version_1_file_an_english_that_differs_is_only_a_note():
    ((message, fault),) = await findings({"formula": FLY, "english": "Old words."}, version=1)
    assert ("out of date" in message, fault) == (True, False)


async def test_the_english_is_held_to_the_wording_of_the_rules_text():
    rule = {"text": "All pilots fly.", "formula": FLY, "english": "Every pilot flies."}
    assert await findings(rule) == []


async def test_twins_gaps_and_doubts_are_notes():
    found = await findings(FLY, "is_pilot(mara)", {}, doubts=["Cadets?"])
    assert [fault for _, fault in found] == [False] * 3
    assert found[-1][0].startswith("is_pilot and pilot have the same words")


async def test_symbols_that_only_share_a_word_get_no_note():
    kinds = ("sick_leave", "annual_leave", "parental_leave", "leave_approved", "senior_pilot")
    assert await findings(FLY, *(f"forall x. pilot(x) -> {each}(x)" for each in kinds)) == []


async def test_what_staff_may_state_is_named_where_it_is_a_guess():
    assert await findings(FLY, guesses=True) == [(f"{GUESS}. It is taken to be pilot", False)]


async def test_an_exception_that_was_not_folded_in_is_noted_unless_the_kinds_are_apart():
    rules = FLY, "forall x. cadet(x) -> not fly(x)"
    ((message, fault),) = await findings(*rules)
    assert message.startswith("P1 and P2 give opposite answers") and not fault
    assert await findings(*rules, "forall x. cadet(x) -> not pilot(x)") == []


async def test_a_definition_of_no_symbol_is_a_fault():
    typo = {"symbol": "pliot", "meaning": "is a pilot", "ask": False}
    assert await findings(FLY, vocabulary=[typo]) == [
        ("the vocabulary has pliot, which no rule uses", True)
    ]


@pytest.mark.parametrize(
    ("facts", "answer", "failure"),
    [
        (["pilot(mara)"], "True", None),
        (["pilot(mara)"], True, None),
        ([], "unknown", None),
        ([], "True", "should be True, but is Unknown"),
        (["pilot(mara)"], "False", "should be False, but is True, by P1, fact 1"),
        (["pilot(mara)", "not fly(mara)"], "True", "should be True, but is Inconsistent"),
        (["pilot(mara) > mara"], "True", "does not fit the rules"),
    ],
)
async def test_cases(facts, answer, failure):
    case = {"name": "it", "facts": facts, "claim": "fly(mara)", "answer": answer}
    found = await findings(FLY, cases=[case])
    assert [message.startswith(f'case "it" {failure}') for message, _ in found] == [True] * bool(
        failure
    )


async def test_among_many_rules_only_the_dead_one_is_named():
    rules = [f"forall x. age(x) = {n} -> fly(x)" for n in range(20)]
    rules[11] = "forall x. age(x) < 0 -> fly(x)"
    rules += ["rain -> wet", "not rain -> dry", "forall x. age(x) >= 0"]
    assert await findings(*rules) == [("P12 can never apply, given P23", True)]
