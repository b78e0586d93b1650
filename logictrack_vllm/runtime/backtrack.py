"""`<backtrack>` as one token in vLLM's grammars."""

import json
from functools import lru_cache

import xgrammar
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.structured_output.backend_types import StructuredOutputOptions
from vllm.v1.structured_output.backend_xgrammar import XgrammarBackend

from logictrack_vllm.audit.steps import BACKTRACK

# A private-use character, and how xgrammar prints it.
_STAND_IN = "\ue000"
_PRINTED = r'"\ue000"'


def constraint(regex: str, token: int | None) -> StructuredOutputsParams:
    if token is None or BACKTRACK not in regex:
        return StructuredOutputsParams(regex=regex)
    return StructuredOutputsParams(structural_tag=_with_token(regex, token))


@lru_cache(maxsize=64)
def _with_token(regex: str, token: int) -> str:
    """A regex can only give the token's spelling, which ordinary tokens could write as well.

    A spare token is a special one, and vLLM may hide those from a grammar that is not inside a
    structural tag.
    """
    grammar = xgrammar.Grammar.from_regex(regex.replace(BACKTRACK, _STAND_IN))
    ebnf = str(grammar).replace(_PRINTED, f"Token({token})")
    return json.dumps({"type": "structural_tag", "format": {"type": "grammar", "grammar": ebnf}})


def check(chat: OpenAIServingChat, token: int | None) -> None:
    """Raises `ValueError` if this server could not let the reasoner write its token. It blocks."""
    if token is None:
        return
    backend = chat.engine_client.vllm_config.structured_outputs_config.backend
    if backend not in ("auto", "xgrammar"):
        raise ValueError(
            f"a reasoner that writes {BACKTRACK} needs the structured-output backend xgrammar, "
            f"and this server has {backend}"
        )
    tokenizer = chat.renderer.get_tokenizer()
    size = min(chat.model_config.get_vocab_size(), tokenizer.max_token_id + 1)
    ends = chat.model_config.try_get_generation_config().get("eos_token_id")
    stops = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    if not 0 <= token < size or token in stops:
        raise ValueError(f"this model has no token {token} that could stand for {BACKTRACK}")
    if not _is_offered(chat, token):
        raise ValueError(
            f"vLLM's grammars cannot write token {token} of this tokenizer, "
            f"so the reasoner would never write {BACKTRACK}"
        )


def _is_offered(chat: OpenAIServingChat, token: int) -> bool:
    """Asks the engine's own backend, which would mask the token without a word."""
    size = chat.model_config.get_vocab_size()
    backend = XgrammarBackend(chat.engine_client.vllm_config, chat.renderer.get_tokenizer(), size)
    tag = _with_token(BACKTRACK, token)
    grammar = backend.compile_grammar(StructuredOutputOptions.STRUCTURAL_TAG, tag)
    mask = xgrammar.allocate_token_bitmask(1, backend.vocab_size)
    grammar.fill_bitmask(mask, 0)
    word, bit = divmod(token, 32)
    return bool(int(mask[0, word]) >> bit & 1)
