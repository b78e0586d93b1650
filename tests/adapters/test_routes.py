"""Hot swaps in one real server."""

import asyncio
import json
import re
import shutil
import stat
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import openai
import psutil
import pytest
import torch

from logictrack_training.pairs import Sampler
from logictrack_vllm.cli.main import main
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.engines.remote import connect
from logictrack_vllm.reading.model import EngineError
from tests.parrots import HEAD, RANK, matrices, parrot_at, token
from tests.server.chat import REVIEWED, WORDY, chat, content_of
from tests.servers import LOGICTRACK, MODEL, metric, vllm_process

pytestmark = pytest.mark.vllm

KEY, ADMIN_KEY = "sesame", "open-sesame"
WORDS = ["apple", "bread", "cloud", "dog", "egg", "fish", "gold", "hat", "ice", "jam", "king"]
UNCHECKED = REVIEWED | {"method": "none"}
A, B = f"{HEAD}.lora_A.weight", f"{HEAD}.lora_B.weight"


@dataclass(frozen=True)
class Site:
    url: str
    root: Path
    process: Popen

    @property
    def adapters(self):
        return self.root / "adapters"

    def copies(self):
        return list(self.root.glob("logictrack-*/adapter-*"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tmp_path_factory.mktemp("swap")
    (root / "adapters").mkdir()
    for word in WORDS:
        parrot_at(root / "adapters" / word, word)
    for name in ("first", "second", "third"):
        weights = matrices("<|im_end|>", ")", " x", "(", f" {name}")
        parrot_at(root / "adapters" / name, name, weights=weights, role="translator")
    with serving(root, "first") as site:
        yield site


@contextmanager
def serving(root, translator, port=None):
    command = [LOGICTRACK, "serve", "--adapters", str(root / "adapters"), "--api-key", KEY]
    command += ["--reasoner-adapter", str(root / "adapters" / "apple")]
    command += ["--translator-adapter", str(root / "adapters" / translator)]
    command += ["--trace-log", str(root / "traces.jsonl"), "--max-lora-rank", "8"]
    command += ["--step-budget", "2", "--repairs", "0", "--temperature", "0"]
    env = {"TMPDIR": str(root), "LOGICTRACK_ADMIN_API_KEY": ADMIN_KEY}
    with vllm_process(command, root / "log", port, **env) as (url, process):
        yield Site(url, root, process)


@pytest.fixture
async def client(site):
    async with connect(site.url, KEY, 120) as client:
        yield client.with_options(max_retries=0)


@pytest.fixture
async def admin(site, client, monkeypatch):
    monkeypatch.setenv("LOGICTRACK_ADMIN_API_KEY", ADMIN_KEY)
    admin = AdapterClient(client)
    yield admin
    if await admin.get("live"):
        await admin.unload("live")
    if not await admin.get("translator"):
        await admin.load("translator", "first")
    await settle(site, sum(1 + bool(each.previous) for each in await admin.aliases()))


async def ask(client, model, logictrack=UNCHECKED, stream=False):
    """The version that the reply names, the words that it says, and its trace."""
    plain = {"max_tokens": 2, "extra": {"allowed_token_ids": [token(f" {w}") for w in WORDS]}}
    fields = {} if logictrack else plain
    reply = await chat(client, logictrack=logictrack, model=model, stream=stream, **fields)
    parts = [chunk async for chunk in reply] if stream else [reply]
    text = content_of(parts) if stream else reply.choices[0].message.content
    trace = parts[-1].logictrack
    (version,) = {part.model for part in parts}
    text = " ".join([text, *(each["text"] for each in trace["rejected"])])
    return version, set(re.findall(r"\w+", text)) & set(WORDS), trace


async def settle(site, copies):
    async with asyncio.timeout(20):
        while len(site.copies()) != copies:  # noqa: ASYNC110 - another process removes them.
            await asyncio.sleep(0.05)


async def about(client):
    return await client.get("logictrack/about", cast_to=object)


async def test_the_starting_reasoner_answers_when_no_model_is_named(client, admin):
    reasoner = await admin.get("reasoner")
    assert (reasoner.role, reasoner.training) == ("reasoner", "steps")
    assert (await ask(client, ""))[:2] == (reasoner.version, {"apple"})
    assert (await about(client))["model"] == reasoner.version
    version, _, trace = await ask(client, MODEL, False)
    assert (version, trace["adapters"]) == (MODEL, {})
    cards = {card.id: card.root async for card in client.models.list()}
    assert cards == {MODEL: MODEL, "reasoner": reasoner.version}


async def test_pairs_are_sampled_with_the_prompt_that_the_model_was_trained_on(client):
    samplers = [await Sampler.at(client, model, None, False) for model in (None, "reasoner", MODEL)]
    assert [each.format.training.name for each in samplers] == ["STEPS", "STEPS", "NONE"]


async def test_ten_swaps_under_sixteen_clients_lose_no_request(client, admin):
    word_of = {(await admin.load("live", WORDS[0])).version: WORDS[0]}
    before, done = await about(client), asyncio.Event()
    # On a busy machine the first swap can come before any of the clients' requests.
    replies = [await ask(client, "live", False)]

    async def keep_asking(logictrack, stream):
        while not done.is_set():
            replies.append(await ask(client, "live", logictrack, stream))

    kinds = [WORDY] * 2 + [UNCHECKED] * 4 + [False] * 10
    async with asyncio.TaskGroup() as clients:
        for n, kind in enumerate(kinds):
            clients.create_task(keep_asking(kind, stream=bool(n % 2)))
        for word in WORDS[1:]:
            version = (await admin.load("live", word)).version
            word_of[version] = word
            replies.append(await ask(client, "live", False))
            assert replies[-1][0] == version
        done.set()

    for version, words, trace in replies:
        assert (words, trace["adapters"]["reasoner"]) == ({word_of[version]}, version)
    assert len({version for version, *_ in replies}) == 11
    assert {trace["method"] for *_, trace in replies} == {"ledger", "none"}
    assert await about(client) == before


async def test_an_answer_ends_on_the_versions_that_it_began_with(site, client, admin):
    reasoner, translator = await admin.load("live", "bread"), await admin.get("translator")
    stream = await chat(client, logictrack=WORDY, model="live", stream=True)
    await admin.unload("live")
    await admin.unload("translator")
    chunks = [chunk async for chunk in stream]
    trace = chunks[-1].logictrack
    assert trace["adapters"] == {"reasoner": reasoner.version, "translator": translator.version}
    assert {step["text"] for step in trace["steps"] + trace["rejected"]} >= {"bread"}
    assert "error" not in {step["status"] for step in trace["steps"] + trace["rejected"]}, trace
    await settle(site, 1)


async def test_a_client_that_leaves_lets_go_of_its_version(site, client, admin):
    await admin.load("live", "bread")
    copies = len(site.copies())
    endless = {"model": "live", "stream": True, "max_tokens": 3000, "logictrack": False}
    async with await chat(client, **endless) as stream:
        await anext(stream)
        version = (await admin.load("live", "cloud")).previous
        assert (await admin.load("live", "dog")).draining == (version,)
    await settle(site, copies + 1)
    with pytest.raises(openai.NotFoundError):
        await ask(client, version)


async def test_a_rollback_needs_no_folder_and_a_repeated_load_does_not_spoil_it(
    site, client, admin
):
    folder = parrot_at(site.adapters / "reused", "egg")
    old = await admin.load("live", folder)
    with pytest.raises(EngineError, match="no earlier version"):
        await admin.rollback("live")
    new = await admin.load("live", parrot_at(folder, "fish"))
    assert await admin.load("live", folder) == new
    shutil.rmtree(folder)
    assert (await ask(client, old.version, False))[:2] == (old.version, {"egg"})
    assert (await admin.rollback("live")).previous == new.version
    assert (await ask(client, "live", False))[:2] == (old.version, {"egg"})


async def test_a_new_translator_gets_none_of_the_old_ones_translations(site, client, admin):
    def hits():
        return metric(site.url, 'logictrack_cache_hits_total{cache="sentences"}')

    async def translate():
        before = hits()
        problem = {"premises": ["A pilot is what Mara is."], "claim": REVIEWED["claim"]}
        problem["reading"] = "literal"
        reply = await chat(client, logictrack=problem, model="reasoner", max_tokens=1)
        return reply.logictrack["adapters"]["translator"], hits() == before

    first = (await admin.get("translator")).version
    assert [await translate(), await translate()] == [(first, True), (first, False)]
    second = (await admin.load("translator", "second")).version
    assert await translate() == (second, True)
    assert (await about(client))["settings"]["translator_adapter"] == second
    for name in ("translator", second):
        with pytest.raises(openai.NotFoundError):
            await ask(client, name, False)
    await admin.rollback("translator")
    assert await translate() == (first, False)


async def test_a_plain_peft_folder_is_an_untrained_reasoner(site, client, admin):
    (parrot_at(site.adapters / "plain", "gold") / "logictrack.json").unlink()
    assert (await admin.load("live", "plain")).training == "none"
    assert (await ask(client, "live", False))[1] == {"gold"}


async def test_a_reasoner_takes_its_own_steps_back(site, client, admin):
    spare = "<filename>"
    weights = matrices(spare, "\n", " egg", ":", ".", "S", "1")
    parrot_at(site.adapters / "doubter", "egg", weights=weights, backtrack_token=token(spare))
    assert (await admin.load("live", "doubter")).training == "backtracks"
    reply = await chat(client, logictrack=WORDY, model="live")
    first, *_ = reply.logictrack["rejected"]
    assert (first["text"], first["status"]) == ("egg", "retracted")
    assert "<" not in reply.choices[0].message.content


async def test_vllms_other_routes_take_a_version_and_hold_it(client, admin):
    version = (await admin.load("live", "egg")).version
    stream = await client.completions.create(model=version, prompt="S1", max_tokens=12, stream=True)
    await anext(stream)
    await admin.unload("live")
    assert [chunk async for chunk in stream][-1].choices[0].finish_reason == "length"


def _moved(layer):
    return {name.replace("lm_head", layer): each for name, each in matrices().items()}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: {"base_model": "other/model"}, "trained on other/model"),
        (lambda: {"role": "translator"}, "trained as a translator"),
        (lambda: {"backtrack_token": 49152}, "no token 49152"),
        (lambda: {"config": {"use_dora": True}}, "DoRA"),
        (lambda: {"config": {"modules_to_save": ["norm"]}}, "modules_to_save"),
        (lambda: {"config": {"rank_pattern": {"q_proj": 16}}}, "--max-lora-rank 8"),
        (lambda: {"weights": matrices() | {A: torch.zeros(RANK, 64)}}, "has shape"),
        (lambda: {"weights": matrices() | {A: torch.full((RANK, 576), torch.nan)}}, "NaN"),
        (lambda: {"weights": {B: matrices()[B]}}, "has no lora_A"),
        (lambda: {"weights": _moved("model.layers.30.mlp.up_proj")}, "no linear layer"),
    ],
)
async def test_a_bad_adapter_is_refused_and_the_old_one_serves_on(
    site, client, admin, fault, cause
):
    old = await admin.load("live", "hat")
    with pytest.raises(EngineError, match=cause):
        await admin.load("live", parrot_at(site.adapters / "bad", "ice", **fault()))
    assert (await ask(client, "live", False))[:2] == (old.version, {"hat"})


async def test_a_path_must_stay_under_the_folder(site, admin):
    outside = parrot_at(site.root / "outside", "jam")
    (site.adapters / "link").symlink_to(outside)
    weights = parrot_at(site.adapters / "linked", "jam") / "adapter_model.safetensors"
    weights.unlink()
    weights.symlink_to(outside / weights.name)
    for path in (outside, "../outside", "../nowhere", "link", "linked"):
        with pytest.raises(EngineError, match="leads out"):
            await admin.load("live", path)
    (site.adapters / "latest").symlink_to("jam")
    assert await admin.load("live", "latest") == await admin.load("live", site.adapters / "jam")


@pytest.mark.parametrize(
    ("alias", "path", "cause"),
    [
        ("live", "", "path: String should have"),
        ("live", "nowhere", "there is no adapter"),
        ("translator", "apple", "trained as a reasoner"),
    ],
)
async def test_a_bad_request_is_a_400(admin, alias, path, cause):
    with pytest.raises(EngineError, match=cause) as refusal:
        await admin.load(alias, path)
    assert refusal.value.status == 400


async def test_a_bad_alias_is_refused_by_the_client_and_by_the_server(admin, client):
    with pytest.raises(ValueError, match="an alias is"):
        await admin.load("org/model", "apple")
    with pytest.raises(openai.BadRequestError, match="an alias is"):
        keyed = client.with_options(api_key=ADMIN_KEY)
        await keyed.put("logictrack/adapters/a@b", body={"path": "apple"}, cast_to=object)


@pytest.mark.parametrize("logictrack", [UNCHECKED, False])
async def test_a_mistyped_alias_is_pointed_to_the_whole_list(client, logictrack):
    with pytest.raises(openai.NotFoundError, match=r"`resoner` does not exist\. /v1/models"):
        await ask(client, "resoner", logictrack)


def test_the_command_loads_lists_rolls_back_and_unloads(site, monkeypatch, capsys):
    def adapter(*args, status=0):
        assert main(["adapter", *args, "--url", site.url]) == status
        return "".join(capsys.readouterr())

    assert "refused the API key" in adapter("list", status=2)
    monkeypatch.setenv("LOGICTRACK_API_KEY", KEY)
    assert "need their own key, LOGICTRACK_ADMIN_API_KEY" in adapter("list", status=2)
    monkeypatch.setenv("LOGICTRACK_ADMIN_API_KEY", ADMIN_KEY)
    first = json.loads(adapter("load", "live", "king", "--json"))["version"]
    assert adapter("load", "live", "jam").endswith(f"(previous: {first})\n")
    assert adapter("rollback", "live").startswith(f"live is {first}")
    assert f"live is {first}" in adapter("list")
    assert adapter("unload", "live") == "live is unloaded\n"
    assert "there is no alias live" in adapter("unload", "live", status=2)


async def test_the_log_has_each_audited_choice_and_can_be_replayed(site, client):
    log = site.root / "traces.jsonl"
    log.unlink()
    await ask(client, "reasoner", False)
    reply = await chat(client, model="reasoner", n=2, temperature=0.1)
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(each["version"], each["model"]) for each in entries] == [(2, reply.model)] * 2
    assert reply.logictrack in [each["logictrack"] for each in entries]
    assert stat.S_IMODE(log.stat().st_mode) == 0o600
    assert await asyncio.to_thread(main, ["replay", str(log)]) == 0
    assert str(site.root) not in json.dumps(await about(client))


def train_each_way(folder):
    """One update of `sft`, then one of `dpo` and one of `grpo` from it, each in its own folder."""
    prompt = [{"role": "user", "content": "?"}]
    good, bad = ([{"role": "assistant", "content": f"Answer: {a}"}] for a in ("True", "False"))
    problem = {"premises": ["Mara is a pilot."], "claim": "Mara is a pilot.", "answer": "True"}
    logic = {"premises_logic": ["pilot(mara)"], "claim_logic": "pilot(mara)"}
    shape = f'model = "{MODEL}"\nepochs = 1\nrank = 8\nalpha = 16\nlearning_rate = 1e-4\n'
    shape += "device_batch = 1\ngradient_checkpointing = false\n"
    stages = {
        "sft": ({"prompt": prompt, "completion": good}, "batch = 1"),
        "dpo": ({"prompt": prompt, "chosen": good, "rejected": bad}, "batch = 1"),
        "grpo": (problem | logic, "batch = 2\nrollouts = 2\nmax_tokens = 4"),
    }
    for name, (row, more) in stages.items():
        rows, recipe = folder / f"{name}.jsonl", folder / f"{name}.toml"
        rows.write_text(json.dumps(row))
        recipe.write_text(shape + more)
        command = ["train", name, str(rows), "--recipe", str(recipe), "--out", str(folder / name)]
        start = [] if name == "sft" else ["--from", str(folder / "sft")]
        assert main([*command, *start]) == 0


@pytest.fixture
def trained(site):
    train_each_way(site.adapters)
    return ["dpo", "grpo"]


async def test_adapters_from_dpo_and_grpo_load_and_answer(trained, client, admin):
    for name in trained:
        loaded = await admin.load("live", name)
        assert (loaded.role, loaded.training) == ("reasoner", "steps")
        version, _, trace = await ask(client, "live", False)
        assert version == trace["adapters"]["reasoner"] == loaded.version


async def test_a_dead_engine_gives_no_verdict_and_the_next_start_has_the_aliases(
    site, client, monkeypatch
):
    """It ends the server that the others share, so it comes last."""
    monkeypatch.setenv("LOGICTRACK_ADMIN_API_KEY", ADMIN_KEY)
    admin = AdapterClient(client)
    folder = parrot_at(site.adapters / "edited", "egg")
    await admin.load("live", folder)
    live = await admin.load("live", parrot_at(folder, "fish"))
    shutil.rmtree(folder)
    reasoner = await admin.load("reasoner", "bread")
    translator = await admin.load("translator", "second")
    await admin.load("gone", "dog")
    await admin.unload("gone")
    damaged = await admin.load("damaged", "hat")
    (weights,) = site.adapters.glob(f".logictrack/*/{damaged.version}/*.safetensors")
    weights.write_bytes(b"")

    family = psutil.Process(site.process.pid).children()
    (engine,) = (each for each in family if "EngineCor" in each.name())
    engine.suspend()
    stream, seen = await chat(client, model="live", stream=True), []
    engine.kill()
    with pytest.raises(openai.APIError, match="EngineCore"):
        async for chunk in stream:
            seen.append(chunk)
    assert not any("logictrack" in chunk.model_extra for chunk in seen)
    site.process.wait(60)

    with serving(site.root, "third", client.base_url.port):
        now = {each.alias: each for each in await admin.aliases()}
        # The reasoner's flag is older than its swap, and the translator's is newer.
        assert now.pop("translator").previous == translator.version
        assert now == {"live": live, "reasoner": reasoner}
        assert (await ask(client, "", False))[1] == {"bread"}
        assert (await ask(client, "live", False))[1] == {"fish"}
        await admin.rollback("live")
        assert (await ask(client, "live", False))[1] == {"egg"}
    assert "the alias damaged is not restored" in (site.root / "log").read_text()
