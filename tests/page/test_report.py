import json

import pytest
from playwright.async_api import expect

from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.cli.main import main
from tests.page.traces import MARKUP, finished_chain, rewound, with_markup
from tests.scripted import PREMISES, Scripted, audit, problem

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture
def show(page, tmp_path):
    async def show(*lines):
        source, out = tmp_path / "traces.jsonl", tmp_path / "report.html"
        source.write_text("\n".join(lines), encoding="utf-8")
        main(["report", str(source), "--out", str(out)])
        await page.goto(out.as_uri())

    return show


async def test_a_lone_trace_is_open_and_the_report_loads_nothing(page, show):
    requests = []
    page.on("request", requests.append)
    await show((await rewound()).model_dump_json())
    await expect(page.get_by_role("heading", name="True verified")).to_be_visible()
    await expect(page.locator("s")).to_have_text("Mara is a cook.")
    await expect(page.locator(".node.needed")).to_have_count(6)
    assert [each.url for each in requests] == [page.url]


async def test_markup_stays_text_in_a_trace_a_label_and_an_unreadable_line(page, show):
    trace = with_markup((await rewound()).model_dump(mode="json"))
    await show(json.dumps({"model": MARKUP, "logictrack": trace}), json.dumps({"error": MARKUP}))
    await expect(page.locator(".text")).to_have_text([MARKUP] * 7)
    await page.get_by_text("1 line could not be read").click()
    await expect(
        page.get_by_text(f"Line 2: an error in place of a trace: {MARKUP}")
    ).to_be_visible()
    assert await page.locator("script, img").count() == 2
    assert await page.title() == "LogicTrack report"


async def test_thousands_of_traces_are_paged_filtered_and_searched(page, show):
    plain = [Trace.not_audited(f"reason {n}.").model_dump_json() for n in range(3000)]
    await show(*plain, (await rewound()).model_dump_json())
    count = page.get_by_role("status")
    await expect(count).to_have_text("Showing 100 of 3,001 traces")
    await page.get_by_role("button", name="Show more").press("Enter")
    await expect(page.locator("summary", has_text="reason 100.")).to_be_focused()
    await page.get_by_role("searchbox").fill("A COOK")
    await expect(page.locator("summary")).to_contain_text(["Line 3001"])
    await page.get_by_role("button", name="not audited 3,000").click()
    await expect(count).to_have_text("No trace matches.")


async def test_the_audit_of_a_chain_shows_each_claim_in_its_own_words(page, show):
    await show((await finished_chain()).model_dump_json())
    chain = page.get_by_role("region", name="The chain")
    await expect(chain.locator(".text")).to_contain_text(["So Mara is a cook."])
    await expect(chain.locator(".badge")).to_contain_text(["verified", "unsupported"])


async def test_clashing_premises_are_marked(page, show):
    posed = problem([*PREMISES, "Mara is not a pilot."])
    await show((await audit(Scripted("Answer: True"), posed)).trace.model_dump_json())
    await expect(page.locator(".given", has_text="clashes").locator(".label")).to_have_text(
        ["P3", "P4"]
    )


async def test_an_answer_that_was_not_checked_is_never_called_verified(page, show):
    weaker = {"method": "paper", "answer_status": Status.UNVERIFIED}
    await show((await rewound()).model_copy(update=weaker).model_dump_json())
    await expect(page.get_by_role("heading", name="True not checked")).to_be_visible()
    await expect(page.locator("summary .badge")).to_have_text("not checked")
