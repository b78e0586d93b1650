"""Examples as the token ids that a server would read and write."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from trl.chat_template_utils import get_chat_template_end_of_turn_token_id

from logictrack_training.examples import Exchange
from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.reading.model import Message
from logictrack_vllm.runtime.template import Template

UNSCORED = -100


def load_tokenizer(model: str) -> PreTrainedTokenizerBase:
    """Never in Mistral's own format, which can neither list its spare tokens nor take a new one."""
    return AutoTokenizer.from_pretrained(model, mistral_format=False)


class ChatEncoder:
    """The prompt and the reply are encoded apart, as they are when the model is served.

    Rendering both as one chat, as TRL does, may trim the reply, merge its first token with the
    prompt's last, and add tokens after the end of the turn.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, backtrack: int | None = None) -> None:
        if not tokenizer.chat_template:
            name = tokenizer.name_or_path
            raise ValueError(f"{name} has no chat template. Use an instruct model")
        self.tokenizer = tokenizer
        self.backtrack = backtrack
        self._template = Template(_as_served(tokenizer))
        self._end = get_chat_template_end_of_turn_token_id(tokenizer) or tokenizer.eos_token_id

    def prompt(self, messages: Sequence[Message]) -> list[int]:
        return self._template.prompt(messages)

    def reply(self, messages: Sequence[Message]) -> list[int]:
        return [token for token, _ in self._written(messages)]

    def labelled(self, example: Exchange, *, mask_wrong_steps: bool = False) -> dict[str, Any]:
        """The loss is on the reply and the end of its turn."""
        prompt, reply = self.prompt(example["prompt"]), self._written(example["completion"])
        labels = [UNSCORED if mask_wrong_steps and wrong else token for token, wrong in reply]
        return {
            "input_ids": prompt + [token for token, _ in reply],
            "labels": [UNSCORED] * len(prompt) + labels,
        }

    def _written(self, messages: Sequence[Message]) -> list[tuple[int, bool]]:
        """Each token, and whether it is of the line that a `<backtrack>` takes back."""
        *interrupted, rest = messages[0]["content"].split(BACKTRACK)
        marker = self._encode(BACKTRACK) if self.backtrack is None else [self.backtrack]
        stretches = []
        for text in interrupted:
            cut = text.rfind("\n", 0, -1) + 1 if text.endswith("\n") else len(text)
            kept, wrong = self._encode(text[:cut]), self._encode(text[cut:])
            stretches += [(kept, False), (wrong, True), (marker, False)]
        stretches.append(([*self._encode(rest), self._end], False))
        return [(token, is_wrong) for tokens, is_wrong in stretches for token in tokens]

    def _encode(self, text: str) -> list[int]:
        return self._template.encode(self._template.defused(text))


def _as_served(tokenizer: PreTrainedTokenizerBase) -> object:
    """vLLM may render for a Mistral with Mistral's library, and not with the model's template.

    With `<backtrack>` added, the model is served from an export, which has only the template.
    """
    added = tokenizer.get_added_vocab()
    if "[INST]" not in added or BACKTRACK in added or not find_spec("vllm"):
        return tokenizer
    from vllm.tokenizers import get_tokenizer

    return get_tokenizer(tokenizer.name_or_path)


def require_fit(
    examples: Sequence[tuple[str, object]], lengths: Sequence[int], config: PreTrainedConfig
) -> None:
    """Cutting an example short would teach a proof that never ends, so none is cut."""
    room = getattr(config.get_text_config(), "max_position_embeddings", math.inf)
    long = [(place, n) for (place, _), n in zip(examples, lengths, strict=True) if n > room]
    if long:
        place, length = long[0]
        raise ValueError(
            f"{place}: an example has {length:,} tokens, and the model takes {room:,}. Remove "
            f"those that are too long ({len(long):,} of {len(examples):,}), or train another model"
        )
