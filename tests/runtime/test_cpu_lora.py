import torch
from vllm.lora.layers import LoRAMapping

from logictrack_vllm.runtime.cpu_lora import MaskedLora

ADAPTERS = [7, 9]
"""The id of the adapter in each slot. A token that has none has id 0."""


def wrapper(tokens):
    masked = MaskedLora(8, 8, "cpu")
    masked.update_metadata(LoRAMapping(tokens, tokens, is_prefill=True), ADAPTERS, 2, 16)
    return masked


def change(tokens, x, a, b):
    slots = (ADAPTERS.index(id) if id else None for id in tokens)
    return torch.stack(
        [
            torch.zeros(b.shape[2]) if slot is None else 2 * b[slot, 0] @ a[slot, 0] @ row
            for slot, row in zip(slots, x, strict=True)
        ]
    )


def test_each_token_gets_its_own_adapter_or_none():
    tokens, x, y = [9, 0, 7, 0], torch.randn(4, 6), torch.randn(4, 8)
    a = torch.randn(2, 1, 4, 6), torch.randn(2, 1, 4, 6)
    b = torch.randn(2, 1, 5, 4), torch.randn(2, 1, 3, 4)
    expected = y + torch.cat([change(tokens, x, *pair) for pair in zip(a, b, strict=True)], dim=1)
    wrapper(tokens).add_lora_linear(y, x, a, b, 2, (5, 3))
    torch.testing.assert_close(y, expected)


def test_a_slot_that_the_batch_does_not_use_is_not_read():
    x, y = torch.randn(2, 6), torch.zeros(2, 5)
    a, b = torch.randn(2, 1, 4, 6), torch.randn(2, 1, 5, 4)
    b[0] = torch.nan
    wrapper([9, 0]).add_lora_linear(y, x, (a,), (b,), 2, (5,))
    torch.testing.assert_close(y, change([9, 0], x, a, b))


def test_an_adapter_that_is_loaded_later_takes_the_place_of_the_old_one():
    tokens, x, y = [7, 9], torch.randn(2, 6), torch.zeros(2, 8)
    a = torch.randn(2, 1, 4, 6), torch.randn(2, 1, 4, 6)
    b = torch.randn(2, 1, 5, 4), torch.randn(2, 1, 3, 4)
    masked = wrapper(tokens)
    with torch.inference_mode():
        masked.add_lora_linear(y.clone(), x, a, b, 2, (5, 3))
    for stacked in *a, *b:
        stacked[1, 0].copy_(torch.randn(stacked.shape[2:]))
    masked.add_lora_linear(y, x, a, b, 2, (5, 3))
    changes = [change(tokens, x, *pair) for pair in zip(a, b, strict=True)]
    torch.testing.assert_close(y, torch.cat(changes, dim=1))


def test_logits_get_their_adapter_however_they_are_padded():
    tokens, x, y = [0, 9], torch.randn(2, 6), torch.randn(2, 10)
    a, b = torch.randn(2, 1, 4, 6), torch.randn(2, 1, 16, 4)
    expected = y + change(tokens, x, a, b)[:, :10]
    wrapper(tokens).add_lora_logits(y, x, a, b, 2)
    torch.testing.assert_close(y, expected)
