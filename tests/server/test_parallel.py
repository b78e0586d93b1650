"""One real server with two data-parallel ranks, and so two API processes."""

import asyncio
import json
import re
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import openai
import psutil
import pytest
import torch

from logictrack_vllm.engines.remote import connect
from tests.parrots import matrices, parrot_at, token
from tests.server.chat import REVIEWED, WORDY, chat
from tests.servers import BLOCK_SIZE, LOGICTRACK, get, metric, vllm_server, wait_until

pytestmark = [
    pytest.mark.vllm,
    pytest.mark.skipif(torch.cuda.device_count() == 1, reason="each rank needs a GPU"),
]

WORDS = ["apple", "bread", "cloud"]
STARTING_COPIES = 2
ENVIRONMENT = {
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "OMP_NUM_THREADS": "1",
    "VLLM_HTTP_TIMEOUT_KEEP_ALIVE": "600",
}


@dataclass(frozen=True)
class Site:
    url: str
    root: Path

    def copies(self):
        return len(list(self.root.glob("*/logictrack-*/adapter-*")))

    def submissions(self):
        """How many each rank has begun to answer."""
        counter = r'^vllm:time_to_first_token_seconds_count\{engine="(\d)".*\} (\S+)$'
        found = dict(re.findall(counter, get(f"{self.url}/metrics"), re.MULTILINE))
        return [float(found[rank]) for rank in "01"]


class Door(HTTPConnection):
    """One connection, and so one API process."""

    def begin(self, method, route, body=None, **headers):
        headers |= {"content-type": "application/json"}
        self.request(method, f"/v1/{route}", body and json.dumps(body), headers)
        return self.getresponse()

    def call(self, method, route, body=None, **headers):
        return json.load(self.begin(method, route, body, **headers))

    def process(self):
        self.call("GET", "models")
        ours = self.sock.getsockname()
        family = psutil.Process().children(recursive=True)
        return next(p.pid for p in family if any(c.raddr == ours for c in p.net_connections()))

    def load(self, word):
        return self.call("PUT", "logictrack/adapters/live", {"path": word})["version"]

    def words(self, model):
        """The version that answers, and what it says on each rank."""
        allowed = [token(f" {word}") for word in WORDS]
        body = asking(model, False, max_tokens=1, allowed_token_ids=allowed)
        replies = [
            self.call("POST", "chat/completions", body, **{"X-data-parallel-rank": rank})
            for rank in "01"
        ]
        return {(each["model"], each["choices"][0]["message"]["content"]) for each in replies}


def asking(model, logictrack, **fields):
    messages = [{"role": "user", "content": "Is Mara a worker?"}]
    return {"model": model, "messages": messages, "logictrack": logictrack, **fields}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("dp")
    for word in WORDS:
        parrot_at(root / word, word)
    weights = matrices("<|im_end|>", ")", " x", "(", " pilot")
    parrot_at(root / "translator", "pilot", weights=weights, role="translator")
    command = [LOGICTRACK, "serve", "--data-parallel-size", "2", "--adapters", str(root)]
    command += ["--reasoner-adapter", str(root / "apple"), "--max-lora-rank", "8"]
    command += ["--translator-adapter", str(root / "translator"), "--token-budget", "60"]
    command += ["--rules", str(Path(__file__).parents[2] / "examples")]
    command += ["--trace-log", str(root / "traces.jsonl"), "--max-num-seqs", "16"]
    command += ["--step-budget", "3", "--repairs", "0", "--temperature", "0", "--lead", "0"]
    with vllm_server(command, root / "log", TMPDIR=str(root), **ENVIRONMENT) as url:
        yield Site(url, root)


@pytest.fixture
def doors(site):
    """A connection to each API process. vLLM gives a new one to the process that has fewest."""
    found = {}
    with ExitStack() as connections:

        def has_both():
            door = Door(site.url.removeprefix("http://"), timeout=120)
            connections.enter_context(closing(door))
            found.setdefault(door.process(), door)
            return len(found) == 2

        wait_until(has_both, 120)
        yield list(found.values())


@pytest.fixture
async def client(site, doors):
    async with connect(site.url, None, 300) as client:
        yield client.with_options(max_retries=0)


def test_the_starting_adapters_are_loaded_once_and_both_processes_tell_the_same(site, doors):
    one, other = doors
    assert site.copies() == STARTING_COPIES
    assert one.call("GET", "logictrack/about") == other.call("GET", "logictrack/about")
    assert one.call("GET", "logictrack/about")["rules"]
    assert one.words("reasoner") == other.words("reasoner")


def test_a_change_through_one_process_holds_at_once_in_the_other(site, doors):
    one, other = doors
    bread = one.load("bread")
    assert other.words("live") == {(bread, " bread")}
    cloud = other.load("cloud")
    assert one.words("live") == {(cloud, " cloud")}
    one.call("POST", "logictrack/adapters/live/rollback")
    assert other.words("live") == {(bread, " bread")}
    plain = {"model": cloud, "prompt": "S1", "max_tokens": 1}
    assert one.call("POST", "completions", plain)["model"] == cloud
    other.call("DELETE", "logictrack/adapters/live")
    assert one.call("POST", "chat/completions", asking("live", False))["error"]["code"] == 404
    assert one.call("POST", "completions", plain)["error"]["code"] == 404
    wait_until(lambda: site.copies() == STARTING_COPIES, 20)


def test_a_version_stays_while_the_other_process_answers_with_it(site, doors):
    one, other = doors
    bread = one.load("bread")
    endless = asking("live", False, stream=True, max_tokens=3000, ignore_eos=True)
    with other.begin("POST", "chat/completions", endless) as stream:
        assert bread.encode() in stream.readline()
        one.load("cloud")
        one.load("apple")
        assert one.call("GET", "logictrack/adapters/live")["draining"] == [bread]
        assert one.words(bread) == {(bread, " bread")}
    other.close()
    wait_until(lambda: not one.call("GET", "logictrack/adapters/live")["draining"], 20)
    one.call("DELETE", "logictrack/adapters/live")
    wait_until(lambda: site.copies() == STARTING_COPIES, 20)


async def test_answers_spread_over_the_ranks_and_no_rewind_misses_the_cache(site, client):
    before = site.submissions()
    # With a salt of its own, an answer finds nothing on a rank that it has not been on.
    asked = (
        chat(client, logictrack=WORDY, model="reasoner", extra={"cache_salt": f"{n}"})
        for n in range(4)
    )
    replies = await asyncio.gather(*asked)
    for reply in replies:
        reused = [each["reused_tokens"] for each in reply.logictrack["rejected"]]
        rewinds = [tokens for tokens in reused if tokens is not None]
        assert min(rewinds) > reply.usage.prompt_tokens - BLOCK_SIZE > 0
    assert all(now > then for now, then in zip(site.submissions(), before, strict=True))
    logged = (site.root / "traces.jsonl").read_text().splitlines()
    traces = [json.loads(line)["logictrack"] for line in logged]
    assert all(reply.logictrack in traces for reply in replies)


async def test_the_clients_header_names_the_rank_of_every_call(site, client):
    first, second = site.submissions()
    typed = REVIEWED | {"premises": ["A pilot is what Mara is.", "Bo is a cook."]}
    header = {"X-data-parallel-rank": "1"}
    reply = await chat(client, logictrack=typed, max_tokens=1, model="", extra_headers=header)
    assert reply.usage.completion_tokens_details.translation_tokens
    assert site.submissions()[0] == first
    assert site.submissions()[1] > second
    with pytest.raises(openai.BadRequestError, match="must be 0 to 1"):
        await chat(client, stream=True, extra_headers={"X-data-parallel-rank": "2"})


def test_the_metrics_count_for_both_processes(site, doors):
    answers = 'logictrack_answers_total{method="ledger",status="unverified"}'
    before = metric(site.url, answers)
    for door in doors:
        door.call("POST", "chat/completions", asking("reasoner", REVIEWED, max_tokens=1))
    assert metric(site.url, answers) == before + 2
    idle = {"requests": 0, "solver_checks": 0}
    wait_until(lambda: all(door.call("GET", "logictrack/status") == idle for door in doors), 10)
