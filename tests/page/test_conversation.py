import pytest
from fastapi import Response
from playwright.async_api import expect

from tests.page.browsing import ask, press, region, say, verdict
from tests.page.traces import BASKET, ENDING, QUESTION, SHIPS, WORKER, rewinding, shopping
from tests.scripted import Scripted, audit, typed

pytestmark = pytest.mark.asyncio(loop_scope="module")

FOLLOW_UP = "Is Mara a worker?"
SO_SHE_IS = f"{WORKER}Answer: True"


def sent(site):
    return [each["content"] for each in site.received[-1]["messages"]]


async def two_turns(page, site):
    site.reasoner = Scripted(WORKER + ENDING, SO_SHE_IS)
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("Yes verified")
    await say(page, FOLLOW_UP)
    await expect(page.get_by_role("button", name="Download as HTML")).to_have_count(2)


async def test_a_follow_up_sends_back_the_reply_unchanged_and_a_new_conversation_nothing(
    page, site
):
    await two_turns(page, site)
    reply = (await audit(Scripted(WORKER + ENDING), typed(QUESTION))).content
    assert site.received[-1]["messages"] == [
        {"role": "user", "content": QUESTION},
        {"role": "assistant", "content": reply},
        {"role": "user", "content": FOLLOW_UP},
    ]
    await press(page, "New conversation")
    site.reader, site.reasoner = shopping(), Scripted(SHIPS)
    await say(page, BASKET)
    await expect(verdict(page)).to_have_text("Yes verified")
    assert sent(site) == [BASKET]


async def test_a_conversation_and_what_is_half_typed_survive_a_reload(page, site):
    await two_turns(page, site)
    verdicts, history = await region(page, "Verdict").all_text_contents(), sent(site)
    await page.get_by_label("Add a fact").fill("Is Mara a pilot?")
    await page.reload()
    await expect(region(page, "Verdict")).to_have_text(verdicts)
    await press(page, "Check")
    await expect(page.get_by_role("button", name="Download as HTML")).to_have_count(3)
    assert (sent(site)[:3], sent(site)[4:]) == (history, ["Is Mara a pilot?"])


async def test_a_browser_that_cannot_keep_a_result_says_so(page, site):
    site.reasoner = rewinding()
    await page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("Yes verified")
    await expect(page.get_by_role("alert")).to_contain_text("will not survive a reload")


async def test_a_message_that_failed_is_left_out_and_can_be_tried_again(page, site):
    site.reply = Response(status_code=429)
    await ask(page, site.url, "Mara is a cook.")
    await expect(page.get_by_role("alert")).to_be_visible()
    await say(page, QUESTION)
    await expect(page.get_by_role("alert")).to_have_count(2)
    site.reply, site.reasoner = None, rewinding()
    await press(page.locator(".turn").last, "Try again")
    await expect(verdict(page)).to_have_text(["No verdict", "Yes verified"])
    assert sent(site) == [QUESTION]


async def test_an_edit_marks_its_verdict_and_the_later_ones_until_it_is_undone(page, site):
    await two_turns(page, site)
    marks = page.get_by_text("Out of date").filter(visible=True)
    await press(page.locator(".turn").first, "Edit")
    await expect(marks).to_have_count(0)
    await page.keyboard.type("!")
    await expect(marks).to_have_count(2)
    await page.keyboard.press("Backspace")
    await expect(marks).to_have_count(0)
    await page.keyboard.type("!")
    await press(page, "Cancel")
    await expect(marks).to_have_count(0)
    await expect(page.locator(".message p")).to_have_text([QUESTION, FOLLOW_UP])


async def test_checking_an_edited_message_replaces_it_and_asks_before_it_drops_others(page, site):
    await two_turns(page, site)
    site.reader, site.reasoner = shopping(), Scripted(SHIPS)
    await press(page.locator(".turn").first, "Edit")
    await page.get_by_label("Edit your message").fill(BASKET)
    await press(page, "Check again")  # Playwright says no to a dialog that nobody listens for.
    assert len(site.received) == 2
    page.once("dialog", lambda dialog: dialog.accept())
    await press(page, "Check again")
    await expect(verdict(page)).to_have_text(["Yes verified"])
    assert sent(site) == [BASKET]


async def test_an_example_destroys_neither_typed_text_nor_the_users_conversation(page, site):
    site.reasoner = Scripted(WORKER + ENDING, SO_SHE_IS)
    await page.goto(site.url)
    await page.get_by_label("ask a question").fill(FOLLOW_UP)
    await press(page, "A chain")
    await expect(verdict(page)).to_have_text("Yes verified")
    await expect(page.get_by_label("Add a fact")).to_have_value(FOLLOW_UP)
    await press(page, "Check")
    await expect(page.get_by_role("group", name="Examples")).to_be_hidden()
