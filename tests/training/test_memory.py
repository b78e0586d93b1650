"""How the loop shares GPUs with its server, worked out from the configs of real models."""

import pytest
import torch
from transformers import LlamaConfig, Qwen2Config

from logictrack_training import hardware, loop
from logictrack_training.hardware import GIB
from logictrack_training.memory import MemoryNeed
from logictrack_training.recipes import SftRecipe
from logictrack_vllm.cli.main import main

KEYS = "vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads"
MODELS = {
    "7B": (Qwen2Config, (152064, 3584, 18944, 28, 28), 4),
    "14B": (Qwen2Config, (152064, 5120, 13824, 48, 40), 8),
    "70B": (LlamaConfig, (128256, 8192, 28672, 80, 64), 8),
}
A100 = {40: 39.4, 80: 79.1}
"""The GiB that CUDA reports for each size of card."""
CONTEXTS = 1.5


@pytest.fixture(scope="module")
def footprints(tmp_path_factory):
    found = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hardware, "dtype", lambda: torch.bfloat16)
        for name, (kind, sizes, shared_heads) in MODELS.items():
            folder, shape = tmp_path_factory.mktemp(name), zip(KEYS.split(), sizes, strict=True)
            kind(**dict(shape), num_key_value_heads=shared_heads).save_pretrained(folder)
            found[name] = MemoryNeed.of(SftRecipe(model=str(folder)))
    return found


@pytest.fixture
def gpus(monkeypatch):
    def gpus(card, *free):
        memory = [(int(each * GIB), int(A100[card] * GIB)) for each in free]
        monkeypatch.setattr(hardware, "gpu_memory", lambda: memory)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return gpus


def test_the_weights_are_those_of_the_published_models(footprints):
    billions = {name: round(each.weights / 2e9, 1) for name, each in footprints.items()}
    assert billions == {"7B": 7.6, "14B": 14.8, "70B": 70.6}
    assert [round(each.training / GIB, 1) for each in footprints.values()] == [18.4, 32.6, 140.6]


@pytest.mark.parametrize(
    ("model", "card", "count", "flags", "share", "trains_on"),
    [
        ("7B", 80, 1, "", 0.74, "0"),
        ("7B", 40, 1, "", 0.48, "0"),
        ("7B", 40, 4, "", 0.92, "1,2,3"),
        ("7B", 40, 2, "-tp 2", 0.48, "0,1"),
        ("7B", 80, 2, "--data_parallel_size=2", 0.74, "0,1"),
        ("14B", 80, 1, "", 0.56, "0"),
        ("14B", 80, 2, "--tensor-parallel-size 2", 0.56, "0,1"),
        ("14B", 40, 2, "", 0.92, "1"),
        ("14B", 40, 4, "--tensor-parallel-size=2", 0.92, "2,3"),
    ],
)
def test_the_loops_own_server_leaves_what_training_then_finds_free(
    footprints, gpus, model, card, count, flags, share, trains_on
):
    gpus(card, *[A100[card]] * count)
    added = footprints[model].server_flags(flags.split())
    assert added == [f"--gpu-memory-utilization={share}", "--max-model-len=auto"]
    serving = int(flags[-1:] or 1)
    gpus(card, *(A100[card] * (1 - share * (each < serving)) - CONTEXTS for each in range(count)))
    assert footprints[model].training_environment() == {"CUDA_VISIBLE_DEVICES": trains_on}


@pytest.mark.parametrize(
    ("model", "card", "count", "flags", "cause"),
    [
        ("14B", 40, 1, "", "does not fit twice: the server needs 30.5 GiB .* can have 4.7 GiB"),
        ("14B", 40, 2, "-tp 2", "does not fit twice: the server needs 16.8 GiB"),
        ("70B", 40, 8, "-tp 8", "too large to train here: .* 142.6 GiB, and the largest has 39.4"),
        ("70B", 80, 8, "-tp 4", "too large to train here: .* 142.6 GiB, and the largest has 79.1"),
        ("7B", 80, 1, "-tp 2", "take 2 GPUs, and there are 1"),
        ("7B", 80, 1, "--gpu-memory-utilization 0.9", "lower --gpu-memory-utilization to 0.74"),
    ],
)
def test_what_cannot_fit_is_refused_before_a_server_starts(
    footprints, gpus, model, card, count, flags, cause
):
    gpus(card, *[A100[card]] * count)
    with pytest.raises(ValueError, match=cause):
        footprints[model].server_flags(flags.split())


def test_the_users_own_flags_stand(footprints, gpus):
    gpus(80, A100[80])
    assert not footprints["7B"].server_flags(["--gpu-memory-utilization=0.4", "--max-model-len=9"])


@pytest.mark.parametrize(
    ("model", "card", "advice"),
    [("7B", 80, "utilization 0.74"), ("7B", 40, "utilization 0.48"), ("14B", 40, "fit twice")],
)
def test_a_running_server_that_fills_the_gpus_is_told_what_would_fit(
    footprints, gpus, model, card, advice
):
    gpus(card, 2, 3)
    with pytest.raises(ValueError, match=rf"no GPU has more than 3\.0 GiB free.*{advice}"):
        footprints[model].training_environment()


def test_training_keeps_to_the_gpus_that_the_loop_was_given(footprints, gpus, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,4,5")
    gpus(80, 5, 79, 79)
    assert footprints["7B"].training_environment() == {"CUDA_VISIBLE_DEVICES": "4,5"}


def test_the_command_starts_its_server_with_that_share(
    footprints, gpus, problems, tmp_path, monkeypatch, capsys
):
    def own_server(flags, _):
        raise ValueError(" ".join(flags))

    gpus(80, A100[80])
    monkeypatch.setattr(hardware, "dtype", lambda: torch.bfloat16)
    monkeypatch.setattr(loop, "own_server", own_server)
    command = ["train", "loop", problems, "--validation=1", f"--out={tmp_path}/loop", "--retries=1"]
    assert main([*command, "--model", footprints["7B"].model]) == 2
    assert "--retries=1 --gpu-memory-utilization=0.74" in capsys.readouterr().err
