"""The token that stands for `<backtrack>`.

vLLM loads no adapter that adds to the vocabulary, so an id that the model has and never uses is
better. Tokens that training never saw all got the same updates, so their rows are twins, and a row
that stands apart has learnt a meaning. A spare token is therefore one of the twins, which no
adapter can tell apart. It does not have to: training and an export take the other twins out of the
running, and a server's grammar allows none of them where `<backtrack>` may stand.
"""

from dataclasses import dataclass
from typing import Self, cast

import torch
from tokenizers import AddedToken
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from logictrack_training import hardware
from logictrack_training.tokens import load_tokenizer
from logictrack_vllm.adapters.manifest import Manifest
from logictrack_vllm.audit.steps import BACKTRACK
from logictrack_vllm.search.engine import THINK_END, THINK_START

# Distances between rows, as shares of a typical row's distance from the mean.
_SAME = 0.02
_TWIN = 0.05
"""A little wider, for the tokens that were seen only a few times."""
_MIN_SAME = 3
"""One or two equal rows may be copies of a trained one."""


@dataclass(frozen=True)
class Backtrack:
    token: int
    added: bool

    @classmethod
    def of(cls, model: str, *, add: bool = False) -> Self:
        tokenizer = load_tokenizer(model)
        if BACKTRACK in (added := tokenizer.get_added_vocab()):  # The model is an export.
            return cls(added[BACKTRACK], added=False)
        spare = None if add else spare_token(hardware.load_model(model), tokenizer)
        return cls(len(tokenizer), added=True) if spare is None else cls(spare, added=False)

    @classmethod
    def in_manifest(cls, manifest: Manifest) -> Self | None:
        token = manifest.backtrack_token
        return None if token is None else cls(token, manifest.token_added)


def spare_token(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int | None:
    """The last special token that has no job and was never trained, to be read or to be written."""
    used = _used(model, tokenizer)
    added = tokenizer.added_tokens_decoder
    free = sorted(
        {t for t, each in added.items() if each.special} - used - {tokenizer.pad_token_id}
    )
    for rows in _weights(model):
        # A twin that has a job could not be silenced.
        free = [
            token
            for token, apart in zip(free, _distances(rows, free), strict=True)
            if (apart < _SAME).sum() > _MIN_SAME and not (apart[list(used)] < _TWIN).any()
        ]
    return max(free, default=None)


@torch.no_grad()
def silence_twins(model: PreTrainedModel, token: int) -> None:
    """They get an average output row, or each would be written as often as the token is."""
    rows = _weights(model)[-1]
    twins = _distances(rows, [token])[0] < _TWIN
    twins[token] = False
    rows[twins] = rows.mean(0, dtype=torch.float32).to(rows.dtype)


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
    if spare is not None:
        silence_twins(model, spare)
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


def _used(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    """The tokens that begin or end a text, and those that a chat has."""
    ends = model.generation_config.eos_token_id
    used = [tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.unk_token_id]
    used += ends if isinstance(ends, list) else [ends]
    in_chats = f"{tokenizer.chat_template}{THINK_START}{THINK_END}"
    used += [t for t, each in tokenizer.added_tokens_decoder.items() if each.content in in_chats]
    return {token for token in used if token is not None}


def _distances(rows: torch.Tensor, tokens: list[int]) -> torch.Tensor:
    """From each of these tokens to every row."""
    centred = rows.detach().to(torch.float32, copy=True)
    centred -= centred.mean(0)
    lengths: torch.Tensor = centred.norm(dim=1)
    # In parts, since `cdist` copies what it is given twice.
    parts = [torch.cdist(centred[tokens], part) for part in torch.split(centred, 8192)]
    return torch.cat(parts, dim=1) / lengths.median()


def _weights(model: PreTrainedModel) -> list[torch.Tensor]:
    """The input rows, then the output rows unless they are the same ones."""
    layers = model.get_input_embeddings(), model.get_output_embeddings()
    return list(dict.fromkeys(cast(torch.Tensor, layer.weight) for layer in layers))
