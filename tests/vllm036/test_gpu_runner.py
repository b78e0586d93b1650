"""A whole audited request on the model runner that a GPU uses, with the Triton kernel in it."""

import openai
import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.audit.methods import ledger_format
from tests.server.chat import chat, trace_of
from tests.servers import LOGICTRACK, mock_openai, vllm_server
from tests.training import tiny

pytestmark = pytest.mark.vllm


@pytest.fixture
def model(tmp_path):
    """A random reasoner that reads bytes, since the interpreter's time grows with a vocabulary."""
    tokenizer = tiny.tokenizer()
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 1}
    config = LlamaConfig(
        vocab_size=len(tokenizer),
        num_hidden_layers=1,
        max_position_embeddings=4096,
        eos_token_id=tiny.END,
        **sizes,
    )
    torch.manual_seed(0)
    for part in tokenizer, LlamaForCausalLM(config):
        part.save_pretrained(tmp_path)
    origin = {"base_model": "", "recipe": {}, "examples": 0, "examples_sha256": "", "seed": 0}
    Manifest(version=1, role="reasoner", steps=ledger_format.VERSION, **origin).write(tmp_path)
    return tmp_path


def test_greedy_retries_differ_from_the_steps_that_were_refuted(model):
    encode = tiny.tokenizer().encode
    short_steps = {str(encode(text)[0]): 90 - 10 * n for n, text in enumerate("\nSO.")}
    env = {} if torch.cuda.is_available() else {"TRITON_INTERPRET": "1"}
    with mock_openai(lambda _: "((") as (translator, _):
        command = [LOGICTRACK, "serve", str(model), "--hook=true", "--translator-url", translator]
        command += ["--step-budget=3", "--hints=false", "--lead=0", "--max-num-seqs=4"]
        with (
            vllm_server(command, model / "log", **env) as url,
            openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client,
        ):
            reply = chat(client, model=str(model), temperature=0, logit_bias=short_steps)
    trace = trace_of(reply)
    (forced,) = trace.steps
    rewound = [each.text for each in trace.rejected if each.kind == "step"]
    assert forced.forced and len({forced.text, *rewound}) == 3
