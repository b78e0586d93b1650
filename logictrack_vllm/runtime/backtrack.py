"""`<backtrack>` as one token in vLLM's grammars."""

from functools import lru_cache

import xgrammar
from vllm.entrypoints.openai.chat_completion.serving import OpenAIServingChat
from vllm.sampling_params import StructuredOutputsParams

from logictrack_vllm.audit.steps import BACKTRACK

# A private-use character, and how xgrammar prints it.
_STAND_IN = "\ue000"
_PRINTED = r'"\ue000"'


def check(chat: OpenAIServingChat, token: int | None) -> None:
    """Raises `ValueError` if this server could not let the reasoner write its token."""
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
    if not 0 <= token < size or token == tokenizer.eos_token_id:
        raise ValueError(f"this model has no token {token} that could stand for {BACKTRACK}")


def constraint(regex: str, token: int | None) -> StructuredOutputsParams:
    if token is None or BACKTRACK not in regex:
        return StructuredOutputsParams(regex=regex)
    return StructuredOutputsParams(grammar=_with_token(regex, token))


@lru_cache(maxsize=64)
def _with_token(regex: str, token: int) -> str:
    """A regex can only give the token's spelling, which ordinary tokens could write as well."""
    grammar = xgrammar.Grammar.from_regex(regex.replace(BACKTRACK, _STAND_IN))
    return str(grammar).replace(_PRINTED, f"Token({token})")
