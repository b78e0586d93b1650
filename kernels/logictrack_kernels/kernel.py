"""The hook in Triton: one launch for the batch, and nothing read back to the host.

vLLM keeps the token history in pinned host memory, where each dependent read crosses the bus. So
a row is not walked edge by edge: its output is read once and compared with all paths together.
"""

import torch
import triton
import triton.language as tl

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS
from logictrack_kernels.trie import Batch, Trie


def steer(logits: torch.Tensor, tries: Trie, batch: Batch) -> None:
    """Does what `trie.steer` does. Only `logits` and the history may have padded rows."""
    _steer_row[(len(logits),)](
        logits,
        logits.stride(0),
        logits.shape[1],
        tries.tokens,
        tries.shifts,
        batch.history,
        batch.history.stride(0),
        batch.prompt_lengths,
        batch.slots,
        batch.inputs,
        batch.positions,
        batch.drafts,
        STEPS=MAX_STEPS,
        TOKENS=MAX_TOKENS,
    )


@triton.jit  # type: ignore[untyped-decorator]
def _steer_row(
    logits: tl.tensor,
    logits_stride: int,
    vocabulary: int,
    trie_tokens: tl.tensor,
    trie_shifts: tl.tensor,
    history: tl.tensor,
    history_stride: int,
    prompt_lengths: tl.tensor,
    slots: tl.tensor,
    inputs: tl.tensor,
    positions: tl.tensor,
    drafts: tl.tensor,
    STEPS: tl.constexpr,
    TOKENS: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    slot = tl.load(slots + row).to(tl.int64)
    start = tl.load(prompt_lengths + slot)
    depth = tl.load(positions + row) + 1 - start
    if (depth < 0) | (depth >= TOKENS):
        return

    paths = (slot * STEPS + tl.arange(0, STEPS)) * TOKENS
    shifts = tl.load(trie_shifts + paths + depth)
    if tl.min(shifts) == 0:
        return

    depths = tl.arange(0, TOKENS)
    written = depths < depth
    committed = depths < depth - tl.load(drafts + row)
    output = tl.where(
        committed,
        tl.load(history + slot * history_stride + start + depths, mask=committed),
        tl.load(inputs + row + 1 - depth + depths, mask=written & ~committed),
    )
    compared = (shifts != 0)[:, None] & written[None, :]
    expected = tl.load(trie_tokens + paths[:, None] + depths[None, :], mask=compared)
    strays = tl.sum((compared & (expected != output[None, :])).to(tl.int32), axis=1)

    tokens = tl.load(trie_tokens + paths + depth)
    live = (shifts != 0) & (strays == 0) & (tokens < vocabulary)
    # Several threads may hold one lane. A load and a store could then apply its shift twice.
    tl.atomic_add(logits + row * logits_stride + tokens, shifts, mask=live, sem="relaxed")
