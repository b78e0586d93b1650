"""Where each row of logits stands in its request."""

from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Batch:
    """The layout of vLLM's V2 runner. A request keeps one slot, while its rows move about.

    Under speculative decoding a request has several rows in a run, each one draft token further
    on. Draft tokens are not yet in `history`: they are the `inputs` of those rows.
    """

    history: torch.Tensor  # [slots, length]: the prompt, then the output
    prompt_lengths: torch.Tensor  # [slots]
    slots: torch.Tensor  # [rows]
    inputs: torch.Tensor  # [rows]: the last token that the row has seen
    positions: torch.Tensor  # [rows]: the position of that token
    drafts: torch.Tensor  # [rows]: how many draft tokens the row has seen
