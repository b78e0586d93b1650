"""Each kind of adapter is trained and then served, by one vLLM on a tiny random Mistral.

That model learns an example by heart in seconds, and gives it back only for the very same tokens.
"""

import asyncio
import json
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai
import pytest

from logictrack_training.data import harvest
from logictrack_training.judging import Contest
from logictrack_training.sources import Drop
from logictrack_training.tokens import ChatEncoder, load_tokenizer
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.adapters.rehearsal import Rehearsal
from logictrack_vllm.audit.methods.ledger_format import TrainedFormat
from logictrack_vllm.cli.main import main
from logictrack_vllm.client import AdapterClient
from logictrack_vllm.engines.remote import connect_to_server
from logictrack_vllm.reading.model import EngineError
from logictrack_vllm.reading.problem import Problem, Statement
from tests.cli.test_audit import logictrack
from tests.policies.leave import EXAMPLES
from tests.scripted import Scripted
from tests.servers import LOGICTRACK, get, vllm_server
from tests.training import tiny
from tests.training.traffic import fee, logged, mixed

pytestmark = pytest.mark.vllm

RECIPE = """rank = 16
alpha = 32
learning_rate = 5e-3
warmup = 0
batch = 1
device_batch = 1
gradient_checkpointing = false
checkpoint_steps = 1000
"""
ROW = {
    "message": "Mara flies for us. Does she have wings?",
    "premises": ["Mara flies for us."],
    "premises_logic": ["aviator(mara)"],
    "claim": "Mara has wings.",
    "claim_logic": "winged(mara)",
}
PUZZLE = {"premises": ["Every pilot is insured.", "Mara is a pilot."], "claim": "Mara is insured."}
PROOF = "S1. From P1, P2: Mara is insured.\nAnswer: True"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Its log has everyday and policy questions, which so small a model could not have read."""
    home = tmp_path_factory.mktemp("served")
    (home / "adapters").mkdir()
    asyncio.run(logged(home / "log.jsonl", mixed()))
    return home


@pytest.fixture(scope="module")
def model(home):
    return tiny.mistral_at(home / "mistral")


@pytest.fixture(scope="module")
def url(home, model):
    serve = [LOGICTRACK, "serve", model, "--load-format=hf", f"--adapters={home}/adapters"]
    serve += ["--max-lora-rank=16", "--step-budget=3", "--token-budget=80", "--repairs=0"]
    serve += [f"--trace-log={home}/log.jsonl", f"--rules={EXAMPLES}"]
    serve += [f"--calibrations={home}/records", "--auto-calibrate=false", "--time-budget=600"]
    with vllm_server(serve, home / "server.log") as url:
        yield url


@pytest.fixture
def chat(url, model):
    def chat(messages, audit, model=model, **options):
        extra = {"logictrack": audit, "return_token_ids": not audit}
        with openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
            return client.chat.completions.create(
                model=model, messages=messages, temperature=0, extra_body=extra, **options
            )

    return chat


@pytest.fixture
def recipe(model, tmp_path):
    def recipe(lines):
        (path := tmp_path / "recipe.toml").write_text(f'model = "{model}"\n{RECIPE}{lines}')
        return f"--recipe={path}"

    return recipe


@pytest.fixture
def swap_in(url, home, recipe):
    """Trains an adapter, and serves it under that alias until the test ends."""
    loaded = []

    def swap_in(alias, name, lines, *action):
        out = home / "adapters" / name
        assert main(["train", *map(str, action), recipe(lines), f"--out={out}"]) == 0
        assert main(["adapter", "load", alias, str(out), "--url", url]) == 0
        loaded.append(alias)
        return out

    yield swap_in
    for alias in loaded:
        main(["adapter", "unload", alias, "--url", url])


def saved(path, *rows):
    path.write_text("".join(f"{json.dumps(each)}\n" for each in rows))
    return path


def test_a_reasoner_takes_back_its_wrong_step_and_is_sampled_for_pairs(
    swap_in, chat, url, tmp_path, capsys
):
    problem = Problem(tuple(map(Statement, PUZZLE["premises"])), Statement(PUZZLE["claim"]))
    reply = f"S1. From P2: Mara is not a pilot.\n<backtrack>{PROOF}"
    example = {
        "prompt": TrainedFormat().briefing(problem, ""),
        "completion": [{"role": "assistant", "content": reply}],
    }
    out = swap_in("own", "reasoner", "epochs = 120", "sft", saved(tmp_path / "set.jsonl", example))
    assert Manifest.read(out).backtrack_token == tiny.CONTROLS[-1]
    asked = [{"role": "user", "content": "Is Mara insured?"}]
    trace = chat(asked, PUZZLE | {"reading": "literal"}, model="own").logictrack
    assert [each["text"] for each in trace["rejected"]] == ["Mara is not a pilot."]
    assert (trace["status"], trace["answer"]) == ("verified", "True")

    rows, out = saved(tmp_path / "mine.jsonl", PUZZLE | {"answer": "True"}), tmp_path / "pairs"
    command = ["train", "pairs", str(rows), "--url", url, "--model=own", f"--out={out}"]
    command += ["--samples=2", "--max-tokens=48"]
    status = main(command)
    first = capsys.readouterr()
    assert status == (0 if (out / "pairs.jsonl").read_text() else 1)
    assert "2 chains on 1 problems" in first.out
    (kept,) = (json.loads(path.read_text()) for path in Path(out, "samples").iterdir())
    assert all(each["text"].startswith("S") and each["credits"] for each in kept["samples"])
    main([*command, "--by", "vericot"])
    assert ("Scored" in first.err, "Scored" in capsys.readouterr().err) == (True, False)


def test_a_reader_learns_a_labelled_row_and_is_calibrated_with_its_base(
    swap_in, chat, url, home, tmp_path
):
    rows = saved(tmp_path / "rows.jsonl", ROW)
    out = swap_in("translator", "reader", "epochs = 120", "translator", rows)
    asked = ({"message": f"Bo rows boat {n}. Is he wet?", "answer": n < 20} for n in range(40))
    calibrate = ["calibrate", str(saved(tmp_path / "problems.jsonl", *asked)), "--url", url]
    calibrate += [f"--calibrations={home}/records"]
    assert "Give its folder" in logictrack(*calibrate).stderr
    done = logictrack(*calibrate, "--translator-adapter", out, "--concurrency=1")
    version = Adapter.read(out, "translator").version("translator")
    assert f"with adapter {version} does not pass" in done.stdout, done.stderr

    trace = chat([{"role": "user", "content": ROW["message"]}], True, max_tokens=1).logictrack
    read = [each["formula"] for each in (*trace["premises"], trace["claim"])]
    assert read == ["aviator(mara)", "winged(mara)"]
    assert trace["adapters"] == {"translator": version} and trace["calibration"]["adapter_only"]


def test_a_sentence_translator_reads_and_leaves_the_base_model_alone(
    swap_in, chat, url, model, lessons
):
    swap_in("translator", "sentences", "examples = 160", "translator")
    problem = {"premises": ["Tom is never very late."], "claim": "Mara is a pilot."}
    prompt = lessons[0]["prompt"]
    alone = chat(prompt, False, max_tokens=12)
    with ThreadPoolExecutor() as threads:
        settings = {"retries": 0, "reading": "literal"}
        audited = threads.submit(chat, prompt, problem | settings, max_tokens=1)
        while not audited.done():
            assert chat(prompt, False, max_tokens=12).choices == alone.choices

    trace = audited.result().logictrack
    read = [(each["formula"], each["read_by"]) for each in (*trace["premises"], trace["claim"])]
    assert read == [("not very_late(tom)", "model"), ("pilot(mara)", "grammar")]
    about, cards = (json.loads(get(f"{url}/v1/{each}")) for each in ("logictrack/about", "models"))
    assert about["settings"]["translator_adapter"].startswith("translator@")
    assert not any("translator" in card["id"] for card in cards["data"])
    assert ChatEncoder(load_tokenizer(model)).prompt(prompt) == alone.prompt_token_ids


def test_one_command_takes_a_log_and_rows_to_an_adapter_that_is_judged(
    home, url, model, recipe, problems, capfd
):
    """So little training may win or lose."""
    log, out = home / "log.jsonl", home / "adapters" / "loop"
    command = ["train", "loop", str(log), problems, "--url", url, recipe("epochs = 1")]
    command += ["--rows=2", "--validation=3"]
    assert main([*command, f"--out={home}/elsewhere"]) == 2
    assert "leads out of the server's --adapters folder" in capfd.readouterr().err
    assert main([*command, f"--out={out}", "--recipe=qwen"]) == 2
    assert "rank 32, and the server has --max-lora-rank 16" in capfd.readouterr().err
    evaluated, lines = harvest([log]).dropped[Drop.EVALUATION], log.read_text().count("\n")
    assert main([*command, f"--out={out}"]) == 0
    first = capfd.readouterr()
    assert Drop.HELD_OUT in first.err
    assert main([*command, f"--out={out}"]) == 0
    again = capfd.readouterr()
    assert (again.out, "Round" in again.err) == (first.out, False)

    tuned = Manifest.read(out / "round-1" / "adapter")
    assert (tuned.base_model, tuned.backtrack_token) == (model, tiny.CONTROLS[-1])
    contest = Contest.read(out / "round-1" / "outcome.json")
    assert contest.candidate.rows == contest.incumbent.rows == 3 + 3
    aliases = json.loads(get(f"{url}/v1/logictrack/adapters"))["adapters"]
    winner = contest.candidate.model.replace("-candidate", "")
    assert [each["version"] for each in aliases] == [winner] * contest.swapped
    # The rows are logged, as an evaluation's. The held-out problems are not logged again.
    assert harvest([log]).dropped[Drop.EVALUATION] - evaluated == 2 + 3 + 3
    assert log.read_text().count("\n") - lines == 2 + 3 + 3
    assert stat.S_IMODE((out / "round-1/data/backtrack.jsonl").stat().st_mode) == 0o600
    assert "the hash of the weights" in json.loads((out / "loop.json").read_text())["terms"]


async def test_a_rehearsal_that_the_server_cannot_hold_is_refused(home, url):
    question = fee("Jo", 20)
    trace = await question.put(Scripted(*question.scripts), home)
    async with connect_to_server(url, None) as client:
        for fields, cause in [
            ({"trace": trace, "model": "absent"}, "no reasoner's alias or version absent"),
            ({"trace": trace, "system": "?" * 2_000_000}, "at most 1,600,000 bytes"),
            (
                {"trace": trace.model_copy(update={"premises": trace.premises * 201})},
                "more premises",
            ),
        ]:
            with pytest.raises(EngineError, match=cause):
                await AdapterClient(client).rehearse(Rehearsal(**fields))
