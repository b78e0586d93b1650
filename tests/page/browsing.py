"""What a user does on the page, and where they look."""

from playwright.async_api import expect

from tests.page.traces import QUESTION

PHONE = {"width": 375, "height": 667}
KEY = "a-secret-key"


async def ask(page, url, text=QUESTION):
    await page.goto(url)
    await say(page, text)


async def say(page, text):
    await page.locator("#message").fill(text)
    await press(page, "Check")


async def press(within, name):
    await within.get_by_role("button", name=name, exact=True).click()


async def enter_key(page, key=KEY):
    await expect(page.get_by_label("API key")).to_be_focused()
    await page.keyboard.insert_text(key)
    await page.keyboard.press("Enter")


async def downloaded(page, button, folder):
    async with page.expect_download() as started:
        await press(page, button)
    download = await started.value
    await download.save_as(path := folder / download.suggested_filename)
    return path


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def region(page, name):
    return page.get_by_role("region", name=name)


def verdict(page):
    return region(page, "Verdict").get_by_role("heading")
