"""The kernel against the reference, and the reference against the definition."""

import math
import os
import random
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from logictrack_kernels import kernel, trie
from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKEN_ID, MAX_TOKENS, RefutedStep
from logictrack_kernels.trie import BAN, Batch, Trie, TrieTable

VOCABULARY = 5
LENGTH = MAX_TOKENS + 16

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@dataclass
class Request:
    steps: list[RefutedStep]
    prompt: list[int]
    output: list[int]
    drafts: int = 0


def random_request(rng):
    """Steps that overlap and an output that mostly follows them, of every size up to the limits."""
    trunk = rng.choices(range(VOCABULARY), k=MAX_TOKENS + 4)
    size = rng.choice([3, 8, 40, MAX_TOKENS])

    def variant(length):
        tokens = trunk[:length]
        if tokens and rng.random() < 0.4:
            tokens[rng.randrange(length)] = rng.randrange(VOCABULARY)
        return tokens

    def step():
        tokens = variant(rng.choice([size, rng.randint(1, size)]))
        return RefutedStep(tokens, [rng.choice([0, -rng.random() / size]) for _ in tokens])

    steps = [step() for _ in range(rng.choice([0, 1, 2, 5, MAX_STEPS]))]
    output = variant(rng.choice([0, size - 1, size, size + 2, *rng.choices(range(size), k=4)]))
    prompt = rng.choices(range(VOCABULARY), k=rng.randint(1, 9))
    return Request(steps, prompt, output, min(len(output), rng.choice([0, 0, 3])))


def lay_out(requests, device, seed=0):
    """The tries, the batch, and for each row its request's steps and the output it has seen."""
    slots = random.Random(seed).sample(range(len(requests)), len(requests))
    table = TrieTable(len(requests), device)
    history = torch.full((len(requests), LENGTH), VOCABULARY, dtype=torch.int32)
    prompt_lengths = torch.zeros(len(requests), dtype=torch.int32)
    rows, seen = [], []
    for slot, request in zip(slots, requests, strict=True):
        table.put(slot, Trie.of(request.steps, 1))
        tokens = request.prompt + request.output
        committed = len(tokens) - request.drafts
        history[slot, :committed] = torch.tensor(tokens[:committed])
        prompt_lengths[slot] = len(request.prompt)
        for drafts in range(request.drafts + 1):
            position = committed + drafts - 1
            rows.append((slot, tokens[position], position, drafts))
            seen.append((request.steps, tokens[len(request.prompt) : position + 1]))
    columns = [torch.tensor(column, device=device) for column in zip(*rows, strict=True)]
    return table.tries, Batch(history.to(device), prompt_lengths.to(device), *columns), seen


def defined_shifts(steps, output):
    shifts, depth = [0.0] * VOCABULARY, len(output)
    for step in steps:
        if len(step.tokens) > depth and step.tokens[:depth] == output:
            leaving = 1 - math.exp(sum(step.logprobs[depth + 1 :]))
            shifts[step.tokens[depth]] += math.log(leaving) if leaving else BAN
    return shifts


@pytest.fixture(params=[trie.steer, kernel.steer], ids=["reference", "kernel"])
def steer(request):
    return request.param


@pytest.mark.parametrize("seed", range(4))
def test_the_reference_shifts_each_token_by_the_chance_of_leaving_after_it(seed):
    rng = random.Random(seed)
    tries, batch, seen = lay_out([random_request(rng) for _ in range(64)], "cpu", seed)
    logits = torch.zeros(len(seen), VOCABULARY)
    trie.steer(logits, tries, batch)
    torch.testing.assert_close(logits, torch.tensor([defined_shifts(*each) for each in seen]))


@pytest.mark.parametrize("seed", range(50 if torch.cuda.is_available() else 3))
def test_the_kernel_equals_the_reference_bit_for_bit(device, seed):
    rng = random.Random(seed)
    count, width = (256, 152_064) if device.type == "cuda" else (24, 64)
    tries, batch, seen = lay_out([random_request(rng) for _ in range(count)], device, seed)
    generator = torch.Generator(device).manual_seed(seed)
    before = torch.randn(len(seen), width + 3, generator=generator, device=device)
    before[before < -1] = -math.inf
    expected, actual = before.clone(), before.clone()
    trie.steer(expected[:, :width], tries, batch)
    kernel.steer(actual[:, :width], tries, batch)
    assert torch.equal(actual, expected)
    assert not torch.equal(actual, before)
    assert torch.equal(actual.isfinite(), before.isfinite())


def test_a_banned_token_is_still_drawn_when_the_grammar_allows_no_other(steer, device):
    tries, batch, _ = lay_out([Request([RefutedStep([2], [-1])], [0], [])] * 2, device)
    logits = torch.full((2, VOCABULARY), -math.inf, device=device)
    logits[:, 2], logits[1, 3] = 50, -50
    steer(logits, tries, batch)
    for temperature in (0.01, 1, 2):
        assert (logits / temperature).softmax(1)[:, 2:4].tolist() == [[1, 0], [0, 1]]


def test_a_token_outside_the_vocabulary_changes_nothing(steer, device):
    steps = [RefutedStep([VOCABULARY], [-1]), RefutedStep([MAX_TOKEN_ID], [-1])]
    tries, batch, _ = lay_out([Request(steps, [0], [])] * 2, device)
    logits = torch.zeros(2, VOCABULARY, device=device)
    steer(logits, tries, batch)
    assert not logits.any()


def test_a_row_that_is_still_in_its_prompt_is_left_alone(steer, device):
    tries, batch, _ = lay_out([Request([RefutedStep([2], [-1])], [0, 1, 2], [])], device)
    batch.positions.sub_(1)
    logits = torch.zeros(1, VOCABULARY, device=device)
    steer(logits, tries, batch)
    assert not logits.any()


def compile_for(capability):
    constants = {"STEPS": MAX_STEPS, "TOKENS": MAX_TOKENS}
    types = dict.fromkeys(["logits", "trie_shifts"], "*fp32") | {"positions": "*i64"}
    types |= dict.fromkeys(["logits_stride", "vocabulary", "history_stride"], "i32")
    types |= dict.fromkeys(constants, "constexpr")
    signature = {name: types.get(name, "*i32") for name in kernel._steer_row.arg_names}
    source = ASTSource(kernel._steer_row, signature, constants)
    triton.compile(source, target=GPUTarget("cuda", capability, 32))


def test_the_kernel_compiles_for_an_a100_that_need_not_be_here(tmp_path):
    """In a process of its own, since nothing compiles once Triton's interpreter has run."""
    code = f"import runpy; runpy.run_path({__file__!r})['compile_for'](80)"
    environment = os.environ | {"TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    (ptx,), (cubin,) = tmp_path.glob("*/*.ptx"), tmp_path.glob("*/*.cubin")
    assert ".target sm_80" in ptx.read_text()
    assert cubin.read_bytes().startswith(b"\x7fELF")


@needs_cuda
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_neither_admitting_nor_steering_waits_for_the_device(device):
    request = Request([RefutedStep([1, 2], [-1, -1])], [0], [1])
    _, batch, _ = lay_out([request], device)
    table, logits = TrieTable(1, device), torch.zeros(1, VOCABULARY, device=device)
    torch.cuda.set_sync_debug_mode("error")
    try:
        table.put(0, Trie.of(request.steps, 1))
        assert table.holds_any(np.array([0]))
        kernel.steer(logits, table.tries, batch)
        table.clear(0)
        kernel.steer(logits, table.tries, batch)
        with pytest.raises(RuntimeError, match="synchronizing"):
            logits.tolist()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert logits.tolist() == [[0, 0, BAN, 0, 0]]
