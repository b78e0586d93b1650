"""The probabilities that the hook needs, from the raw ones that vLLM reports by default.

vLLM can report them itself, as `processed_logprobs`, but only by changing what every client gets.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from logictrack_kernels.arguments import MIN_LOGPROB, RefutedStep
from logictrack_kernels.trie import Trie

TOP = 20
"""More than `MAX_STEPS`, so that the likeliest tokens are never all banned."""


def as_drawn(
    tokens: Sequence[int],
    odds: Sequence[Mapping[int, float]],
    earlier: Sequence[RefutedStep],
    temperature: float,
) -> RefutedStep:
    """`odds` has, for each token, its raw log-probability and those of its likeliest rivals.

    The other tokens count as impossible. They matter only where the model is so unsure that the
    hook has little to do.
    """
    trie, logprobs = Trie.of(earlier, temperature), []
    for depth, (token, raw) in enumerate(zip(tokens, odds, strict=True)):
        shifts = trie.after(tokens[:depth])
        logits = {each: (raw[each] + shifts.get(each, 0)) / (temperature or 1) for each in raw}
        # Relative to the token itself, which keeps the digits of a probability close to 1.
        logprob = -np.logaddexp.reduce([logit - logits[token] for logit in logits.values()])
        logprobs.append(max(float(logprob), MIN_LOGPROB))
    return RefutedStep(tokens, logprobs)
