"""How sure a model was of its own words."""

import math
from itertools import accumulate
from statistics import fmean

from logictrack_vllm.audit.answer_reader import Span
from logictrack_vllm.rewards.scores import Rollout


def confidence(rollout: Rollout, span: Span, conclusion: str) -> float | None:
    """The mean probability of a conclusion's tokens. None unless the tokens spell the text."""
    text, tokens = rollout.text, rollout.tokens
    if not b"".join(token.content for token in tokens).startswith(_bytes(text)):
        return None
    if (at := text.rfind(conclusion, *span)) >= 0:
        span = Span(at, at + len(conclusion))
    first, last = (len(_bytes(text[:position])) for position in span)
    ends = accumulate(len(token.content) for token in tokens)
    return fmean(
        math.exp(token.logprob)
        for token, end in zip(tokens, ends, strict=True)
        if end > first and end - len(token.content) < last
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")
