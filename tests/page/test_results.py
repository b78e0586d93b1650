"""How a result reads, and the ways to keep one."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect

from logictrack_vllm.cli.main import main
from tests.page.browsing import PHONE, ask, downloaded, fits, region, verdict
from tests.page.traces import BASKET, MARKUP, QUESTION, SHIPS, rewinding, shopping, stubborn
from tests.scripted import Reader, Scripted

pytestmark = pytest.mark.asyncio(loop_scope="module")

PLAIN = {"messages": [{"role": "user", "content": QUESTION}], "logictrack": {}}


async def test_a_counterexample_and_the_lines_that_a_reason_names_are_in_english(page, site):
    site.reader = shopping(40, says="Unknown")
    cheap = "S1. From P2: The basket costs $30.\n"
    site.reasoner = Scripted(cheap, SHIPS, "S1. Open: The basket ships free.\nAnswer: Unknown")
    await ask(page, site.url, BASKET.replace("64", "40"))
    await expect(verdict(page)).to_have_text("Not settled either way conditional")
    await expect(region(page, "Verdict").locator(".scenario")).to_have_text(
        [
            "It could be that the basket ships free, and the basket costs $40.",
            "It could be that the basket does not ship free, and the basket costs $40.",
        ]
    )
    await expect(page.locator(".rejected")).to_contain_text(
        ["P2: The basket costs $40.", "It could be that the basket does not ship free"]
    )


async def test_a_refuted_answer_is_not_the_headline(page, site):
    site.reasoner = stubborn()
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("The model's answer is wrong refuted")
    await expect(region(page, "Verdict")).to_contain_text("“No”, but the solver finds “Yes”.")
    await expect(region(page, "Verdict")).to_contain_text("P3: Mara is a pilot.")


async def test_neither_side_of_a_dispute_is_the_headline(page, site):
    site.reader, site.reasoner = shopping(says="No"), Scripted(SHIPS)
    await ask(page, site.url, BASKET)
    await expect(verdict(page)).to_have_text("The model and the solver disagree unverified")
    await expect(region(page, "Verdict")).to_contain_text("answers “No”, and the solver “Yes”.")


async def test_what_is_proved_to_be_open_is_neither_green_nor_called_verified(page, site):
    site.reasoner = Scripted("S1. Open: Mara is a cook.\nAnswer: Unknown")
    await ask(page, site.url, QUESTION.replace("Mara insured", "Mara a cook"))
    await expect(verdict(page)).to_have_text("Not settled either way left open")
    await expect(region(page, "Verdict")).to_contain_text("neither a yes nor a no")
    await expect(page.locator(".step .heading")).to_have_text(
        "Not settled either way: “Mara is a cook.”left open"
    )
    await expect(page.locator(".node")).to_have_count(2)
    await expect(page.locator(".good")).to_have_count(0)


async def test_a_long_rule_is_whole_in_the_proof_on_a_phone(page, site):
    rule = (
        "An order that costs at least $50, counting neither gift wrap nor vouchers nor the "
        "Donaudampfschifffahrtsgesellschaft's surcharge, ships free at any time of year."
    )
    reading = f"1 | {rule} | forall x. costs_dollars(x) >= 50 -> ships_free(x)\n"
    reading += "2 | The basket costs $64. | costs_dollars(basket) = 64\n"
    site.reader = Reader(f"{reading}ASK 3 | Does the basket ship free? | ships_free(basket)")
    site.reasoner = Scripted(SHIPS)
    await page.set_viewport_size(PHONE)
    await ask(page, site.url, BASKET)
    await expect(page.locator(".node")).to_have_count(4)
    lines = await page.locator(".node").first.locator(".words").all_text_contents()
    assert "".join(lines).replace(" ", "") == rule.replace(" ", "")
    assert await fits(page)


async def test_the_download_for_replay_replays_and_has_its_time(page, site, tmp_path, capsys):
    site.reader, site.reasoner = shopping(), Scripted(SHIPS)
    await ask(page, site.url, BASKET)
    file = await downloaded(page, "Download for replay", tmp_path)
    record = json.loads(file.read_text())
    assert (record["message"], record["model"]) == (BASKET, "scripted")
    assert datetime.now(UTC) - datetime.fromisoformat(record["time"]) < timedelta(minutes=5)
    assert record["logictrack"]["status"] == "verified"
    assert await asyncio.to_thread(main, ["replay", str(file)]) == 0
    assert "1 of 1" in capsys.readouterr().out


async def test_the_html_download_loads_nothing_and_keeps_text_as_text(page, site, tmp_path):
    site.reasoner = rewinding()
    message = f"{QUESTION} {MARKUP} $& >null</script>"
    # The reader would stumble on the markup, so only the page gets to see it.
    await page.route("**/chat/completions", lambda route: route.continue_(post_data=PLAIN))
    await ask(page, site.url, message)
    file = await downloaded(page, "Download as HTML", tmp_path)
    shown = await region(page, "Verdict").text_content()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await page.goto(file.as_uri())
    await expect(region(page, "Verdict")).to_have_text(shown)
    await expect(page.locator(".title")).to_have_text(message)
    await expect(page.locator(".node")).to_have_count(6)
    assert (await page.locator("script, img").count(), requests) == (2, [page.url])


async def test_in_print_a_result_has_no_controls_and_fits_the_paper(page, site):
    site.reasoner = rewinding()
    await ask(page, site.url)
    await expect(page.locator(".node")).to_have_count(6)
    await page.emulate_media(media="print", color_scheme="dark")
    await page.set_viewport_size({"width": 700, "height": 990})
    await expect(page.locator(":is(button, textarea, select, nav):visible")).to_have_count(0)
    await expect(page.get_by_text(QUESTION)).to_be_visible()
    await expect(page.locator("html")).to_have_css("color-scheme", "light")
    assert await fits(page)
