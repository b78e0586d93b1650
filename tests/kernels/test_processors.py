"""Each request keeps its own trie as vLLM adds, moves and removes requests."""

from types import SimpleNamespace

import pytest
import torch

pytest.importorskip("vllm")

from vllm.sampling_params import SamplingParams
from vllm.v1.worker.gpu.sample.logits_processor import LogitsContext

from logictrack_kernels import v2
from logictrack_kernels.arguments import KEY, MAX_TOKENS, RefutedStep, write_steps
from logictrack_kernels.trie import BAN
from logictrack_vllm.runtime.releases import IS_0_32

if IS_0_32:
    from vllm.v1.sample.logits_processor import BatchUpdate, MoveDirectionality

    from logictrack_kernels import v1

needs_v1 = pytest.mark.skipif(not IS_0_32, reason="this vLLM has no V1 runner")

VOCABULARY = 8
PLAIN = SamplingParams()


def refuting(*tokens, temperature=1):
    step = RefutedStep(tokens, [-1] * len(tokens))
    return SamplingParams(temperature=temperature, extra_args=write_steps([step]))


def banned(logits):
    return [(row == BAN).nonzero().flatten().tolist() for row in logits]


class V1:
    def __init__(self):
        self.hook = v1.Hook(None, torch.device("cpu"), False)

    def step(self, rows, added=(), removed=(), moved=()):
        added = [(row, params, [0], output) for row, params, output in added]
        changed = added or removed or moved
        self.hook.update_state(BatchUpdate(rows, removed, added, moved) if changed else None)
        return self.hook.apply(torch.zeros(rows, VOCABULARY))


class V2:
    """Each request's prompt is one token."""

    def __init__(self, device):
        self.requests = SimpleNamespace(device=device, max_num_reqs=4)
        self.requests.all_token_ids, self.requests.prompt_len = SimpleNamespace(), SimpleNamespace()
        self.hook = v2.Hook(None, self.requests)

    def step(self, outputs):
        """`outputs` maps slots to what they have written, in the order of the rows."""
        device = self.requests.device
        history = torch.zeros(4, 8, dtype=torch.int32)
        for slot, output in outputs.items():
            history[slot, : 1 + len(output)] = torch.tensor([0, *output])
        self.requests.all_token_ids.gpu = history = history.to(device)
        self.requests.prompt_len.gpu = torch.ones(4, dtype=torch.int32, device=device)
        slots = torch.tensor(list(outputs), device=device)
        positions = torch.tensor([len(output) for output in outputs.values()], device=device)
        context = LogitsContext(
            expanded_idx_mapping=slots,
            idx_mapping=slots,
            idx_mapping_np=slots.cpu().numpy(),
            expanded_local_pos=torch.zeros_like(slots),
            input_ids=history[slots, positions],
            pos=positions,
            seq_lens_upper_bound_np=positions.cpu().numpy() + 1,
        )
        return self.hook.apply(torch.zeros(len(slots), VOCABULARY, device=device), context)


@pytest.mark.parametrize("hook", [v1.Hook, v2.Hook] if IS_0_32 else [v2.Hook])
def test_arguments_are_checked_on_admission(hook):
    hook.validate_params(PLAIN)
    hook.validate_params(refuting(1, 2))
    with pytest.raises(ValueError, match=KEY):
        hook.validate_params(SamplingParams(extra_args={KEY: "[1]"}))


@needs_v1
def test_v1_follows_an_output_as_it_grows():
    runner, output = V1(), []
    assert banned(runner.step(2, added=[(0, PLAIN, []), (1, refuting(1, 2), output)])) == [[], []]
    output.append(1)
    assert banned(runner.step(2)) == [[], [2]]
    for tokens in ([3], [1] * MAX_TOKENS):
        output += tokens
        assert not runner.step(2).any()


@needs_v1
def test_v1_follows_requests_from_row_to_row():
    runner = V1()
    added = [(0, refuting(1), []), (1, PLAIN, []), (2, refuting(2, 3), [2])]
    assert banned(runner.step(3, added=added)) == [[1], [], [3]]
    assert banned(runner.step(3, moved=[(0, 1, MoveDirectionality.SWAP)])) == [[], [1], [3]]
    moved = [(2, 1, MoveDirectionality.UNIDIRECTIONAL)]
    assert banned(runner.step(2, removed=[1], moved=moved)) == [[], [3]]
    assert banned(runner.step(2, added=[(1, PLAIN, [2])])) == [[], []]


def test_v2_finds_each_row_by_its_slot(device):
    runner = V2(device)
    assert runner.hook.add_request(3, refuting(1, 2))
    assert runner.hook.add_request(0, refuting(4))
    assert not runner.hook.add_request(1, PLAIN)
    assert banned(runner.step({3: [], 1: [], 0: []})) == [[], [], [4]]
    assert banned(runner.step({0: [5], 3: [1], 1: [1]})) == [[], [2], []]


def test_v2_forgets_the_last_request_in_a_slot(device):
    runner = V2(device)
    for slot, successor in enumerate([PLAIN, refuting(2)]):
        runner.hook.add_request(slot, refuting(1))
        runner.hook.add_request(slot, successor)
    assert banned(runner.step({0: [], 1: []})) == [[], [2]]


def test_v2_launches_nothing_for_a_batch_without_retries(device, monkeypatch):
    monkeypatch.setattr(v2, "steer", lambda *_: pytest.fail("the kernel was launched"))
    runner = V2(device)
    runner.hook.add_request(0, refuting(1))
    runner.hook.add_request(1, PLAIN)
    assert not runner.step({1: []}).any()


@pytest.mark.parametrize(("temperature", "shift"), [(1, -0.4587), (0.5, -0.2293), (0, -0.4587)])
def test_both_scale_their_shifts_by_the_temperature(device, temperature, shift):
    params, runner = refuting(1, 2, temperature=temperature), V2(device)
    runner.hook.add_request(0, params)
    assert runner.step({0: []})[0, 1].item() == pytest.approx(shift, abs=1e-4)
    if IS_0_32:
        assert V1().step(1, added=[(0, params, [])])[0, 1].item() == pytest.approx(shift, abs=1e-4)
