"""How long the logits hook takes on a GPU: the Triton kernel against the torch reference."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version

import torch

from logictrack_kernels import kernel, trie
from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS, RefutedStep, read_steps, write_steps
from logictrack_kernels.trie import Batch, Trie, TrieTable

VOCABULARY = 152_064
PROMPT_TOKENS = 512
DEVICE = torch.device("cuda")


@dataclass(frozen=True)
class Load:
    """Every row is a retry, on the last token that all its refuted steps share."""

    steps: int
    tokens: int

    def refuted(self, rng: random.Random) -> list[RefutedStep]:
        shared = rng.choices(range(VOCABULARY), k=self.tokens - 1)
        logprobs = [-rng.expovariate(10) for _ in range(self.tokens)]
        ends = rng.sample(range(VOCABULARY), self.steps)
        return [RefutedStep([*shared, end], logprobs) for end in ends]

    def lay_out(self, rows: int, rng: random.Random) -> tuple[Trie, Batch]:
        table = TrieTable(rows, DEVICE)
        history = torch.randint(VOCABULARY, (rows, 4096), dtype=torch.int32)
        position = PROMPT_TOKENS + self.tokens - 2
        for slot in range(rows):
            steps = self.refuted(rng)
            table.put(slot, Trie.of(steps, 0.7))
            history[slot, PROMPT_TOKENS : position + 1] = torch.tensor(steps[0].tokens[:-1])
        slots = torch.randperm(rows)
        return table.tries, Batch(
            history=history.to(DEVICE),
            prompt_lengths=torch.full((rows,), PROMPT_TOKENS, dtype=torch.int32, device=DEVICE),
            slots=slots.to(DEVICE),
            inputs=history[slots, position].to(DEVICE),
            positions=torch.full((rows,), position, device=DEVICE),
            drafts=torch.zeros(rows, dtype=torch.int32, device=DEVICE),
        )


def pinned(batch: Batch) -> Batch:
    """The batch as vLLM keeps it by default, with the history in host memory."""
    history, lengths = batch.history.cpu(), batch.prompt_lengths.cpu()
    return replace(batch, history=history.pin_memory(), prompt_lengths=lengths.pin_memory())


def device_time(call: Callable[[], None], repeats: int) -> float:
    """Median microseconds of a graph's replay, after a write that empties the cache."""
    call()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        call()
    filler = torch.empty(2**28, dtype=torch.int8, device=DEVICE)
    times = []
    for _ in range(repeats):
        start, end = (torch.Event(DEVICE, enable_timing=True) for _ in range(2))
        filler.zero_()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) * 1e3)
    return statistics.median(times)


def host_time(call: Callable[[], None], repeats: int) -> float:
    """Median microseconds until the call returns, without waiting for the device."""
    times = []
    for _ in range(repeats):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e6)
    return statistics.median(times)


def steering_times(load: Load, rows: int, repeats: int) -> list[float]:
    tries, batch = load.lay_out(rows, random.Random(0))
    logits = torch.randn(rows, VOCABULARY, device=DEVICE)
    before, expected = logits.clone(), logits.clone()
    by_kernel = partial(kernel.steer, logits, tries, pinned(batch))
    by_reference = partial(trie.steer, expected, tries, batch)
    by_kernel()
    by_reference()
    if not torch.equal(logits, expected) or (logits != before).sum() != rows * load.steps:
        raise SystemExit("the kernel and the reference do not both shift every last token")
    calls = (by_kernel, by_reference)
    return [timer(call, repeats) for timer in (device_time, host_time) for call in calls]


def admission_time(load: Load, repeats: int) -> float:
    table, arguments = TrieTable(1, DEVICE), write_steps(load.refuted(random.Random(0)))
    return host_time(lambda: table.put(0, Trie.of(read_steps(arguments), 0.7)), repeats)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500, help="timings behind each median")
    repeats = parser.parse_args().repeats
    if not torch.cuda.is_available():
        raise SystemExit("this benchmark needs a CUDA device")
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, Triton {version('triton')}")
    for load in (Load(2, 32), Load(MAX_STEPS, MAX_TOKENS)):
        print(f"\n{load}: admitting a request takes {admission_time(load, repeats):.0f} µs")
        print("rows | kernel, device | reference, device | kernel, host | reference, host (µs)")
        for rows in (1, 16, 64, 256, 1024):
            print(rows, *(f"{each:.1f}" for each in steering_times(load, rows, repeats)), sep=" | ")


if __name__ == "__main__":
    main()
