"""Playwright's async API, since its blocking one would hold the thread's event loop."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.page.site import running_site

expect.set_options(timeout=30_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH; on Debian, run `apt-get install chromium`")
    async with async_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield await playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """Fails its test on an uncaught error, or on anything that the content policy had to block."""
    page = await browser.new_page()
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    yield page
    await page.close()
    assert faults == []


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    with running_site(tmp_path_factory.mktemp("calibrations")) as site:
        yield site


@pytest.fixture
def site(_site):
    _site.reset()
    return _site
