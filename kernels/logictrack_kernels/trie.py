"""The trie of a request's refuted steps, with the change of logit that each edge calls for.

To remove one step from a distribution, multiply the probability of each of its tokens by the
chance of leaving the step after that token. Each step's log-probabilities were measured with the
steps before it already removed, so on an edge that steps share, their factors multiply.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from logictrack_kernels.arguments import MAX_STEPS, MAX_TOKENS, RefutedStep

# Finite, so a banned token is still drawn when the grammar allows nothing else, and no row has to
# be searched for another legal token. Beside any other token its probability rounds to zero.
# Bans add up, so among tokens that are all banned, the one refuted least often is drawn.
BAN = -1000.0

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
