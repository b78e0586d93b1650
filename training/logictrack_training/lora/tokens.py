"""Examples as the token ids that a server would read and write."""

from collections.abc import Sequence
from typing import TypedDict, cast

from datasets import Dataset
from transformers import PreTrainedTokenizerBase
from trl.chat_template_utils import get_chat_template_end_of_turn_token_id

from logictrack_vllm.audit.model import Message

UNSCORED = -100


class Exchange(TypedDict):
    """TRL's conversational prompt-completion format, with one message as the completion."""

    prompt: list[Message]
    completion: list[Message]


def tokenized(examples: Sequence[Exchange], tokenizer: PreTrainedTokenizerBase) -> Dataset:
    """The prompt and the reply are encoded apart, as they are when the model is served.

    Rendering both as one chat, as TRL does, may trim the reply, merge its first token with the
    prompt's last, and add tokens after the end of the turn.
    """
    if not tokenizer.chat_template:
        raise ValueError(f"{tokenizer.name_or_path} has no chat template. Use an instruct model")
    end = get_chat_template_end_of_turn_token_id(tokenizer) or tokenizer.eos_token_id
    prompts = tokenizer.apply_chat_template(
        cast("list[list[dict[str, str]]]", [each["prompt"] for each in examples]),
        add_generation_prompt=True,
        enable_thinking=False,
        return_dict=False,
    )
    texts = [each["completion"][0]["content"] for each in examples]
    replies = [[*ids, end] for ids in tokenizer(texts, add_special_tokens=False)["input_ids"]]
    pairs = list(zip(cast("list[list[int]]", prompts), replies, strict=True))
    return Dataset.from_dict(
        {
            "input_ids": [prompt + reply for prompt, reply in pairs],
            "labels": [[UNSCORED] * len(prompt) + reply for prompt, reply in pairs],
        }
    )
