"""Examples as the token ids that a server would read and write."""

import math
import re
from collections.abc import Sequence
from typing import cast

from datasets import Dataset
from transformers import PreTrainedConfig, PreTrainedTokenizerBase
from trl.chat_template_utils import get_chat_template_end_of_turn_token_id

from logictrack_training.lora.exchange import Exchange, TooLong
from logictrack_vllm.audit.steps import BACKTRACK

UNSCORED = -100


def tokenized(
    examples: Sequence[Exchange],
    tokenizer: PreTrainedTokenizerBase,
    backtrack: int | None = None,
    *,
    mask_wrong_steps: bool = False,
) -> Dataset:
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
    spelling = BACKTRACK if backtrack is None else str(tokenizer.convert_ids_to_tokens(backtrack))
    rows = []
    for prompt, each in zip(cast("list[list[int]]", prompts), examples, strict=True):
        text = each["completion"][0]["content"].replace(BACKTRACK, spelling)
        reply = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        masked = _lines_before(spelling, text) if mask_wrong_steps else set()
        tokens = zip(reply["input_ids"], reply["offset_mapping"], strict=True)
        labels = [UNSCORED if start in masked else token for token, (start, _) in tokens]
        rows.append(
            {
                "input_ids": [*prompt, *reply["input_ids"], end],
                "labels": [*[UNSCORED] * len(prompt), *labels, end],
            }
        )
    return Dataset.from_list(rows)


def require_fit(dataset: Dataset, config: PreTrainedConfig) -> None:
    """Cutting an example short would teach a proof that never ends, so none is cut."""
    room = getattr(config.get_text_config(), "max_position_embeddings", math.inf)
    long = [(index, len(ids)) for index, ids in enumerate(dataset["input_ids"]) if len(ids) > room]
    if long:
        index, length = long[0]
        raise TooLong(
            index,
            f"an example has {length:,} tokens, and the model takes {room:,}. Remove those that "
            f"are too long ({len(long):,} of {len(dataset):,}), or train another model",
        )


def _lines_before(marker: str, text: str) -> set[int]:
    """The positions of their characters. A line may itself start with the marker, which stays."""
    escaped = re.escape(marker)
    lines = re.finditer(rf"^(?:{escaped})?(.*\n)(?={escaped})", text, re.MULTILINE)
    return {position for line in lines for position in range(*line.span(1))}
