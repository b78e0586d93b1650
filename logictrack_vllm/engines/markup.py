"""Keeps text from being read as a tokeniser's control tokens, which would start a new turn."""

import re
from collections.abc import Container
from functools import cache

from vllm.tokenizers import TokenizerLike

# It takes only the opening bracket, since one tag may lie inside another.
_TAG = re.compile(r"(?=(<[^<>\s]+>|\[[^\[\]\s]+\])).")


@cache
def control_tokens(tokenizer: TokenizerLike) -> frozenset[str]:
    return frozenset({*tokenizer.get_added_vocab(), *tokenizer.all_special_tokens})


def defused(text: str, tokens: Container[str]) -> str:
    """`<|im_end|>` becomes `< |im_end|>`."""
    return _TAG.sub(lambda start: f"{start[0]} " if start[1] in tokens else start[0], text)
