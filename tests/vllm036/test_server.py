"""Each thing that we ask of vLLM, once, in one server."""

import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import openai
import pytest
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from transformers import AutoModelForCausalLM

import logictrack_vllm
from logictrack_vllm.cli.main import main
from tests.parrots import RANK, matrices, parrot_at, token
from tests.server.apis import APIS, by_messages, by_responses
from tests.server.chat import EASY, LOOSE, REVIEWED, TYPED, WORDY, chat, content_of, trace_of
from tests.servers import BLOCK_SIZE, LOGICTRACK, MODEL, metric, vllm_server

pytestmark = pytest.mark.vllm


@pytest.fixture(scope="module")
def adapters(tmp_path_factory):
    return tmp_path_factory.mktemp("adapters")


@pytest.fixture(scope="module")
def url(adapters):
    command = [LOGICTRACK, "serve", MODEL, "--adapters", str(adapters), "--max-lora-rank", "8"]
    command += ["--step-budget", "4", "--repairs", "0", "--time-budget", "600"]
    with vllm_server(command, adapters / "log") as url:
        yield url


@pytest.fixture
def client(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
        yield client


def swap_in(url, folder):
    assert main(["adapter", "load", "live", str(folder), "--url", url]) == 0


def test_every_module_that_a_gpu_runs_imports():
    found = pkgutil.walk_packages(logictrack_vllm.__path__, "logictrack_vllm.")
    for name in {each.name for each in found} - {"logictrack_vllm.__main__"}:
        import_module(name)
    assert import_module("vllm").__version__.startswith("0.36.")


def test_an_answer_is_verified_after_a_rewind_that_reuses_the_cache(client):
    replies = (chat(client, seed=seed) for seed in range(20))
    reply, rewound = next(
        (reply, rewound)
        for reply in replies
        for rewound in trace_of(reply).rejected
        if rewound.kind == "step" and rewound.rewound and trace_of(reply).status == "verified"
    )
    assert trace_of(reply).answer == "True"
    assert rewound.reused_tokens >= reply.usage.prompt_tokens - BLOCK_SIZE


def test_a_stream_is_audited_and_the_model_reads_under_its_grammar(client):
    *_, last = chat(client, LOOSE, True, max_tokens=1, stream=True)
    assert "model" in {each.read_by for each in trace_of(last).premises}


@pytest.mark.parametrize("ask", [by_responses, by_messages])
def test_the_other_apis_are_audited(url, ask):
    said = ask(url, "Is Tom an animal?", stream=True, logictrack=EASY, temperature=0)
    assert (said.trace.status, said.trace.answer) == ("verified", "True")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", APIS)
def test_vllms_own_reply_says_that_it_was_not_audited(url, ask, stream):
    assert (
        ask(url, "Hello!", stream=stream, logictrack=False, limit=4).trace.status == "not_audited"
    )


def test_vllms_own_tool_times_audited_requests_as_the_manual_shows(url, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/benchmarking.md").read_text().replace("\\\n", "")
    shown = re.search("^vllm (bench serve .*)", manual, re.MULTILINE)[1]
    flags = shlex.split(shown.replace("http://127.0.0.1:8000", url).replace("MODEL", MODEL))
    (tmp_path / "prompts.jsonl").write_text(f"{json.dumps({'prompt': TYPED})}\n" * 2)
    command = [sys.executable, "-m", "vllm.entrypoints.cli.main", *flags, "--num-prompts", "2"]
    before = metric(url, "logictrack_solver_seconds_count")
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"Successful requests: +2\b", done.stdout), done.stderr
    assert metric(url, "logictrack_solver_seconds_count") > before


def test_a_model_that_is_not_there_yet_is_downloaded_with_progress(tmp_path):
    code = "from logictrack_vllm.runtime import launch, startup; "
    code += f"startup.download(launch.parse_flags([{MODEL!r}]))"
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert "100%" in done.stderr.partition(f"Downloading {MODEL}")[2], done.stderr
    assert any(tmp_path.rglob("model.safetensors"))


def test_a_hot_swap_changes_who_writes_the_next_answer(url, client, adapters):
    for word, other in ("apple", "bread"), ("bread", "apple"):
        swap_in(url, parrot_at(adapters / word, word))
        unchecked = REVIEWED | {"method": "none"}
        text = content_of(chat(client, logictrack=unchecked, model="live", stream=True))
        assert word in text and other not in text


def test_an_adapter_on_every_layer_does_what_it_did_in_training(url, client, adapters):
    """vLLM runs this architecture on Transformers' code, and fuses and renames its layers."""
    torch.manual_seed(0)
    base = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, use_kernels=False)
    config = LoraConfig(r=RANK, lora_alpha=RANK, target_modules="all-linear")
    model = get_peft_model(base, config).requires_grad_(False)
    weights = get_peft_model_state_dict(model)
    for matrix in weights.values():
        matrix.normal_(std=0.07)
    layers = {"target_modules": sorted(model.peft_config["default"].target_modules)}
    swap_in(url, parrot_at(adapters / "random", "", weights=weights, config=layers))

    plain = {"max_tokens": 8, "temperature": 0, "logprobs": True}
    reply = chat(client, logictrack=False, extra={"return_token_ids": True}, model="live", **plain)
    (choice,) = reply.choices
    served = torch.tensor([each.logprob for each in choice.logprobs.content])

    def error():
        logits = model(torch.tensor([reply.prompt_token_ids + choice.token_ids[:-1]])).logits
        logprobs = logits[0, -len(served) :].log_softmax(1)[range(len(served)), choice.token_ids]
        return (logprobs - served).abs().mean()

    with_adapter = error()
    with model.disable_adapter():
        assert with_adapter < error() / 5


def test_a_reasoner_writes_its_spare_token_and_takes_its_step_back(url, client, adapters):
    spare = "<empty_output>"
    weights = matrices(spare, "\n", " egg", ":", ".", "S", "1")
    swap_in(url, parrot_at(adapters / "egg", "egg", weights=weights, backtrack_token=token(spare)))
    first, *_ = trace_of(chat(client, logictrack=WORDY, model="live")).rejected
    assert (first.text, first.status) == ("egg", "retracted")
