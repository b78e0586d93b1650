import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from transformers import AutoTokenizer

from logictrack_training.lora.tokens import UNSCORED, tokenized
from logictrack_vllm.adapters.folder import Adapter
from logictrack_vllm.cli.main import main
from tests.cli.test_audit import logictrack
from tests.servers import LOGICTRACK, MODEL, get, vllm_server

pytestmark = pytest.mark.vllm

RECIPE = f"""model = "{MODEL}"
examples = 40
rank = 8
alpha = 32
learning_rate = 1e-3
batch = 2
device_batch = 2
"""
# Each step takes the reader's whole prompt, so there are as few as will learn one row.
READER_RECIPE = f"""model = "{MODEL}"
epochs = 6
rank = 8
alpha = 32
learning_rate = 1.5e-3
warmup = 0
batch = 1
device_batch = 1
"""
PROBLEM = {
    "premises": ["Tom is never very late."],
    "claim": "Mara is a pilot.",
    "retries": 0,
    "reading": "literal",
}
ROW = {
    "message": "Mara flies for us. Does she have wings?",
    "premises": ["Mara flies for us."],
    "premises_logic": ["aviator(mara)"],
    "claim": "Mara has wings.",
    "claim_logic": "winged(mara)",
}


@pytest.fixture(scope="module")
def adapters(tmp_path_factory):
    return tmp_path_factory.mktemp("adapters")


@pytest.fixture(scope="module")
def url(adapters):
    command = [LOGICTRACK, "serve", MODEL, "--adapters", str(adapters)]
    command += ["--calibrations", str(adapters / "records"), "--time-budget", "600"]
    with vllm_server(command, adapters / "log") as url:
        yield url


def translating(url, out, recipe, *sources):
    """Trains an adapter, and makes it the server's translator."""
    (path := out.with_suffix(".toml")).write_text(recipe)
    assert main(["train", "translator", *sources, "--recipe", str(path), "--out", str(out)]) == 0
    assert main(["adapter", "load", "translator", str(out), "--url", url]) == 0


def test_a_reader_learns_a_labelled_row_and_is_calibrated_with_its_base(url, adapters):
    rows, problems, out = adapters / "rows.jsonl", adapters / "problems.jsonl", adapters / "reader"
    rows.write_text(json.dumps(ROW))
    translating(url, out, READER_RECIPE, str(rows))

    asked = ({"message": f"Bo rows boat {n}. Is he wet?", "answer": n < 20} for n in range(40))
    problems.write_text("\n".join(map(json.dumps, asked)))
    calibrate = ["calibrate", problems, "--url", url, "--calibrations", adapters / "records"]
    assert "Give its folder" in logictrack(*calibrate).stderr
    done = logictrack(*calibrate, "--translator-adapter", out, "--concurrency", "1")
    version = Adapter.read(out, "translator").version("translator")
    assert f"{MODEL} with adapter {version} does not pass" in done.stdout, done.stderr

    with openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
        trace = client.chat.completions.create(
            model=MODEL,
            messages=[{"role": "user", "content": ROW["message"]}],
            max_tokens=1,
            extra_body={"logictrack": True},
        ).logictrack
    read = [each["formula"] for each in (*trace["premises"], trace["claim"])]
    assert read == ["aviator(mara)", "winged(mara)"]
    assert (trace["adapters"], trace["calibration"]["adapter_only"]) == (
        {"translator": version},
        True,
    )


def test_a_trained_adapter_translates_and_leaves_the_base_model_alone(url, adapters, lessons):
    translating(url, adapters / "shorthand", RECIPE)
    with (
        openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client,
        ThreadPoolExecutor() as threads,
    ):

        def chat(logictrack, max_tokens):
            return client.chat.completions.create(
                model=MODEL,
                messages=lessons[0]["prompt"],
                temperature=0,
                max_tokens=max_tokens,
                extra_body={"logictrack": logictrack, "return_token_ids": not logictrack},
            )

        alone = chat(False, 12)
        audited = threads.submit(chat, PROBLEM, 1)
        meanwhile = [chat(False, 12)]
        while not audited.done():
            meanwhile.append(chat(False, 12))
        settings = json.loads(get(f"{url}/v1/logictrack/about"))["settings"]
        assert [model.id for model in client.models.list()] == [MODEL]

    trace = audited.result().logictrack
    assert trace["premises"][0]["formula"] == "not very_late(tom)"
    assert (trace["premises"][0]["read_by"], trace["claim"]["read_by"]) == ("model", "grammar")
    assert trace["claim"]["formula"] == "pilot(mara)"
    assert all(reply.choices == alone.choices for reply in meanwhile)
    assert settings["translator_adapter"].startswith("translator@")
    (row,) = tokenized(lessons[:1], AutoTokenizer.from_pretrained(MODEL))
    assert row["input_ids"][: row["labels"].count(UNSCORED)] == alone.prompt_token_ids
