"""The token that stands for `<backtrack>`.

vLLM loads no adapter that adds to the vocabulary, so an id that the model has and never uses is
better. An ordinary adapter can learn it, as long as its output row differs from all the others.
"""

from dataclasses import dataclass
from typing import Self, cast

import torch
from tokenizers import AddedToken
from transformers import AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from logictrack_training.lora import hardware
from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.search.engine import THINK_END, THINK_START

_MIN_DISTANCE = 0.25
"""From a spare row to its nearest neighbour, as a share of a typical row's to the mean."""


@dataclass(frozen=True)
class Backtrack:
    token: int
    added: bool

    @classmethod
    def of(cls, model: str, *, add: bool = False) -> Self:
        tokenizer = AutoTokenizer.from_pretrained(model)
        if BACKTRACK in (added := tokenizer.get_added_vocab()):  # The model is an export.
            return cls(added[BACKTRACK], added=False)
        spare = None if add else spare_token(hardware.load_model(model), tokenizer)
        return cls(len(tokenizer), added=True) if spare is None else cls(spare, added=False)


def spare_token(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int | None:
    """The unused special token whose output row is furthest from any other, if far enough."""
    rows = _weights(model)[-1].detach().float()
    unused = _unused(model, tokenizer)
    if not unused:
        return None
    nearest = torch.cdist(rows[unused], rows).topk(2, largest=False).values[:, 1]
    typical = (rows - rows.mean(0)).norm(dim=1).median()
    return unused[int(nearest.argmax())] if nearest.max() >= _MIN_DISTANCE * typical else None


@torch.no_grad()
def add_token(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, spare: int | None = None
) -> int:
    """Makes `<backtrack>` a token, and returns its id.

    It takes over the rows of a `spare` token, which gets average ones and so is never sampled.
    Otherwise its rows are random, and the same each time: an adapter learns them as they are.
    """
    if BACKTRACK in (added := tokenizer.get_added_vocab()):
        return int(added[BACKTRACK])
    token = len(tokenizer)
    # A normaliser that puts a space in front, as SentencePiece's does, would hide it at a line's
    # start. It is not special, since decoding would then strip it.
    tokenizer.add_tokens([AddedToken(BACKTRACK, normalized=False, special=False)])
    if len(_weights(model)[0]) <= token:
        model.resize_token_embeddings(token + 1, mean_resizing=False)
    chance = torch.Generator().manual_seed(0)
    for rows in _weights(model):
        spread, mean = torch.std_mean(rows[:token].float(), dim=0)
        if spare is None:
            rows[token] = mean + spread * torch.randn(len(mean), generator=chance)
        else:
            rows[token] = rows[spare]
            rows[spare] = mean
    return token


def _unused(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    ends = model.generation_config.eos_token_id
    taken = {tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id}
    taken |= {tokenizer.unk_token_id, *(ends if isinstance(ends, list) else [ends])}
    in_chats = f"{tokenizer.chat_template}{THINK_START}{THINK_END}"
    return [
        token
        for token, added in tokenizer.added_tokens_decoder.items()
        if added.special and token not in taken and added.content not in in_chats
    ]


def _weights(model: PreTrainedModel) -> list[torch.Tensor]:
    """The input rows, then the output rows unless they are the same ones."""
    layers = model.get_input_embeddings(), model.get_output_embeddings()
    return list(dict.fromkeys(cast(torch.Tensor, layer.weight) for layer in layers))
