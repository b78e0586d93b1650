import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from transformers import AutoTokenizer

from logictrack_training.lora.tokens import UNSCORED, tokenized
from logictrack_vllm.cli.main import main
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
PROBLEM = {
    "premises": ["Tom is never very late."],
    "claim": "Mara is a pilot.",
    "retries": 0,
    "reading": "literal",
}


def test_a_trained_adapter_translates_and_leaves_the_base_model_alone(tmp_path, lessons):
    recipe, out = tmp_path / "short.toml", str(tmp_path / "adapter")
    recipe.write_text(RECIPE)
    assert main(["train", "translator", "--recipe", str(recipe), "--out", out]) == 0
    command = [LOGICTRACK, "serve", "--translator-adapter", out]
    with (
        vllm_server(command, tmp_path / "log") as url,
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
