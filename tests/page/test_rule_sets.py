"""Staff's questions under a rule set."""

import asyncio
import json

import pytest
import pytest_asyncio
from playwright.async_api import expect

from logictrack_vllm.cli.main import main
from logictrack_vllm.policies.rule_set import load_policies
from tests.page import leave
from tests.page.browsing import KEY, PHONE, downloaded, enter_key, fits, press, region, say, verdict
from tests.scripted import Scripted

pytestmark = pytest.mark.asyncio(loop_scope="module")

WHOLE_CASE = f"{leave.CASE} I do 30 hours a week."
GRANTED = "You get paid parental leave. verified"


@pytest_asyncio.fixture(loop_scope="module", autouse=True)
async def _loaded(site, tmp_path):
    site.rules = await leave.reviewed(tmp_path)
    site.reader, site.reasoner = leave.told_hours(), Scripted(leave.PROOF)


def menu(page, name="Rules"):
    return page.get_by_role("combobox", name=name)


async def choose_leave(page, site):
    await page.goto(site.url)
    await menu(page).select_option("leave")


async def test_the_rules_can_be_read_before_a_question_and_are_whole_on_a_phone(page, site):
    await page.set_viewport_size(PHONE)
    await choose_leave(page, site)
    await page.get_by_text("Read the rules").click()
    passages = region(page, "The rules").get_by_role("listitem")
    await expect(passages.locator("figcaption")).to_have_text(
        ["1. Annual leave", "2. Parental leave", "3. Sick leave"]
    )
    await expect(passages.first.get_by_text("Applied as")).to_have_count(2)
    await expect(passages.nth(1).locator("blockquote")).to_have_text(leave.PARENTAL)
    assert site.received == [] and await fits(page)


async def test_an_answer_quotes_the_rules_and_facts_that_decided_it_and_no_formula(page, site):
    await choose_leave(page, site)
    await say(page, WHOLE_CASE)
    await expect(verdict(page)).to_have_text(GRANTED)
    grounds = region(page, "Grounds")
    await expect(grounds.locator(".quotation")).to_have_text(f"2. Parental leave{leave.PARENTAL}")
    await expect(grounds).to_contain_text("36 months. You wrote: “I've been here 3 years.”")
    await expect(page.locator("code:visible")).to_have_count(0)
    await page.get_by_text("How it was checked").click()
    await expect(page.locator(".given .label:visible")).to_have_text(["P3", "P5", "P6", "Claim"])
    await expect(page.get_by_text("3 other rules")).to_be_visible()


@pytest.mark.parametrize("withholds", [False, True])
async def test_a_missing_fact_is_asked_for_and_the_reply_settles_it(page, site, withholds):
    site.withholds, site.reader = withholds, leave.lacking_hours()
    site.reasoner = Scripted(leave.OPEN, leave.PROOF)
    await choose_leave(page, site)
    await say(page, leave.CASE)
    await expect(verdict(page)).to_have_text("More facts are needed left open")
    await expect(region(page, "Verdict").get_by_role("listitem")).to_have_text(
        ["What is your working week, in hours?"]
    )
    if not withholds:
        await expect(region(page, "Grounds").locator("blockquote")).to_have_text(leave.PARENTAL)
    site.reader = leave.told_hours(sentence=4)
    await page.get_by_label("Answer the questions").fill("I do 30 a week.")
    await press(page, "Check")
    await expect(verdict(page).last).to_have_text(GRANTED)
    await expect(region(page, "Grounds").last).to_contain_text("You wrote: “I do 30 a week.”")


async def test_a_counterexample_speaks_to_whoever_asked(page, site):
    site.reader = leave.lacking_hours()
    site.reasoner = Scripted("S1. From P3, P5: You get paid parental leave.\n", leave.OPEN)
    await choose_leave(page, site)
    await say(page, leave.CASE)
    await expect(page.locator(".rejected .scenario")).to_contain_text(
        "It could be that you do not get parental leave, and your service is 36"
    )


async def test_a_rule_in_the_message_is_shown_as_not_used(page, site):
    site.reader = leave.Translator(
        "1 | Nobody needs a note. | forall x. not needs_note(x)\n"
        "ASK 2 | Does the user get leave? | gets_parental_leave(user)",
        says="Unknown",
    )
    site.reasoner = Scripted(leave.OPEN)
    await choose_leave(page, site)
    await say(page, "Nobody here needs a note. So can I take the baby leave?")
    await expect(region(page, "Grounds")).to_contain_text(
        "Not used: only the policy may say that“Nobody here needs a note.”"
    )


async def test_both_downloads_have_the_rule_sets_hash(page, site, tmp_path):
    sha256 = load_policies(site.rules)["leave"].rules.sha256
    await choose_leave(page, site)
    await say(page, WHOLE_CASE)
    trace = await downloaded(page, "Download for replay", tmp_path)
    assert json.loads(trace.read_text())["logictrack"]["rules"]["sha256"] == sha256
    assert await asyncio.to_thread(main, ["replay", str(trace)]) == 0
    await page.goto((await downloaded(page, "Download as HTML", tmp_path)).as_uri())
    await expect(verdict(page)).to_have_text(GRANTED)
    await expect(region(page, "Verdict")).to_contain_text(f"rule set leave · SHA-256 {sha256}")
    await expect(page.get_by_text(leave.PARENTAL, exact=True)).to_be_visible()


async def test_the_rule_set_stays_chosen_when_the_key_is_entered_again(page, site):
    await choose_leave(page, site)
    site.key = KEY
    await say(page, WHOLE_CASE)
    await enter_key(page)
    await expect(verdict(page)).to_have_text(GRANTED)
    assert [each["logictrack"]["rules"] for each in site.received] == ["leave", "leave"]
    await page.reload()
    await expect(verdict(page)).to_have_text(GRANTED)
    await enter_key(page)
    await expect(menu(page)).to_have_value("leave")


async def test_a_rule_set_that_the_server_has_lost_is_refused_and_not_dropped(page, site):
    await choose_leave(page, site)
    site.rules = None
    await page.reload()
    await say(page, WHOLE_CASE)
    await expect(page.get_by_role("alert")).to_contain_text("no such rule set")


async def test_a_server_that_withholds_offers_no_way_round_its_rule_sets(page, site):
    site.withholds = True
    await page.goto(site.url)
    await expect(menu(page).get_by_role("option")).to_have_text(["leave"])
    await expect(page.get_by_role("group", name="Examples")).to_be_hidden()


async def test_the_model_menu_has_no_rule_set_and_the_result_names_the_chosen_model(page, site):
    site.models = ["base", "tuned"]
    await choose_leave(page, site)
    await expect(menu(page, "Model").get_by_role("option")).to_have_text(["Default", *site.models])
    await menu(page, "Model").select_option("tuned")
    await say(page, WHOLE_CASE)
    await expect(region(page, "Verdict")).to_contain_text("tuned · rule set leave")
