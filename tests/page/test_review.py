"""From a policy to a saved rule set, with no knowledge of logic."""

import asyncio

import pytest
from fastapi.responses import JSONResponse
from playwright.async_api import expect

from logictrack_vllm.policies.rule_set import RuleSet, load_policies
from tests.page import leave
from tests.page.browsing import PHONE, downloaded, fits, press, region
from tests.page.traces import MARKUP
from tests.scripted import HANG

pytestmark = pytest.mark.asyncio(loop_scope="module")

CORRECTION = "A note is needed exactly when you are off for more than 5 days."
CORRECTED = "4,5 | Over 5 days needs a note. | forall x. needs_note(x) <-> sick_days(x) > 5\nEND"


async def open_file(page, name, text, encoding="utf-8"):
    async with page.expect_file_chooser() as chooser:
        await press(page, "Open…")
    file = {"name": name, "mimeType": "", "buffer": text.encode(encoding)}
    await (await chooser.value).set_files(file)


async def compile_policy(page, site, policy=leave.POLICY):
    site.reader = leave.Translator(leave.COMPILED)
    await page.goto(site.url)
    await page.get_by_role("link", name="Review a policy").click()
    await open_file(page, "leave.md", policy)
    await expect(progress(page)).to_have_text("leave.toml · 0 of 4 rules approved · not saved")


def progress(page):
    return page.get_by_role("status")


def rule(page, name):
    return page.get_by_role("listitem", name=f"Rule {name}")


async def type_correction(card, text=CORRECTION):
    await card.get_by_text("Correct it").click()
    await card.get_by_role("textbox").fill(text)


async def test_each_rule_stands_beside_its_source_with_its_cases_and_no_formula(page, site):
    await page.set_viewport_size(PHONE)
    await compile_policy(page, site, leave.POLICY.replace("hardship", f"hardship `{MARKUP}`"))
    await expect(rule(page, "P4").locator(".pair > div")).to_contain_text(
        [
            "3. Sick leaveSick leave of more than 3 days requires a doctor's note.",
            "sick leave is more than 3 days, then the person needs a doctor's note.",
            "The person needs a doctor's note.",
            "The person does not need a doctor's note.",
            "Staff may statesick leave",
            "Only the rules decideneeds a doctor's note",
        ]
    )
    await expect(page.locator("code:visible")).to_have_count(0)
    await expect(region(page, "Set aside")).to_contain_text(MARKUP)
    await expect(region(page, "Set aside")).to_contain_text("It is up to a manager")
    assert await fits(page)


async def test_a_corrected_and_approved_policy_is_saved_as_a_file_to_serve(page, site, tmp_path):
    await compile_policy(page, site)
    for name in ("P1", "P2", "P3", "P4"):
        await press(rule(page, name), "Approve")
    site.reader = leave.Translator(CORRECTED)
    await type_correction(rule(page, "P4"))
    await press(rule(page, "P4"), "Rewrite the rule")
    await expect(rule(page, "P4")).to_contain_text(f"Corrected in review: {CORRECTION}")
    await expect(rule(page, "P4")).to_be_focused()
    await expect(progress(page)).to_contain_text("3 of 4 rules approved")
    await press(rule(page, "P4"), "Approve")
    saved = await downloaded(page, "Save", tmp_path)
    await expect(progress(page)).to_have_text("leave.toml · 4 of 4 rules approved · saved")
    assert "more than 5 days" in RuleSet.read(saved).rules[3].english
    assert list(load_policies(saved)) == ["leave"]


async def test_approvals_keep_to_their_rules_when_ids_shift_and_can_be_undone(page, site):
    await compile_policy(page, site)
    await press(rule(page, "P3"), "Approve")
    await press(rule(page, "P1"), "Remove")
    await expect(page.locator(".rule .badge")).to_have_text(["to review", "approved", "to review"])
    await press(page, "Undo")
    await expect(progress(page)).to_contain_text("1 of 4 rules approved")
    await press(page, "Undo")
    await expect(progress(page)).to_contain_text("0 of 4 rules approved")


async def test_text_that_was_set_aside_can_be_made_a_rule(page, site):
    await compile_policy(page, site)
    site.reader = leave.Translator(
        "FACT | hardship(x) | is in hardship |\nDECIDED | extra(x) | may ask for extra days |\n"
        "5 | Hardship allows a request. | forall x. hardship(x) -> extra(x)\nEND"
    )
    await page.get_by_text("Make it a rule").click()
    await press(region(page, "Set aside"), "Add the rule")
    await expect(rule(page, "P5")).to_contain_text("Corrected in review: Managers may grant")


async def test_a_rule_set_file_opens_with_its_faults_and_a_broken_one_is_named(page, site):
    rules = {"Every intern is paid.": "", "No intern is paid.": "not "}
    toml = "version = 2\n" + "".join(
        f'[[rules]]\ntext = "{text}"\nformula = "forall x. intern(x) -> {sign}paid(x)"\n'
        for text, sign in rules.items()
    )
    site.reader = leave.Translator("")
    await page.goto(f"{site.url}#review")
    await open_file(page, "pay.toml", toml)
    await expect(region(page, "Findings")).to_contain_text("P1 can never apply, given P2.")
    await open_file(page, "broken.toml", "rules = [")
    await expect(page.get_by_role("alert")).to_contain_text("broken.toml")
    await open_file(page, "old.txt", "Lunch is £9.", encoding="cp1252")
    await expect(page.get_by_role("alert")).to_contain_text("UTF-8")
    await expect(progress(page)).to_have_text("pay.toml · 0 of 2 rules approved · saved")


async def test_a_correction_that_is_refused_or_stopped_loses_nothing(page, site):
    await compile_policy(page, site)
    await press(rule(page, "P1"), "Approve")
    await type_correction(rule(page, "P4"))
    site.reply = JSONResponse({"error": {"message": "this server withholds its text"}}, 403)
    await press(rule(page, "P4"), "Rewrite the rule")
    await expect(page.get_by_role("alert")).to_contain_text("This server withholds its text.")
    site.reply, site.reader = None, leave.Translator([HANG])
    await press(rule(page, "P4"), "Rewrite the rule")
    await expect(page.get_by_role("button", name="Save")).to_be_disabled()
    await press(page, "Stop")
    await press(rule(page, "P2"), "Approve")
    await expect(progress(page)).to_contain_text("2 of 4 rules approved")
    await expect(rule(page, "P4").get_by_role("textbox")).to_have_value(CORRECTION)


async def test_unsaved_work_is_asked_about_and_survives_a_reload(page, site, tmp_path):
    await compile_policy(page, site)
    await press(rule(page, "P1"), "Approve")
    await type_correction(rule(page, "P4"))
    asked = asyncio.Queue()

    async def stay_or_reload(dialog):
        await (dialog.dismiss() if dialog.type == "confirm" else dialog.accept())
        asked.put_nowait(dialog.type)

    page.on("dialog", stay_or_reload)
    await open_file(page, "other.md", leave.POLICY)
    assert await asked.get() == "confirm"
    await page.reload()
    assert await asked.get() == "beforeunload"
    await expect(progress(page)).to_have_text("leave.toml · 1 of 4 rules approved · not saved")
    await expect(rule(page, "P4").get_by_role("textbox")).to_have_value(CORRECTION)
    await rule(page, "P4").get_by_role("textbox").clear()
    await downloaded(page, "Save", tmp_path)
    await page.reload()
    assert asked.empty()
