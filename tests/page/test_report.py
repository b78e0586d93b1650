import json
import re

import pytest
from playwright.async_api import expect

from logictrack_vllm.audit.trace import Status, Trace
from logictrack_vllm.cli.main import main
from tests.page.browsing import press
from tests.page.traces import MARKUP, finished_chain, refuted, rewound, with_markup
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


async def test_one_filter_has_all_that_is_not_verified(page, show):
    traces = [await rewound(), await refuted(), Trace.not_audited("it is chat")]
    unchecked = traces[0].model_copy(update={"answer_status": Status.UNVERIFIED})
    await show(*(each.model_dump_json() for each in (*traces, unchecked)))
    await press(page, "not verified 3")
    await expect(page.locator("summary .badge")).to_have_text(
        ["refuted", "not audited", "not checked"]
    )
    await expect(page.locator(".outcome").first).to_have_text("The model's answer is wrong")


@pytest.mark.parametrize(
    "shown",
    ["cook(mara)", "could be that  Mara is not", "rewound: unsupported", "a private doubt", "2031"],
)
async def test_the_search_finds_any_text_that_an_open_row_shows(page, show, shown):
    trace = (await rewound()).model_dump(mode="json") | {"doubts": ["a private doubt"]}
    logged = {"time": "2031-06-01T12:00:00Z", "logictrack": trace}
    await show((await refuted()).model_dump_json(), json.dumps(logged))
    await page.get_by_role("searchbox").fill(shown)
    await expect(page.locator("summary")).to_have_count(1)
    await expect(page.locator("summary")).to_contain_text("Line 2")


async def test_rows_with_one_question_show_the_facts_in_which_they_differ(page, show):
    own = ["Mara is rich.", "Mara is a cook."]
    posed = [problem([fact, "Every adult is a voter.", *PREMISES]) for fact in own]
    await show(*[(await audit(Scripted(), each)).trace.model_dump_json() for each in posed])
    await expect(page.locator("summary .facts")).to_contain_text(own)


async def test_a_row_names_the_version_that_answered_and_not_the_name_asked_for(page, show):
    trace = (await rewound()).model_dump(mode="json")
    tuned = trace | {"adapters": {"reasoner": "tuned@c46c", "translator": "reader@77aa"}}
    replies = [{"model": "base", "created": 1_800_000_000, "logictrack": t} for t in (trace, tuned)]
    await show(*map(json.dumps, replies))
    await expect(page.locator("summary .remark")).to_have_text(
        [re.compile(r"Jan 2027.* · base$"), re.compile(r"Jan 2027[^·]* · tuned@c46c$")]
    )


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
