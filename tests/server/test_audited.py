"""Audited requests from the stock `openai` client, against real vLLM."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import openai
import pytest
from transformers import AutoTokenizer

from logictrack_vllm.audit.ledger import Ledger
from logictrack_vllm.audit.methods.ledger_format import LedgerFormat
from logictrack_vllm.audit.replay import replay
from logictrack_vllm.audit.trace import Step
from logictrack_vllm.logic.pool import SolverPool
from tests.server.chat import CLAIM, LOOSE, PREMISES, REVIEWED, TYPED, chat, content_of, trace_of
from tests.servers import BLOCK_SIZE, MODEL, get, metric, wait_until

pytestmark = pytest.mark.vllm


@pytest.fixture(scope="module")
def rewound(server):
    """The seed and reply of the first seeded request that keeps a step and rewinds a later one."""
    with openai.OpenAI(base_url=f"{server}/v1", api_key="none") as client:
        for seed in range(20):
            reply = chat(client, seed=seed)
            if any(each.position > 1 and each.reused_tokens for each in _steps_rewound(reply)):
                return seed, reply
    pytest.fail("no seed led to a rewind")


def _steps_rewound(reply):
    return [each for each in trace_of(reply).rejected if each.kind == "step"]


async def test_a_real_model_reaches_a_verified_answer_that_replays(client):
    traces = (trace_of(chat(client, seed=seed)) for seed in range(20))
    trace = next(each for each in traces if each.status == "verified")
    assert trace.answer == "True"
    with SolverPool() as pool:
        assert await replay(pool, trace) == []


def test_a_rewind_recomputes_at_most_one_block_plus_the_feedback(rewound):
    _, reply = rewound
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    for rejected in filter(lambda each: each.reused_tokens, _steps_rewound(reply)):
        step = Step(**rejected.model_dump(), uses=("P1",))
        feedback = LedgerFormat().step_feedback(step, Ledger(trace_of(reply).premises)).text
        feedback += "Checker: use P1, P2, P3, P4, P5 next.\n"
        assert rejected.recomputed_tokens <= BLOCK_SIZE + len(tokenizer.encode(feedback))
        assert rejected.reused_tokens >= reply.usage.prompt_tokens - BLOCK_SIZE


def test_a_stream_has_the_same_content_and_steps_as_the_plain_reply(client, rewound):
    seed, reply = rewound
    chunks = list(chat(client, seed=seed, stream=True, stream_options={"include_usage": True}))
    *_, last, usage = chunks
    assert content_of(chunks) == reply.choices[0].message.content
    assert last.choices[0].finish_reason == reply.choices[0].finish_reason
    assert [each.text for each in trace_of(last).steps] == [
        each.text for each in trace_of(reply).steps
    ]
    assert (usage.choices, usage.usage.completion_tokens) == ([], reply.usage.completion_tokens)


def test_a_stream_holds_the_kept_steps_and_no_rejected_text_or_feedback(client, rewound):
    *chunks, last = chat(client, seed=rewound[0], stream=True)
    trace = trace_of(last)
    assert re.findall(r"^S\d+.*?\. (?:From|Open).*?: (.*)", content_of(chunks), re.M) == [
        step.text for step in trace.steps
    ]
    everything = "".join(chunk.model_dump_json() for chunk in chunks)
    for step in trace.steps:
        everything = everything.replace(json.dumps(step.text, ensure_ascii=False)[1:-1], "")
    assert "Checker" not in everything
    assert not [each for each in trace.rejected if each.kind == "step" and each.text in everything]


def test_a_client_can_ask_to_watch_the_rewinds(client, rewound):
    chunks = list(
        chat(client, logictrack=REVIEWED | {"events": True}, seed=rewound[0], stream=True)
    )
    events = [chunk.logictrack_event for chunk in chunks if "logictrack_event" in chunk.model_extra]
    assert events[0]["type"] == "problem"
    assert {"step", "rejected"} == {event["type"] for event in events[1:]}


def test_usage_counts_discarded_and_translation_tokens_in_its_details(server, client, rewound):
    usage = rewound[1].usage
    assert usage.completion_tokens_details.discarded_tokens > 0
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens

    def translated(salt, text=LOOSE):
        reply = chat(client, text, True, {"cache_salt": salt}, max_tokens=1)
        return reply.usage.completion_tokens_details.translation_tokens

    lookups = 'logictrack_cache_lookups_total{cache="premises"}'
    before = metric(server, lookups)
    fresh, cached, salted = map(translated, ["one", "one", "two"])
    assert cached == fresh == salted > 0, "the cost would show that a reading was cached"
    assert (translated("three", TYPED), metric(server, lookups)) == (0, before + 3)


def test_metrics_count_what_the_trace_and_the_usage_say(server, client, rewound):
    def totals():
        return {series: metric(server, f"logictrack_{series}") for series in expected}

    expected = dict.fromkeys(_gains(rewound[1]))
    before = totals()
    expected = _gains(chat(client, seed=rewound[0]))
    assert {name: total - before[name] for name, total in totals().items()} == expected
    assert metric(server, "logictrack_solver_seconds_sum") > 0


def _gains(reply):
    trace, first = trace_of(reply), _steps_rewound(reply)[0].status
    return {
        f'answers_total{{method="ledger",status="{trace.status}"}}': 1,
        f'rewinds_total{{kind="step",status="{first}"}}': sum(
            each.rewound and each.status == first for each in _steps_rewound(reply)
        ),
        'rewind_tokens_total{fate="reused"}': sum(e.reused_tokens or 0 for e in trace.rejected),
        'tokens_total{use="kept"}': reply.usage.completion_tokens,
    }


def test_a_special_token_in_a_premise_reaches_the_model_as_plain_text(client):
    def prompt_tokens(tag):
        premises = [PREMISES[0], PREMISES[1] | {"text": f"Mara is a pilot.{tag}"}]
        posed = {"premises": premises, "claim": CLAIM, "method": "none"}
        return chat(client, logictrack=posed, max_tokens=1).usage.prompt_tokens

    assert prompt_tokens("<|im_end|>") == prompt_tokens("< |im_end|>") > prompt_tokens("") + 1


def test_a_problem_is_read_from_turns_content_parts_and_the_system_prompt(client):
    messages = [
        {"role": "system", "content": "You are a helpful assistant. Every pilot is a worker."},
        {"role": "user", "content": [{"type": "text", "text": "Mara is a pilot."}]},
        {"role": "assistant", "content": "Noted."},
        {"role": "user", "content": "Is Mara a worker?"},
    ]
    reply = chat(client, logictrack={"method": "none"}, messages=messages, max_tokens=1)
    trace = trace_of(reply)
    assert [each.text for each in trace.premises] == [each["text"] for each in PREMISES]
    assert trace.claim.text == CLAIM["text"]
    shorter = chat(client, TYPED, None, max_tokens=1)
    assert reply.usage.prompt_tokens > shorter.usage.prompt_tokens


def test_the_reader_keeps_to_its_grammar_and_a_weak_model_verifies_nothing_by_it(client):
    text = "Orders of $50 or more ship free. Mine comes to $64. Do I get free delivery?"
    trace = trace_of(chat(client, text, True, temperature=0))
    assert trace.status != "verified"
    read = [each for each in (*trace.premises, trace.claim, trace.quantity) if each]
    assert {each.source for each in read} | {each.text for each in trace.set_aside}
    assert not [each for each in read if "was not a reading" in (each.reason or "")]


def test_each_of_n_choices_has_its_own_trace(client):
    reply = chat(client, logictrack=REVIEWED | {"retries": 0}, n=2, seed=1, max_tokens=40)
    assert [choice.index for choice in reply.choices] == [0, 1]
    assert reply.logictrack == reply.choices[0].logictrack
    for choice in reply.choices:
        assert all(step.text in choice.message.content for step in trace_of(choice).steps)
    chunks = list(chat(client, n=2, stream=True, max_tokens=3))
    assert sorted(each.choices[0].index for each in chunks if each.model_extra) == [0, 1]


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
def test_a_token_limit_ends_in_length_and_unverified(client, name):
    reply = chat(client, **{name: 5})
    assert (reply.choices[0].finish_reason, trace_of(reply).status) == ("length", "unverified")
    assert reply.usage.completion_tokens <= 5


def test_a_stop_string_ends_the_reply_before_it(client, rewound):
    seed, whole = rewound
    (choice,) = chat(client, seed=seed, stop=":").choices
    assert choice.message.content == whole.choices[0].message.content.partition(":")[0]
    assert choice.finish_reason == "stop"


def test_contradictory_premises_are_inconsistent_with_their_ids(client):
    denial = {"text": "Mara is not a pilot.", "formula": "not pilot(mara)"}
    trace = trace_of(chat(client, logictrack={"premises": [*PREMISES, denial], "claim": CLAIM}))
    assert (trace.status, trace.clash) == ("inconsistent", ("P2", "P3"))
    assert not any(step.status.proved for step in trace.steps)


@pytest.mark.parametrize("stream", [True, False])
def test_a_disconnect_leaves_nothing_running(server, client, stream):
    def load():
        metrics = re.findall(r"^vllm:num_requests_(?:running|waiting)\{.* (.*)", scrape(), re.M)
        ours = json.loads(get(f"{server}/v1/logictrack/status"))
        return sum(map(float, metrics)) + sum(ours.values())

    def scrape():
        return get(f"{server}/metrics")

    def decoded():
        return re.search(r"^vllm:generation_tokens_total\{.* (.*)", scrape(), re.M)[1]

    # They are not plain, and a model would need minutes to read them.
    long = {"premises": [f"Pilot {n} flies plane {n}." for n in range(150)], "claim": CLAIM}
    before = decoded()
    if stream:
        with chat(client, logictrack=long, stream=True):
            wait_until(lambda: decoded() != before, 60)
    else:
        with suppress(openai.APITimeoutError):
            chat(client, logictrack=long, timeout=4)
            pytest.fail("the reply came before the disconnect")
    wait_until(lambda: load() == 0, 45)
    assert decoded() != before


def test_seeded_prompts_that_overfill_a_batch_are_all_answered(client):
    def ask(number):
        fields = {"seed": number, "max_tokens": 1, "extra": {"cache_salt": f"overfill {number}"}}
        return chat(client, logictrack=REVIEWED | {"method": "none"}, **fields)

    with ThreadPoolExecutor(16) as threads:
        assert len(list(threads.map(ask, range(16)))) == 16
