"""The hook in torch: the CPU's path, and the standard that the kernel is held to."""

import torch

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS
from logictrack_kernels.batch import Batch
from logictrack_kernels.trie import Trie


def steer(logits: torch.Tensor, tries: Trie, batch: Batch) -> None:
    """Shifts, in place, the logits of the edges ahead of each row. `tries` is indexed by slot."""
    rows = torch.arange(len(logits), device=logits.device)
    depths = batch.positions + 1 - batch.prompt_lengths[batch.slots]
    steer_rows(logits, rows, tries[batch.slots], _outputs(batch, rows), depths)


def steer_rows(
    logits: torch.Tensor,
    rows: torch.Tensor,
    tries: Trie,
    outputs: torch.Tensor,
    depths: torch.Tensor,
) -> None:
    """Row `rows[i]` has the trie `tries[i]`, and has written `outputs[i, : depths[i]]`."""
    depths = depths[:, None, None]
    written = torch.arange(MAX_TOKENS, device=logits.device) < depths
    strayed = ((tries.tokens != outputs[:, None]) & written).any(dim=2, keepdim=True)

    ahead = depths.clamp(0, MAX_TOKENS - 1)
    cells = ahead.expand(-1, MAX_STEPS, 1)
    tokens, shifts = tries.tokens.gather(2, cells), tries.shifts.gather(2, cells)
    live = ~strayed & (ahead == depths) & (tokens < logits.shape[1])
    logits.index_put_((rows[:, None, None], tokens * live), shifts * live, accumulate=True)


def _outputs(batch: Batch, rows: torch.Tensor) -> torch.Tensor:
    """[rows, MAX_TOKENS]: each row's output, drafts included. What follows it is arbitrary."""
    positions = batch.prompt_lengths[batch.slots, None] + torch.arange(
        MAX_TOKENS, device=rows.device
    )
    committed = batch.history[batch.slots[:, None], positions.clamp(max=batch.history.shape[1] - 1)]
    ages = batch.positions[:, None] - positions
    drafted = batch.inputs[(rows[:, None] - ages).clamp(0, len(rows) - 1)]
    return torch.where(ages < batch.drafts[:, None], drafted, committed)
