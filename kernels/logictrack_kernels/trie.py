"""The trie of a request's refuted steps, with the change of logit that each edge calls for.

To remove one step from a distribution, multiply the probability of each of its tokens by the
chance of leaving the step after that token. Each step's log-probabilities were measured with the
steps before it already removed, so on an edge that steps share, their factors multiply.

A ban on the last token alone, as with `bad_words`, has the model write nearly the whole step again.
Here it leaves the step where it was unsure.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import torch

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS, MIN_LOGPROB, RefutedStep

# Finite, so a banned token is still drawn when the grammar allows nothing else, and no row has to
# be searched for another legal token. Beside any other token its probability rounds to zero.
# Bans add up, so among tokens that are all banned, the one refuted least often is drawn.
BAN = -1000.0

TOP = 20
"""The rivals that `as_drawn` needs: over `MAX_STEPS`, so that they are never all banned."""

_Cell = tuple[int, int]


@dataclass(frozen=True)
class Trie:
    """A trie laid out as its paths: both tensors are [..., MAX_STEPS, MAX_TOKENS].

    The edge at `[step, depth]` is taken by `tokens[step, depth]`, and adds `shifts[step, depth]`
    to that token's logit. A shared edge has its shift in the first step that takes it. Every other
    cell has a shift of zero, so no two cells change the same logit.
    """

    tokens: torch.Tensor
    shifts: torch.Tensor

    @classmethod
    def of(cls, steps: Sequence[RefutedStep], temperature: float) -> "Trie":
        # vLLM divides by the temperature after the hook. For a greedy request it divides by 1.
        scale = temperature or 1
        tokens = np.zeros((MAX_STEPS, MAX_TOKENS), np.int32)
        shifts = np.zeros((MAX_STEPS, MAX_TOKENS), np.float64)
        edges: dict[tuple[_Cell | None, int], _Cell] = {}
        for index, step in enumerate(steps):
            tokens[index, : len(step.tokens)] = step.tokens
            cell = None
            for depth, log_chance in enumerate(_log_chances_of_leaving(step)):
                cell = edges.setdefault((cell, step.tokens[depth]), (index, depth))
                shifts[cell] += max(scale * log_chance, BAN)
        return cls(torch.from_numpy(tokens), torch.from_numpy(shifts).float())

    @classmethod
    def stack(cls, tries: Sequence["Trie"]) -> "Trie":
        tokens = torch.stack([trie.tokens for trie in tries])
        return cls(tokens, torch.stack([trie.shifts for trie in tries]))

    def __getitem__(self, index: int | torch.Tensor) -> "Trie":
        return Trie(self.tokens[index], self.shifts[index])

    def after(self, output: Sequence[int]) -> dict[int, float]:
        """The shift of each token that would stay in the trie after this output."""
        tokens, shifts, depth = self.tokens.numpy(), self.shifts.numpy(), len(output)
        live = (tokens[:, :depth] == output).all(axis=1) & (shifts[:, depth] != 0)
        return dict(zip(tokens[live, depth].tolist(), shifts[live, depth].tolist(), strict=True))


def _log_chances_of_leaving(step: RefutedStep) -> Iterator[float]:
    """After each token: log(1 - the probability of the rest), precise when that is close to 1."""
    rests = np.cumsum([0.0, *reversed(step.logprobs[1:])])[::-1]
    return (math.log(-math.expm1(rest)) if rest < 0 else -math.inf for rest in rests)


def as_drawn(
    tokens: Sequence[int],
    odds: Sequence[Mapping[int, float]],
    earlier: Sequence[RefutedStep],
    temperature: float,
) -> RefutedStep:
    """`odds` has, for each token, its raw log-probability and those of its likeliest rivals.

    vLLM could report the result, as `processed_logprobs`, but only by changing what every client
    gets. The other tokens count as impossible. They matter only where the model is so unsure that
    the hook has little to do. Penalties, biases and `top_p` make the odds approximate too, but
    never lift the ban on a step's last token. Nor does a hint that changes the grammar.
    """
    trie, logprobs = Trie.of(earlier, temperature), []
    for depth, (token, raw) in enumerate(zip(tokens, odds, strict=True)):
        shifts = trie.after(tokens[:depth])
        logits = {each: (raw[each] + shifts.get(each, 0)) / (temperature or 1) for each in raw}
        # Relative to the token itself, which keeps the digits of a probability close to 1.
        logprob = -np.logaddexp.reduce([logit - logits[token] for logit in logits.values()])
        logprobs.append(max(float(logprob), MIN_LOGPROB))
    return RefutedStep(tokens, logprobs)


class TrieTable:
    """One trie for each request slot, on the device that holds the logits.

    No method waits for the device.
    """

    def __init__(self, slots: int, device: torch.device) -> None:
        shape = (slots, MAX_STEPS, MAX_TOKENS)
        self.tries = Trie(
            torch.zeros(shape, dtype=torch.int32, device=device),
            torch.zeros(shape, dtype=torch.float32, device=device),
        )
        self._filled = np.zeros(slots, dtype=bool)

    def put(self, slot: int, trie: Trie) -> None:
        _upload(trie.tokens, self.tries.tokens[slot])
        _upload(trie.shifts, self.tries.shifts[slot])
        self._filled[slot] = True

    def clear(self, slot: int) -> None:
        if self._filled[slot]:
            self.tries.shifts[slot].zero_()
            self._filled[slot] = False

    def holds_any(self, slots: npt.NDArray[np.integer]) -> bool:
        return bool(self._filled[slots].any())


def _upload(source: torch.Tensor, target: torch.Tensor) -> None:
    target.copy_(source.pin_memory() if target.is_cuda else source, non_blocking=True)


@dataclass(frozen=True)
class Batch:
    """Where each row of logits stands in its request, as vLLM's V2 runner lays that out.

    A request keeps one slot, while its rows move about. Under speculative decoding it has
    several rows in a run, each one draft token further on. Draft tokens are not yet in `history`:
    they are the `inputs` of those rows.
    """

    history: torch.Tensor  # [slots, length]: the prompt, then the output
    prompt_lengths: torch.Tensor  # [slots]
    slots: torch.Tensor  # [rows]
    inputs: torch.Tensor  # [rows]: the last token that the row has seen
    positions: torch.Tensor  # [rows]: the position of that token
    drafts: torch.Tensor  # [rows]: how many draft tokens the row has seen


def steer(logits: torch.Tensor, tries: Trie, batch: Batch) -> None:
    """Shifts, in place, the logits of the edges ahead of each row. `tries` is indexed by slot.

    This is the standard that the kernel is held to.
    """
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
