"""The checks on a model's lines, none of which needs any English."""

import pytest

from logictrack_vllm.logic.parser import parse
from logictrack_vllm.reading.model import CutOff
from logictrack_vllm.reading.reader import Task, Unusable, read
from logictrack_vllm.search.roles import Replies
from tests.scripted import Reader

ASK = "ASK 2 | Is Bo in? | admitted(bo)"
GOOD, BAD = f"1 | Bo is a member. | member(bo)\n{ASK}", f"1 | Bo is a member. | member(x)\n{ASK}"


async def reading(model, sentence="Bo is a member.", *, repair=False):
    return await read(Replies(model), Task((sentence, "Is Bo admitted?")), repair=repair)


async def line(sentence, formula, sources="1"):
    model = Reader(f"{sources} | In plain words. | {formula}\n{ASK}")
    (only,) = (await reading(model, sentence)).premises
    return only


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        ("It costs $1,250.50.", "cost = 1250.5"),
        ("Tax is 15% of $2 million.", "tax = 0.15 * 2000000"),
        ("Bo is twenty-five.", "age(bo) = 25"),
        ("It takes 5 hours.", "minutes = 5 * 60"),
        ("It came on 9 May 2031.", "came = 2031-05-09"),
        ("Bo was admitted.", "admitted(bo)"),
    ],
)
async def test_a_line_that_keeps_to_its_source_stands(sentence, formula):
    assert (await line(sentence, formula)).formula == parse(formula)


@pytest.mark.parametrize(
    ("sentence", "formula", "cause"),
    [
        ("Bo paid $30 and $45.", "paid(bo) = 75.5", "the number 75.5"),
        ("Bo paid $30 and $46.", "paid(bo) = 76", "the number 76"),
        ("It came on 9 May 2031.", "came = 2031-05-19", "the date 2031-05-19"),
        ("It came on 9 May 2031.", "came = 2032-05-09", "the date 2032-05-09"),
        ("Members pay.", "member(x) and pays(x)", "no quantifier"),
        ("Bo is a member.", "member(bo) -> pays(x1)", "no quantifier"),
        ("Members pay.", "member(", ""),
        ("Bo is a member.", "member(bo) and member(bo) > 1", "member"),
        ("Bo is a member.", "admitted(bo)", "answers the question"),
        ("Bo is a member.", "member(bo) and not admitted(bo)", "answers the question"),
    ],
)
async def test_a_line_that_fails_a_check_loses_its_formula(sentence, formula, cause):
    refused = await line(sentence, formula)
    assert (refused.formula, refused.fault, cause in refused.reason) == (None, True, True)


@pytest.mark.parametrize("sources", ["2", "1,2", "-", "99"])
async def test_neither_the_question_nor_an_assumption_can_state_the_claim(sources):
    assert (await line("Bo is a member.", "admitted(bo)", sources)).formula is None


@pytest.mark.parametrize(
    "reply",
    [
        f"Here is the logic:\n\n```text\n{GOOD}\n```\nHope that helps!",
        f"- 1 | Bo is a member. | `member(bo)`\n- {ASK}",
        "**1** | **Bo is a member.** | member(bo).\r\n**ASK 2** | Is Bo in? | admitted(bo)\r\n",
        "[1] | Bo is a member. | member(bo)\nASK [2]|Is Bo in?|admitted(bo)",
    ],
)
async def test_markdown_around_a_reply_makes_no_difference(reply):
    dressed, bare = await reading(Reader(reply)), await reading(Reader(GOOD))
    assert (dressed.premises, dressed.goals) == (bare.premises, bare.goals)


@pytest.mark.parametrize("reply", ["", "Yes, Bo is in.", "1 | Bo is a member. | member(bo)"])
async def test_a_reply_without_the_question_is_no_reading(reply):
    with pytest.raises(Unusable):
        await reading(Reader(reply))


@pytest.mark.parametrize(
    ("replies", "calls", "faults"),
    [
        ([GOOD], 1, 0),
        ([f"1 | It is vague. | ?\n{ASK}"], 1, 0),
        ([BAD, GOOD], 2, 0),
        ([BAD, BAD, GOOD], 2, 1),
        ([BAD, "Sorry."], 2, 1),
        ([BAD, [CutOff("too long")]], 2, 1),
    ],
)
async def test_a_fault_of_form_is_sent_back_once(replies, calls, faults):
    model = Reader(*replies)
    found = await reading(model, repair=True)
    assert (len(model.calls), len(found.faults)) == (calls, faults)


async def test_a_rule_without_its_quantifier_is_about_everyone():
    found = await line("Members pay.", "member(x) -> pays(x)")
    assert found.formula == parse("forall x. member(x) -> pays(x)")


async def test_a_lead_in_stands_for_its_items_and_their_numbers():
    task = Task(("You are in if:", "- you are 18", "Is Bo admitted?"))
    reply = "1 | Adults are in. | forall x. age(x) >= 18 -> admitted(x)\nASK 3 | In? | admitted(bo)"
    (rule,) = (await read(Replies(Reader(reply)), task, repair=False)).premises
    assert (rule.sources, rule.fault) == ((0, 1), False)


@pytest.mark.parametrize(
    "reply",
    [
        f"| n | Words | Logic |\n|---|---|---|\n| 1 | Bo is a member. | member(bo) |\n| {ASK} |",
        f"1. 1 | Bo is a member. | member(bo)\n2. {ASK}",
    ],
)
async def test_a_table_or_a_numbered_list_is_read_like_lines(reply):
    found = await reading(Reader(reply))
    assert [each.formula for each in found.premises] == [parse("member(bo)")]
    assert found.goals[0].formula == parse("admitted(bo)")


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ("1 | Bo is in. | admitted(bo)\nASK 2 | Is Bo in? | ?", ("admitted(bo)",)),
        ("2 | The fee is 100. | fee(bo) = 100\nASK 2 | What is the fee? | fee(bo) = ?", ()),
    ],
)
async def test_no_line_can_state_a_given_claim_or_the_amount_that_is_asked(reply, asked):
    task = Task(("Bo is a member.", "And so?"), asked=tuple(map(parse, asked)))
    (refused,) = (await read(Replies(Reader(reply)), task, repair=False)).premises
    assert "answers the question" in refused.reason
