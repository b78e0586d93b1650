import asyncio
import json

import pytest
from fastapi import Response
from fastapi.responses import JSONResponse, StreamingResponse
from playwright.async_api import expect

from logictrack_vllm.reading.messages import read_problem
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.server.replies import error_body, sse
from tests.page.browsing import KEY, PHONE, ask, enter_key, press, region, verdict
from tests.page.traces import (
    COOK,
    ENDING,
    MARKUP,
    QUESTION,
    WORKER,
    long_proof,
    rewinding,
    rewound,
    with_markup,
)
from tests.scripted import HANG, Scripted
from tests.servers import wait_until

pytestmark = pytest.mark.asyncio(loop_scope="module")


def streamed(*pieces):
    return StreamingResponse(iter(pieces), media_type="text/event-stream")


async def test_a_rewind_is_struck_through_between_the_steps_with_its_counterexample(page, site):
    site.reasoner = rewinding()
    await ask(page, site.url, f"Think step by step. {QUESTION}")
    await expect(verdict(page)).to_have_text("Yes verified")
    lines = region(page, "Reasoning").locator(".line")
    await expect(lines.locator(".badge")).to_have_text(
        ["verified", "rewound: unsupported", "verified"]
    )
    await expect(lines.nth(1).locator("s")).to_have_text("Mara is a cook.")
    await expect(lines.nth(1)).to_contain_text("It could be that Mara is not a cook.")
    await expect(region(page, "Premises").locator(".translation").nth(1)).to_have_text(
        "forall x. worker(x) -> insured(x)"
    )
    await expect(region(page, "Notes")).to_contain_text("“Think step by step.” an instruction")
    await expect(page.get_by_role("img", name="rests on P1, P2, P3, S1, S2")).to_be_visible()


async def test_a_step_in_other_words_shows_its_read_back_and_its_reader(page, site):
    site.reasoner = Scripted("S1. From P1, P3: A worker is what Mara is.\n" + ENDING)
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("Yes conditional")
    lines = region(page, "Reasoning").locator(".line")
    await expect(lines.locator(".badge")).to_have_text(
        ["verified", "read by the model", "verified"]
    )
    await expect(lines.locator(".translation")).to_have_text(
        ["worker(mara) which reads Mara is a worker.", "insured(mara)"]
    )


async def test_steps_show_before_the_verdict_and_stop_ends_the_decoding(page, site):
    site.reasoner = Scripted(WORKER + COOK, [HANG])
    await ask(page, site.url)
    await expect(region(page, "Reasoning").locator(".line")).to_have_count(2)
    await expect(region(page, "Verdict")).to_have_text("ReasoningRewound: Mara is a cook.")
    await page.get_by_role("button", name="Stop").click()
    await expect(verdict(page)).to_have_text("Stopped")
    await expect(region(page, "Reasoning").locator(".line")).to_have_count(2)
    await expect(page.get_by_role("button", name="Check")).to_be_focused()
    await asyncio.to_thread(wait_until, lambda: not site.reasoner.running, 30)


async def test_a_new_problem_ends_the_one_in_progress(page, site):
    site.reasoner = Scripted([WORKER, HANG], WORKER + ENDING)
    await ask(page, site.url)
    await expect(region(page, "Reasoning")).to_be_visible()
    await press(page, "New conversation")
    await press(page, "A chain")
    await expect(verdict(page)).to_have_text("Yes verified")
    await expect(page.get_by_role("alert")).to_have_count(0)
    await asyncio.to_thread(wait_until, lambda: not site.reasoner.running, 30)


async def test_a_forced_step_is_shown_once_and_the_verdict_says_why_it_is_unverified(page, site):
    site.reasoner = Scripted(WORKER + COOK, COOK, COOK, ENDING.replace("S2.", "S3."))
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("Yes unverified")
    await expect(region(page, "Verdict")).to_contain_text("not every step is.S2 is unsupported,")
    await expect(region(page, "Verdict")).to_contain_text("S2: Mara is a cook.")
    await expect(page.locator(".rejected")).to_have_count(2)
    await expect(page.locator(".step.bad")).to_contain_text("kept because retries ran out")
    await expect(page.locator(".node:not(.needed) .name")).to_have_text(["S2 · unsupported"])
    await expect(page.locator(".edge.cited")).to_have_count(1)


async def test_an_assumption_is_shown_with_its_step_and_in_the_graph(page, site):
    step = "S1. From P2, assuming every pilot is a worker: Mara is a worker.\n"
    site.reasoner = Scripted(step + ENDING.replace("P2", "P1"))
    await ask(page, site.url, "Every worker is insured. Mara is a pilot. Is Mara insured?")
    await expect(verdict(page)).to_have_text("Yes conditional")
    await expect(page.locator(".rests-on")).to_contain_text("forall x. pilot(x) -> worker(x)")
    await expect(page.locator(".node.needed", has_text="Assumed")).to_have_count(1)


async def test_a_withheld_answer_shows_its_status_and_premises_and_no_step(page, site):
    site.withholds = True
    site.reasoner = Scripted(WORKER + COOK, COOK, COOK, ENDING.replace("S2.", "S3."))
    await ask(page, site.url)
    await expect(verdict(page)).to_have_text("Answer withheld unverified")
    await expect(region(page, "Premises").get_by_role("listitem")).to_have_count(4)
    await expect(page.locator(".step, .rejected, .graph")).to_have_count(0)


async def test_the_keyboard_is_enough_and_a_screen_reader_hears_each_verdict(page, site):
    site.reasoner = Scripted(WORKER + COOK, ENDING, [HANG])
    await page.goto(site.url)
    await expect(page.get_by_label("ask a question")).to_be_focused()
    await page.keyboard.insert_text(QUESTION)
    await page.keyboard.press("Control+Enter")
    await expect(page.get_by_role("log").locator("p")).to_contain_text(
        [
            "S1, verified: Mara is a worker.",
            "Rewound: Mara is a cook.",
            "S2, verified: Mara is insured.",
            "Yes. Status: verified.",
        ]
    )
    await page.keyboard.insert_text(QUESTION)
    for key in ("Control+Enter", "Escape"):
        await page.keyboard.press(key)
    await expect(verdict(page)).to_have_text(["Yes verified", "Stopped"])


async def test_the_key_is_asked_for_and_goes_nowhere_but_its_header(page, site):
    site.key, site.reasoner = KEY, rewinding()
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    await page.goto(site.url)
    await enter_key(page, "wrong")
    await expect(page.get_by_text("refused that key")).to_be_visible()
    await enter_key(page)
    await press(page, "A chain")
    await expect(verdict(page)).to_have_text("Yes verified")
    await expect(page.get_by_label("API key")).to_be_hidden()
    stored = await page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    assert KEY not in "".join([stored, await page.content(), page.url, *urls])
    assert all(url.startswith(site.url.removesuffix("logictrack/")) for url in urls)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (lambda: None, "The server could not take this"),
        (
            lambda: JSONResponse(error_body(EngineError("the queue is full", 429)), 429),
            "The server is busyThe queue is full.",
        ),
        (lambda: Response("<h1>Bad Gateway</h1>", 502), "It answered with status 502."),
        (lambda: streamed(sse({"choices": []}), 'data: {"choi'), "The connection broke"),
        (lambda: streamed("data: nonsense\n\n"), "The connection broke"),
    ],
    ids=["400", "429", "proxy", "cut off", "garbled"],
)
async def test_a_failure_is_named_and_leaves_no_verdict(page, site, reply, words):
    site.reply = reply()
    await ask(page, site.url, "Good morning.")
    await expect(page.get_by_role("alert")).to_contain_text(words)
    await expect(verdict(page)).to_have_text("No verdict")
    await expect(page.get_by_role("button", name="Stop")).to_be_hidden()


async def test_an_engine_that_dies_in_mid_stream_leaves_its_steps_and_no_verdict(page, site):
    site.reasoner = Scripted(WORKER + COOK, [EngineError("the engine has died", 500)])
    await ask(page, site.url)
    await expect(page.get_by_role("alert")).to_contain_text("The engine has died.")
    await expect(verdict(page)).to_have_text("No verdict")
    await expect(page.locator(".step")).to_have_count(1)


async def test_a_server_that_is_gone_is_named(page, site):
    await page.goto(site.url)
    await expect(page.get_by_label("ask a question")).to_be_visible()
    await page.context.set_offline(True)
    await page.get_by_role("button", name="A chain").click()
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


async def test_markup_stays_text_though_the_stream_splits_its_characters(page, site):
    trace = with_markup((await rewound()).model_dump(mode="json")) | {"doubts": ["∀é"]}
    data = f": alive\r\n\r\ndata: {json.dumps({'logictrack': trace}, ensure_ascii=False)}\r\n\r\n"
    middle = data.encode().index("∀".encode()) + 1
    site.reply = streamed(data.encode()[:middle], data.encode()[middle:])
    await ask(page, site.url)
    await expect(page.locator(".text")).to_have_text([MARKUP] * 7)
    await expect(region(page, "Notes")).to_contain_text("∀é")
    await expect(page.locator(".node").first).to_contain_text("</script><!--<script>")
    await expect(page.locator("main :is(script, img)")).to_have_count(0)


async def test_a_proof_from_25_premises_is_readable_on_a_phone(page, site):
    trace = await long_proof(22)
    site.reply = streamed(sse({"logictrack": trace.model_dump(mode="json")}))
    await page.set_viewport_size(PHONE)
    await ask(page, site.url)
    await expect(page.locator(".node.needed")).to_have_count(23 + 22 + 1)
    await expect(region(page, "Proof")).to_contain_text("No step uses P1, P2.")
    await expect(page.get_by_text("25 premises")).to_be_visible()
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    measure = "all => all.map(each => each.getBoundingClientRect().toJSON())"
    boxes = await page.locator(".node rect").evaluate_all(measure)
    with_text = await page.locator(".node").evaluate_all(measure)
    assert [box["width"] for box in with_text] == pytest.approx([b["width"] for b in boxes], abs=1)
    for index, box in enumerate(boxes):
        assert 0 <= box["left"] < box["right"] <= PHONE["width"]
        above = [each for each in boxes[:index] if each["left"] == box["left"]]
        assert all(each["bottom"] < box["top"] for each in above)


async def test_every_example_is_read_whole_and_without_a_doubt(page, site):
    site.reply = Response(status_code=503)
    await page.goto(site.url)
    await expect(page.get_by_label("ask a question")).to_be_visible()
    problems = []
    for example in await page.get_by_role("group", name="Examples").get_by_role("button").all():
        async with page.expect_response("**/chat/completions"):
            await example.click()
        problems.append(read_problem(site.received[-1]["messages"], required=False))
    assert [len(problem.goals) for problem in problems] == [1, 1, 1, 1, 3, 1, 0]
    assert not any(problem.doubts or problem.set_aside for problem in problems)


async def test_the_address_without_its_slash_keeps_the_prefix_and_has_a_strict_policy(page, site):
    response = await page.goto(site.url.removesuffix("/"))
    assert page.url == site.url
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    for name in ("missing.js", "..%2Freport.py"):
        assert (await page.request.get(site.url + name)).status == 404


@pytest.mark.vllm
async def test_an_example_gets_a_verdict_from_real_vllm(page, server):
    await page.goto(f"{server}/logictrack")
    await expect(page.get_by_role("banner")).to_contain_text("SmolLM2-135M-Instruct")
    await page.get_by_role("button", name="A chain").click()
    await expect(page.locator(".verdict .badge, .failure")).to_be_visible(timeout=600_000)
    await expect(page.get_by_role("alert")).to_have_count(0)
    await expect(region(page, "Premises").get_by_role("listitem")).to_have_count(4)
