"""From a document to a rule set, and its review."""

from contextlib import closing

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.logic.pool import SolverPool
from logictrack_vllm.policies import compile
from logictrack_vllm.policies.document import read_document
from logictrack_vllm.policies.review import Change, corrected, decided, view
from logictrack_vllm.policies.rule_set import NO_RULE, RuleSet, policies_in
from logictrack_vllm.search.roles import Replies
from tests.policies.leave import COMPILED, DOCUMENT, approved, compiled
from tests.policies.test_rule_set import STORED
from tests.scripted import Reader

NOTE = "forall x. note(x) <-> days_sick(x) > {} and not hospital(x)"


async def test_a_rule_keeps_its_section_and_its_words_and_shows_what_it_skips():
    rule = (await compiled()).rules[1]
    assert rule.section == "Paid Leave Policy > 1. Annual leave"
    assert rule.quoted == (
        "Employees accrue annual leave according to their length of service: … "
        "Length of service: 2 to 5 years; Days per year: 25"
    )


async def test_every_sentence_is_a_source_or_is_set_aside_and_the_file_keeps_it_all():
    rule_set = await compiled()
    aside = {each.text: each.reason for each in rule_set.set_aside}
    cited = {text for rule in rule_set.rules for text in rule.passages}
    assert cited | aside.keys() == {each.text for each in read_document(DOCUMENT, "leave.md")}
    assert "they have adopted a child under 6." in cited
    assert set(aside.values()) == {NO_RULE, "A formula cannot name a day without its year."}
    assert RuleSet.from_toml(rule_set.as_toml(), "leave.toml") == rule_set


async def test_the_vocabulary_has_meanings_units_and_what_to_ask_for():
    words = {
        each.symbol: (each.meaning, each.unit, each.ask) for each in (await compiled()).vocabulary
    }
    assert words["service"] == ("length of service", "years", True)
    assert words["note"] == ("needs a doctor's note", None, False)


async def test_a_number_that_the_policy_lacks_is_sent_back_once_and_then_refused():
    invented = COMPILED.replace("days_sick(x) > 3", "days_sick(x) > 9")
    assert (await compiled(invented, COMPILED)).rules[-1].formula == parse(NOTE.format(3))
    rule = (await compiled(invented)).rules[-1]
    assert rule.formula is None and "the number 9 is not in its sentences" in rule.note


async def test_an_exception_in_a_later_part_replaces_the_rule_that_it_overrides(monkeypatch):
    monkeypatch.setattr(compile, "_PART_CHARACTERS", 5)
    rule_set = await compiled(
        "1 | Staff may park. | forall x. staff(x) -> parks(x)\nEND",
        "1,2 | Staff but interns may park. | forall x. staff(x) and not intern(x) -> parks(x)\nEND",
        document="# Cars\nStaff can usually park here.\n# Interns\nThat leaves out interns.",
    )
    (rule,) = rule_set.rules
    assert (rule.section, len(rule.passages)) == ("Cars; Interns", 2)
    assert rule.formula == parse("forall x. staff(x) and not intern(x) -> parks(x)")


async def test_a_changed_policy_needs_review_only_where_it_changed():
    earlier = approved(await compiled())
    reply = f"6,7 | Who needs a note. | {NOTE.format(4)}\nEND"
    document = DOCUMENT.replace("more than 3 days", "more than 4 days")
    rule_set = await compiled(reply, document=document, earlier=earlier)
    assert [each.reviewed for each in rule_set.rules] == [True] * 5 + [False]
    assert rule_set.rules[-1].formula == parse(NOTE.format(4))
    assert await compiled("((", earlier=earlier) == earlier


async def test_a_rule_that_moved_under_another_heading_needs_review_again():
    document = DOCUMENT.replace("4. Sick leave", "4. Contractors")
    rule_set = await compiled("END", document=document, earlier=approved(await compiled()))
    assert [each.reviewed for each in rule_set.rules] == [True] * 5 + [False]


async def test_a_reviewer_sees_english_and_a_case_each_way():
    with SolverPool() as pool:
        *_, deadline, _, note = (await view(pool, await compiled())).rules
    assert note.english == (
        "The person needs a doctor's note if and only if (the person's time off sick is more than "
        "3 days and the person was not admitted to hospital)."
    )
    assert {"The person needs a doctor's note.", "The person was not admitted to hospital."} < {
        *note.allows
    }
    assert len(note.forbids) == 3 and note.forbids != note.allows
    assert (note.asks, note.decides) == (
        ["time off sick", "was admitted to hospital"],
        ["needs a doctor's note"],
    )
    assert all(each.count("-") == 2 for each in deadline.allows), "dates are shown as dates"


async def test_a_correction_in_english_rewrites_the_rule_and_is_quoted_with_it():
    before = approved(await compiled())
    model = Replies(Reader(f"6,7 | Over 5 days needs a note. | {NOTE.format(5)}\nEND"))
    change = Change(toml=before.as_toml(), correct={"rule": "P6", "text": "Make it 5 days."})
    after = await change.made(model)
    assert after.rules[:5] == before.rules[:5]
    (rule,) = after.rules[5:]
    assert (rule.formula, rule.reviewed) == (parse(NOTE.format(5)), False)
    assert (rule.source, rule.section) == (before.rules[5].source, before.rules[5].section)
    policy = approved(after).as_policy("leave")
    assert "Make it 5 days." in policy.text and "Make it 5 days." in policy.premises[5].typed


@pytest.mark.parametrize("reply", ["END", f"7 | A note. | {NOTE.format(9)}\nEND"])
async def test_a_correction_that_fails_changes_nothing(reply):
    rule_set = await compiled()
    with pytest.raises(ValueError, match="nothing was changed"):
        await corrected(Replies(Reader(reply)), rule_set, rule_set.rules[5], "Make it 5 days.")


async def test_a_removed_rules_sentences_are_set_aside_and_its_symbols_go():
    rule_set = decided(await compiled(), remove=["P6"])
    assert rule_set.set_aside[-1].reason == "its rule was removed in review"
    assert "note" not in [each.symbol for each in rule_set.vocabulary]


async def test_a_formula_that_was_edited_by_hand_is_reviewed_again():
    edited = approved(await compiled()).as_toml().replace("days_sick(x) > 3", "days_sick(x) > 30")
    rule = RuleSet.from_toml(edited, "leave.toml").for_review().rules[-1]
    assert not rule.reviewed and "30 days" in rule.english


@pytest.mark.parametrize("field", ["source", "text", "formula"])
async def test_a_server_refuses_a_rule_that_was_edited_after_its_approval(field):
    before = approved(await compiled()).as_toml()
    at = before.index(f"\n{field} = ", before.rindex("[[rules]]"))
    edited = before[:at] + before[at:].replace("3", "30", 1)
    with pytest.raises(ValueError, match=r"review P6 \(edited since its approval\) with"):
        policies_in({"leave.toml": edited})

    waiting = RuleSet.from_toml(edited, "leave.toml").for_review()
    with closing(SolverPool(1)) as pool:
        shown = (await view(pool, waiting)).rules[-1]
    assert not shown.reviewed and f'Answers show it as "{shown.text}"' in shown.note
    assert policies_in({"leave.toml": approved(waiting).as_toml()})


@pytest.mark.parametrize(
    ("old", "new"), [("ask = false", "ask = true"), ('meaning = "', 'meaning = "not ')]
)
async def test_an_edit_of_the_vocabulary_takes_approvals_away_too(old, new):
    edited = approved(await compiled()).as_toml().replace(old, new, 1)
    assert "edited since" in RuleSet.from_toml(edited, "leave.toml").unreviewed


def test_a_review_hashes_the_rules_that_were_approved_by_hand():
    reviewed = RuleSet.read(STORED).for_review().as_toml()
    assert not RuleSet.from_toml(reviewed, "a.toml").unreviewed
    edited = RuleSet.from_toml(reviewed.replace("at most $75", "at most $100"), "a.toml")
    assert edited.unreviewed == "P1 (edited since its approval)"


async def test_an_approval_outlasts_an_editors_way_of_saving():
    before = approved(await compiled()).as_toml()
    saved = before.replace("\n", "\r\n").replace(" -> ", "→").replace("3 days", "3  days")
    assert not RuleSet.from_toml(saved, "leave.toml").unreviewed


async def test_a_new_sentence_sends_its_section_back_to_review_and_undoes_no_correction():
    model = Replies(Reader(f"6,7 | Over 5 days needs a note. | {NOTE.format(5)}\nEND"))
    earlier = await compiled()
    earlier = approved(await corrected(model, earlier, earlier.rules[5], "Make it 5 days."))
    earlier = earlier.model_copy(update={"doubts": ("Legal has not signed.",)})
    undoing = f"6,7 | Who needs a note. | {NOTE.format(3)}\nEND"
    rule_set = await compiled(undoing, document=f"{DOCUMENT}\nGet well soon!", earlier=earlier)
    assert [each.reviewed for each in rule_set.rules] == [True] * 5 + [False]
    assert (rule_set.rules[5].formula, rule_set.doubts) == (parse(NOTE.format(5)), earlier.doubts)


async def test_a_sentence_that_comes_again_under_a_new_heading_is_accounted_for():
    again = "Sick leave of more than 3 days requires a doctor's note."
    document = f"{DOCUMENT}\n## Contractors\n{again}"
    rule_set = await compiled("END", document=document, earlier=approved(await compiled()))
    assert (rule_set.set_aside[-1].text, rule_set.set_aside[-1].section[-11:]) == (
        again,
        "Contractors",
    )


async def test_an_item_that_moves_to_another_list_sends_its_rule_back_to_review():
    item = "- they work at least 20 hours per week; and\n"
    document = f"{DOCUMENT.replace(item, '')}\n## Canteen\nThey eat free if:\n{item}"
    rule_set = await compiled("END", document=document, earlier=approved(await compiled()))
    assert not next(each for each in rule_set.rules if "parental" in each.text).reviewed


async def test_a_correction_that_keeps_its_rule_only_adds():
    before = await compiled()
    reply = f"6 | A note. | {NOTE.format(3)}\n7 | Late. | forall x. late(x) -> note(x)\nEND"
    after = await corrected(Replies(Reader(reply)), before, before.rules[5], "Also if late.")
    assert set(before.rules) < set(after.rules)


async def test_a_correction_can_say_who_decides_a_symbol():
    before = approved(await compiled())
    model = Replies(Reader("DECIDED | hospital(x) | was admitted to hospital |\nEND"))
    after = await corrected(model, before, before.rules[5], "Staff may not just say so.")
    assert not after.glossary().glosses["hospital"].ask
    assert [each.reviewed for each in after.rules] == [True] * 5 + [False]
