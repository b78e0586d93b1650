"""The plugin under plain `vllm serve`, with all that the main test server leaves at its default:
a key, the guidance backend, a template that thinks, an adapter and a remote translator."""

import json
import sys
from pathlib import Path

import openai
import pytest
import torch
from safetensors.torch import save_file

from tests.scripted import Reader
from tests.server.chat import LOOSE, TYPED, chat, trace_of
from tests.servers import MODEL, mock_openai, vllm_server

pytestmark = pytest.mark.vllm

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{% if think is defined %}<think>\n{% endif %}"
)


def write_adapter(folder):
    name = "base_model.model.model.layers.0.self_attn.o_proj"
    torch.manual_seed(0)
    weights = {"lora_A": torch.randn(8, 576), "lora_B": torch.randn(576, 8)}
    tensors = {f"{name}.{part}.weight": each for part, each in weights.items()}
    save_file(tensors, folder / "adapter_model.safetensors")
    config = {"peft_type": "LORA", "r": 8, "lora_alpha": 8, "target_modules": ["o_proj"]}
    (folder / "adapter_config.json").write_text(json.dumps(config))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    write_adapter(folder)
    command = [sys.executable, str(Path(__file__).with_name("plain_vllm.py")), MODEL]
    command += ["--host", "127.0.0.1", "--api-key", "secret", "--chat-template", TEMPLATE]
    command += ["--structured-outputs-config.backend", "guidance"]
    command += ["--enable-lora", "--lora-modules", f"noise={folder}"]
    with mock_openai(lambda body: Reader().reply(body["messages"])) as (mock, _):
        env = {"LOGICTRACK_TRANSLATOR_URL": mock, "LOGICTRACK_STEP_BUDGET": "3"}
        with (
            vllm_server(command, folder / "log", VLLM_PLUGINS="logictrack", **env) as url,
            openai.OpenAI(base_url=f"{url}/v1", api_key="secret", max_retries=0) as client,
        ):
            yield client


def test_a_local_reasoner_is_audited_with_a_remote_translator(client):
    traces = (trace_of(chat(client, LOOSE, None, seed=seed)) for seed in range(20))
    trace = next(each for each in traces if each.status == "conditional")
    assert [each.read_by for each in trace.premises] == ["model", "model"]
    assert trace.answer == "True"


def test_a_model_that_thinks_still_gets_audited_steps(client):
    thinking = {"chat_template_kwargs": {"think": True}}
    reply = chat(client, TYPED, None, thinking, seed=0, max_tokens=160)
    message, trace = reply.choices[0].message, trace_of(reply)
    assert message.reasoning
    assert "think>" not in message.content
    assert trace.steps or trace.rejected


def test_the_requests_adapter_writes_the_steps(client):
    base, noise = (
        chat(client, model=model, temperature=0, max_tokens=20) for model in (MODEL, "noise")
    )
    assert noise.model == "noise"
    assert noise.choices[0].message.content != base.choices[0].message.content


def test_the_api_key_guards_our_routes(client):
    stranger = client.with_options(api_key="wrong")
    with pytest.raises(openai.AuthenticationError):
        chat(stranger)
    with pytest.raises(openai.AuthenticationError):
        stranger.get("logictrack/status", cast_to=object)


def test_the_api_key_guards_invocations_too(client):
    address = str(client.base_url.join("/invocations"))
    body = {"prompt": "Hello", "max_tokens": 1}
    assert client.post(address, body=body, cast_to=object)["choices"]
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").post(address, body=body, cast_to=object)
