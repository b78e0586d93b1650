"""The hook in a real server, driven as a client would drive it."""

import itertools
import math
import sys

import pytest
import torch

pytest.importorskip("vllm")

import openai

from logictrack_kernels.arguments import KEY, RefutedStep, write_steps
from tests.server import plain_vllm
from tests.servers import MODEL, vllm_server

pytestmark = pytest.mark.vllm

MESSAGES = [{"role": "user", "content": "How old is Mara?"}]
# Every step ends in tokens that the grammar forces, where a ban on the last token comes too late.
GRAMMAR = r"[1-2][1-2]\.\n"
STEPS = {f"{first}{second}.\n" for first, second in itertools.product("12", repeat=2)}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    hook = f"logictrack_kernels.{'v2' if torch.cuda.is_available() else 'v1'}:Hook"
    command = [sys.executable, plain_vllm.__file__, MODEL, "--host", "127.0.0.1"]
    command += ["--logits-processors", hook, "--logprobs-mode", "processed_logprobs"]
    with (
        vllm_server(command, tmp_path_factory.mktemp("hook") / "log") as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client,
    ):
        yield client


def probability(step):
    return math.exp(sum(step.logprobs))


def attempt(client, refuted, temperature, seed=0):
    (choice,) = client.chat.completions.create(
        model=MODEL,
        messages=MESSAGES,
        max_tokens=6,
        temperature=temperature,
        seed=seed,
        logprobs=True,
        extra_body={
            "vllm_xargs": write_steps(refuted),
            "structured_outputs": {"regex": GRAMMAR},
            "return_token_ids": True,
        },
    ).choices
    logprobs = [token.logprob for token in choice.logprobs.content]
    return choice.message.content, RefutedStep(choice.token_ids, logprobs)


@pytest.mark.parametrize("temperature", [0, 0.7])
def test_retries_write_each_step_once_and_then_still_answer(client, temperature):
    texts, refuted = [], []
    for _ in range(len(STEPS) + 1):
        text, step = attempt(client, refuted, temperature)
        texts.append(text)
        refuted.append(step)
    assert set(texts[:-1]) == set(texts) == STEPS


def test_a_retry_has_its_probability_among_the_other_steps(client):
    unhooked = dict(attempt(client, [], 2, seed) for seed in range(8))
    refuted, *others = unhooked
    text, retry = next(
        each
        for seed in range(8)
        if (each := attempt(client, [unhooked[refuted]], 2, seed))[0] in others
    )
    expected = probability(unhooked[text]) / (1 - probability(unhooked[refuted]))
    assert probability(retry) == pytest.approx(expected, rel=1e-3)


def test_invalid_arguments_get_a_400(client):
    with pytest.raises(openai.BadRequestError, match=KEY):
        client.chat.completions.create(
            model=MODEL, messages=MESSAGES, extra_body={"vllm_xargs": {KEY: "[1]"}}
        )
